#include "results/result_json.h"

#include <random>

#include "tests/results/examples.h"

namespace trainmark {
namespace {

// Users keep such files for years. If this fails, change the reader and never the fixture.
TEST(ResultJson, StillReadsSchemaOne) {
  const std::vector<Result> results = parse_results(fixture("schema-1.json"));
  ASSERT_EQ(results.size(), 2);
  const Result expected{.id = "0a1b2c3d4e5f",
                        .run_id = "f5e4d3c2b1a0",
                        .date = "2026-01-31T09:30:00.123Z",
                        .label = "before",
                        .version = "0.1.0",
                        .machine_id = "00112233aabbccdd",
                        .device = {"gpu", "Example GPU", "44556677eeff0011", "0000:41:00.0"},
                        .setup = {{"cudnn", "9.19.0"}, {"driver", "580.65.06"}, {"math", "tf32"}},
                        .nonstandard = {"--tests 5,7"},
                        .tests = {{.case_id = "5-train",
                                   .ms = 31.25,
                                   .samples_ms = {30.9, 31.1, 31.4, 31.6},
                                   .rounds_ms = {31, 31.5},
                                   .flops = 508e9,
                                   .verified = true,
                                   .peak_bytes = std::uint64_t{6} << 30,
                                   .flags = {"thermal_throttling"},
                                   .telemetry = {{"joules_per_step", 9.5}, {"sm_clock_mhz", 1410}}},
                                  {.case_id = "7-train",
                                   .status = TestStatus::kOutOfMemory,
                                   .message = "needs 3.1 GiB, and 2.0 GiB are free"}}};
  EXPECT_EQ(results[0], expected);
  EXPECT_EQ(results[1].runtime, kImportedRuntime);
  EXPECT_FALSE(results[1].finished);
  EXPECT_EQ(results[1].scores, (Scores{512, 488, 1000}));
  EXPECT_EQ(results[1].tests.at(0).deviation_ms, 12);
}

TEST(ResultJson, StillWritesSchemaOne) {
  EXPECT_EQ(to_json(parse_results(fixture("schema-1.json"))), fixture("schema-1.json"));
}

TEST(ResultJson, KeepsEveryBitOfATimeAndAnyLabel) {
  std::mt19937_64 random(1);
  std::lognormal_distribution<double> ms(3, 3);
  Result result = example(0);
  result.label = "\"\\\n\t</script> é 速";
  for (TestResult& test : result.tests) scale(test, ms(random));
  EXPECT_EQ(parse_results(to_json(result)), std::vector{result});
}

TEST(ResultJson, KeepsWhyADeviceWasUnusable) {
  Result result = example(0);
  result.error = "it fell off the bus";
  EXPECT_THAT(to_json(result),
              testing::HasSubstr("\"error\": \"it fell off the bus\",\n  \"tests"));
  EXPECT_EQ(parse_results(to_json(result)), std::vector{result});
}

TEST(ResultJson, NamesWhatIsWrong) {
  const struct {
    const char *from, *to, *words;
  } cases[] = {
      {"\"schema\": 1", "\"schema\": 3", "schema 3, from a newer trainmark"},
      {"\"schema\": 1,", "", "is not a trainmark result"},
      {"31.25", "\"31.25\"", "[0].tests[0].ms must be a number"},
      {"31.25", "-1", "no possible time"},
      {"31.25", "0", "no possible time"},
      {"31.25", "31,25", "line 16 is not valid JSON"},
      {"\"ms\":31.25,", "", "lacks \"ms\""},
      {"out_of_memory", "fine", "is \"fine\", but must be ok"},
      {"7-train", "5-train", "repeats the case 5-train"},
      {"2026-01-31", "31.01.2026", "date must be like"},
      {"\"gpu\"", "\"tpu\"", "must be cpu or gpu"},
      {"}]\n", "}", "cut short"},
  };
  for (const auto& c : cases) {
    const std::string json = replaced(fixture("schema-1.json"), c.from, c.to);
    EXPECT_THAT([&] { parse_results(json); }, refuses(c.words));
  }
}

TEST(ResultJson, IgnoresUnknownFieldsNestedUpTo100Deep) {
  const auto nested = [](size_t depth) {
    const std::string arrays = std::string(depth - 1, '[') + std::string(depth - 1, ']');
    return to_json(example(0)).insert(1, "\"extra\": " + arrays + ",");
  };
  EXPECT_EQ(parse_results(nested(100)), std::vector{example(0)});
  EXPECT_THAT([&] { parse_results(nested(101)); }, refuses("nested more than 100 deep"));
  EXPECT_THAT([] { parse_results(std::string(1'000'000, '[')); }, refuses("nested more than"));
}

TEST(ResultJson, ThatIsCutAnywhereIsRefused) {
  const std::string json = fixture("schema-1.json");
  for (size_t size = 0; size + 1 < json.size(); size += 7) {
    EXPECT_THROW(parse_results(json.substr(0, size)), UsageError) << size;
  }
}

}  // namespace
}  // namespace trainmark
