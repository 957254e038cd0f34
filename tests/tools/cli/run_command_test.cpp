#include <fcntl.h>
#include <unistd.h>

#include <nlohmann/json.hpp>
#include <numeric>

#include "results/result_json.h"
#include "tests/tools/cli/command.h"

namespace trainmark {
namespace {

using nlohmann::json;
using testing::Contains;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

TEST_F(Command, ARunIsVerifiedTimedPrintedAndStored) {
  const sandbox::Ended ended =
      real("--device cpu --threads 1 --tests 8-small --quick --label", {"über 1"});
  EXPECT_EQ(ended.status, 0) << ended.err;
  EXPECT_THAT(ended.out, ContainsRegex("8-small SRCNN 9-5-5 +2 +64x96 +[0-9.]+ .* verified"));
  EXPECT_THAT(ended.out, HasSubstr("No score: a score needs all 18"));
  EXPECT_THAT(ended.out + ended.err, Not(HasSubstr("\x1b")));
  const Result result = stored().at(0);
  EXPECT_EQ(result.label, "über 1");
  EXPECT_TRUE(result.finished);
  EXPECT_THAT(result.nonstandard, Contains("--quick"));
  const TestResult& test = result.tests.at(0);
  EXPECT_GE(std::accumulate(test.samples_ms.begin(), test.samples_ms.end(), 0.0), 999);
  EXPECT_GT(test.peak_bytes, 2U * 64 * 96 * 64 * sizeof(float));
  EXPECT_TRUE(test.telemetry.contains("other_load_cores"));
}

TEST_F(Command, JsonOnStandardOutputStandsAloneInEveryFormat) {
  for (const char* format : {"text", "markdown", "csv", "ai-benchmark"}) {
    SCOPED_TRACE(format);
    const sandbox::Ended ended = shrunk("--device cpu --tests 8 --json - --format", {format});
    const json results = json::parse(ended.out);
    ASSERT_EQ(results.size(), 1U);
    for (const char* field : {"/schema",
                              "/id",
                              "/run_id",
                              "/date",
                              "/label",
                              "/runtime",
                              "/version",
                              "/machine_id",
                              "/device/kind",
                              "/device/name",
                              "/device/id",
                              "/setup/math",
                              "/setup/threads",
                              "/nonstandard",
                              "/scores/training",
                              "/tests/0/case",
                              "/tests/0/status",
                              "/tests/0/ms",
                              "/tests/0/samples_ms/2",
                              "/tests/0/peak_bytes",
                              "/tests/0/flags"}) {
      EXPECT_TRUE(results[0].contains(json::json_pointer(field))) << field;
    }
    EXPECT_THAT(ended.err, HasSubstr("SRCNN"));
  }
}

TEST_F(Command, TablesComeAsCsvAndMarkdown) {
  const std::string csv = shrunk("--device cpu --threads 1 --tests 1,8 --format csv").out;
  EXPECT_THAT(csv, StartsWith("device,pci,math,case,"));
  EXPECT_THAT(csv, HasSubstr(",fp32,8-train,10,512x512,"));
  EXPECT_EQ(count_lines(csv), 3);
  EXPECT_THAT(shrunk("--device cpu --threads 1 --tests 8 --format markdown").out,
              ContainsRegex("\n\\| 8-train SRCNN 9-5-5 +\\| +10 \\|"));
}

TEST_F(Command, AllGivesThreeScoresThatSayIfTheyAreNonstandard) {
  const sandbox::Ended ended = shrunk("--device cpu --threads 1 --all --quick");
  const auto [training, inference, ai, modern, micro] = stored().at(0).scores;
  EXPECT_EQ(ai, training.value() + inference.value());
  EXPECT_FALSE(modern || micro);
  EXPECT_THAT(ended.out, ContainsRegex("AI score: " + std::to_string(ai.value()) +
                                       " .*fp32; nonstandard: --quick"));
}

TEST_F(Command, AnotherBatchGivesTimesButNoCheckAndNoScore) {
  EXPECT_THAT(shrunk("--device cpu --threads 1 --batch 3 --quick").out,
              HasSubstr("No score: scores need the standard batch sizes."));
  EXPECT_THAT(real("--device cpu --threads 1 --batch 1 --quick --tests 8-small").out,
              ContainsRegex("8-small SRCNN 9-5-5 +1 +64x96 .* unchecked"));
  for (const Result& result : stored()) EXPECT_FALSE(result.scores.training);
}

TEST_F(Command, RepeatStoresEveryRound) {
  const sandbox::Ended ended = shrunk("--device cpu --threads 1 --tests 1,8 --repeat 3");
  EXPECT_THAT(ended.out, ContainsRegex("Round 3 of 3\n.*8-train.*Median of the rounds\n"));
  ASSERT_EQ(stored().size(), 1U);
  TestResult test = stored()[0].tests.at(1);
  EXPECT_EQ(test.samples_ms.size(), 9U);
  ASSERT_EQ(test.rounds_ms.size(), 3U);
  std::ranges::sort(test.rounds_ms);
  EXPECT_EQ(test.ms, test.rounds_ms[1]);
}

TEST_F(Command, PrintsAiBenchmarksLogAndReadsItBack) {
  const std::string log = shrunk("-c -b 1 -i 0 --format ai-benchmark").out;
  const Result result = stored().at(0);
  EXPECT_THAT(log, HasSubstr("\n8/19. SRCNN 9-5-5\n\n8.3 - training  | batch=10, size=512x512: "));
  EXPECT_THAT(
      log,
      HasSubstr("Device Training Score: " + std::to_string(result.scores.training.value()) + "\n"));

  const sandbox::Ended imported = real("import --json -", {folder_.write("old.log", log)});
  EXPECT_EQ(imported.status, 0) << imported.err;
  const Result again = parse_results(imported.out).at(0);
  ASSERT_EQ(outline(again), outline(result));
  for (const TestResult& test : result.tests) {
    EXPECT_NEAR(again.find_test(test.case_id)->ms, test.ms, test.ms < 10 ? 0.001 : 0.5);
  }
}

TEST_F(Command, ATerminalGetsAProgressBarThatIsWipedAgain) {
  const int terminal = posix_openpt(O_RDWR | O_NOCTTY | O_NONBLOCK);
  ASSERT_TRUE(terminal >= 0 && grantpt(terminal) == 0 && unlockpt(terminal) == 0);
  environment_["TERM"] = "xterm";
  const sandbox::Ended ended = sandbox::run({"sh", "-c", R"(exec "$@" 2>"$0")", ptsname(terminal),
                                             FAULTY_EXECUTABLE, "--device=cpu", "--tests=8"},
                                            environment_);
  std::string shown;
  for (char letter = 0; read(terminal, &letter, 1) == 1;) shown += letter;
  close(terminal);
  EXPECT_THAT(shown,
              ContainsRegex("\r\\[[#.]{20}\\] [0-9]+%, about [0-9]+ (s|min) left . 8-train"));
  EXPECT_THAT(shown, HasSubstr("\r\x1b[KStored as"));
  EXPECT_THAT(ended.out, Not(HasSubstr("\r")));
}

TEST_F(Command, RunsWithStandardInputAndErrorClosed) {
  const sandbox::Ended ended = sandbox::run(
      {"sh", "-c", R"(exec "$@" <&- 2>&-)", "sh", FAULTY_EXECUTABLE, "--device=cpu", "--tests=8"},
      environment_);
  EXPECT_EQ(ended.status, 0) << ended.out;
}

}  // namespace
}  // namespace trainmark
