// These tests import logs and results in the forms in which people keep and paste them.
#include <nlohmann/json.hpp>

#include "results/compare/comparison_output.h"
#include "results/import/import.h"
#include "results/result_json.h"
#include "tests/results/examples.h"
#include "tests/sandbox/sandbox.h"

namespace trainmark {
namespace {

using nlohmann::json;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr const char* kMessage = "2023-04-05 06:07:08.1: I tensorflow/core/x.cc:1] Created device";

std::vector<Result> results_of(const std::string& text) {
  return import_results(text, {.date = Time{}}).results;
}

std::string finished_log() {
  return replaced(fixture("noisy-gpu.log"), "Aborted", "Device Training Score: 1234");
}

std::string pasted_log_with(std::string_view from, const std::string& to) {
  return replaced(finished_log(), from, to);
}

json lines_of(const std::string& text, const std::string& ending) {
  json lines = json::array();
  std::istringstream stream(text);
  for (std::string line; std::getline(stream, line);) lines.push_back(line + ending);
  return lines;
}

std::string notebook(const json& outputs) {
  const json cell{{"cell_type", "code"}, {"source", "run()"}, {"outputs", outputs}};
  return json{{"cells", json::array({cell})}, {"nbformat", 4}}.dump(1);
}

json printed(const char* stream, const json& text) { return {{"name", stream}, {"text", text}}; }

TEST(Pasted, EveryFormOfALogGivesTheOneResult) {
  const std::string log = finished_log();
  const std::string html = replaced(pasted_log_with(">", "&gt;"), "±", "&#xB1;");
  const size_t cut = log.find("ple GPU");
  const std::string saved = notebook(json::array({printed("stdout", lines_of(log, "\n"))}));
  const std::pair<const char*, std::string> forms[] = {
      {"no plus-minus", pasted_log_with("±", "ms, std:")},
      {"script banner", pasted_log_with("AI-Benchmark-v.", "𝓐𝓘-𝓑𝓮𝓷𝓬𝓱𝓶𝓪𝓻𝓴-𝓿.")},
      {"mangled script banner", pasted_log_with("AI-Benchmark-v.", R"(??-?????????-?.)")},
      {"remark on the banner", pasted_log_with("v.0.1.2", "v.0.1.2 (from pip)")},
      {"remark on the score", pasted_log_with(": 1234\n", ": 1234 (wow!)\n")},
      {"grouped score", pasted_log_with(": 1234\n", ": 1,234\n")},
      {"remark on a title", pasted_log_with("9-5-5", "9-5-5 (slow)")},
      {"remark on the card", pasted_log_with("Example GPU", "Example GPU  <-- mine")},
      {"message on the card",
       pasted_log_with("Example GPU", std::string("Example GPU") + kMessage)},
      {"absl on the card",
       pasted_log_with("Example GPU", "Example GPUI0000 00:00:17.1 7 x.cc:2] Hello")},
      {"warning on the card",
       pasted_log_with("Example GPU", "Example GPUWARNING:tensorflow:From x")},
      {"Python on the card",
       pasted_log_with("Example GPU", "Example GPU/usr/lib/x.py:3: UserWarning")},
      {"message on a version", pasted_log_with("2.12.0", std::string("2.12.0") + kMessage)},
      {"message on the banner", pasted_log_with("v.0.1.2", std::string("v.0.1.2") + kMessage)},
      {"message on a title", pasted_log_with("9-5-5", std::string("9-5-5") + kMessage)},
      {"message on a test", pasted_log_with("± 3 ms", std::string("± 3 ms") + kMessage)},
      {"message on the score",
       pasted_log_with("Score: 1234", std::string("Score: 1234") + kMessage)},
      {"times on each line", pasted_log_with("\n", "\n2023-04-05T06:07:08.1Z ")},
      {"a logger's prefix", pasted_log_with("\n", "\nI0405 06:07:08.1 17 utils.py:9] ")},
      {"notebook", saved},
      {"notebook with a cut line",
       notebook({printed("stdout", log.substr(0, cut)), printed("stderr", "A warning\n"),
                 printed("stdout", log.substr(cut))})},
      {"part of a notebook", saved.substr(0, saved.rfind(']'))},
      {"a page's source", "<pre><code>" + html + "</code></pre>"},
      {"escaped twice", replaced(html, "&", "&amp;")},
      {"one line with breaks", "<p>" + replaced(replaced(html, " ", "&nbsp;"), "\n", "<br />")},
      {"a table's rows", replaced(html, "\n", "</span></td></tr>\n<tr><td>7</td><td><span>")},
      {"a page with two copies", "<div data-copy=\"" + html + "\"><pre>" + html + "</pre></div>"},
      {"a JSON string", json{{"body", replaced(log, "\n", "\r\n")}}.dump(-1, ' ', true)},
      {"a JSON array", "<script>" + lines_of(log, "").dump(-1, ' ', true) + "</script>"},
  };
  const std::vector<Result> expected = results_of(log);
  ASSERT_TRUE(expected.at(0).finished);
  for (const auto& [name, text] : forms) {
    std::string read;
    EXPECT_NO_THROW(read = to_json(results_of(text))) << name;
    EXPECT_EQ(read, to_json(expected)) << name;
  }
}

TEST(Pasted, AMessageThatMayHaveCutANameShortIsNamed) {
  const std::string log =
      pasted_log_with("Example GPU", std::string("Exam") + kMessage + "\nple GPU");
  EXPECT_THAT(import_results(log, {}).warnings,
              Contains("line 13 runs into another message, so its GPU/0 is taken to be \"Exam\""));
}

TEST(Pasted, ADeviceKeepsTheIdThatTheFirstReleaseGaveIt) {
  const Result result = results_of(finished_log()).at(0);
  EXPECT_EQ(result.id, "7f4ff0cc21f6");
  EXPECT_EQ(result.device.id, "8f5387c89819");
}

TEST(Pasted, ANameIsOneNameHoweverItIsTyped) {
  const auto named = [](const char* name) {
    return results_of(replaced(fixture("fork.json"), "Example GPU", name)).at(0);
  };
  for (const char* name : {"Caf\u00e9\u00a0GPU", "Cafe\u0301 GPU", "Caf\u00e9 GPU\u200b",
                           "Caf\u00e9\\tGPU", "<b>Caf\u00e9 GPU</b>"}) {
    EXPECT_EQ(named(name).device.id, named("Caf\u00e9 GPU").device.id) << name;
    EXPECT_EQ(named(name).id, named("Caf\u00e9 GPU").id) << name;
  }
  EXPECT_NE(named("Cafe GPU").device.id, named("Caf\u00e9 GPU").device.id);
}

TEST(Pasted, LogsThatDoNotNameTheirCpusAreNotOfOneDevice) {
  std::string log = finished_log();
  log.erase(log.find("*  GPU/0"), log.find("1/19.") - log.find("*  GPU/0"));
  const std::vector<Result> a = results_of(log), b = results_of(replaced(log, "212 ±", "900 ±"));
  const Comparison comparison = compare(a, b);
  EXPECT_EQ(comparison.verdict, Verdict::kDifferent);
  EXPECT_THAT(render(comparison, TableFormat::kText), HasSubstr("do not name their devices"));
}

TEST(Pasted, AnExcerptTakesNothingFromTheCopyThatIsStored) {
  const sandbox::Folder home;
  const Store store(home.path());
  for (const std::string& text : {finished_log(), replaced(fixture("noisy-gpu.log"), "AI-", "")}) {
    Imported import = import_results(text, {.date = Time{}});
    store_imported(import, {}, store);
  }
  EXPECT_EQ(store.list().results.at(0).result, results_of(finished_log()).at(0));
}

TEST(Pasted, AScoreIsHeldToItsTests) {
  Result wrong = example(0), rebatched = example(0), partial = example(0), inflated = example(0);
  wrong.tests[0].status = TestStatus::kWrong;
  rebatched.tests[0].batch = 1;
  partial.tests.pop_back();
  inflated.scores.training = 99999;
  for (const Result& result : {wrong, rebatched, partial}) {
    const Imported import = import_results(to_json(result), {});
    EXPECT_EQ(import.results.at(0).scores, Scores{});
    EXPECT_THAT(import.warnings, ElementsAre(HasSubstr("claims 10000 as its training score")));
  }
  EXPECT_EQ(results_of(to_json(inflated)).at(0).scores.training, 10000);
  EXPECT_THAT(import_results(to_json(example(0)), {}).warnings, IsEmpty());

  const sandbox::Folder home;
  EXPECT_EQ(read_results(home.write("a.json", to_json(wrong))).at(0).scores, Scores{});
  const StoreListing listing = Store(home.path()).list({.keep_json = true});
  EXPECT_EQ(parse_results(listing.results.at(0).json).at(0).scores, Scores{});
}

TEST(Pasted, ALabelOrZoneDoesNotSpoilAResult) {
  Result result = example(0);
  result.label = "test_results";
  result.date = "2026-01-01T05:30:00+0530";
  EXPECT_EQ(import_results(to_json(result), {}).results.at(0), result);
  EXPECT_EQ(parse_date(result.date), parse_date("2026-01-01"));
}

TEST(Pasted, AFloodIsRefusedBeforeItIsParsed) {
  const auto repeated = [](const std::string& text, int times) {
    std::string all;
    for (int i = 0; i < times; ++i) all += text;
    return all;
  };
  const std::string objects = "[" + repeated("{},", 400'000) + "{}]";
  EXPECT_THAT([&] { results_of(objects); }, refuses("it is not a trainmark result"));
  EXPECT_THAT([&] { results_of(R"({"schema": 1, "tests": )" + objects + "}"); },
              refuses("very many tiny values"));
  const std::string run = "7/19. VGG-16\n7.1 - training  | batch=2, size=224x224: 293 ± 3 ms\n";
  EXPECT_THAT([&] { results_of(repeated(run, 1001)); }, refuses("more than 1000 runs"));
}

}  // namespace
}  // namespace trainmark
