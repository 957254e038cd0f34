#include "results/ai_benchmark_log.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "results/score.h"
#include "results/statistics.h"
#include "suites/cases.h"
#include "text/escaping.h"

namespace trainmark {
namespace {

constexpr int kNetworks = 19;

std::string field(std::string_view name, std::string_view value) {
  return value.empty() ? "" : fmt::format("*  {}: {}\n", name, printable(value));
}

// Writes a time in one of ai-benchmark's two forms. Below 10 ms one decimal would lose too much, so
// there it writes three.
std::string time_text(const TestResult& test) {
  const double deviation = test.deviation_ms.value_or(spread(test.samples_ms));
  const int decimals = test.ms < 10 ? 3 : (test.ms > 100 && deviation > 1 ? 0 : 1);
  return fmt::format("{:.{}f} ± {:.{}f} ms", test.ms, decimals, deviation, decimals);
}

}  // namespace

std::string ai_benchmark_heading(const Result& result) {
  std::string text = fmt::format(
      ">>   {}\n\n", printable(result.runtime == kOwnRuntime ? runtime_name(result)
                                                             : "AI-Benchmark-v." + result.version));
  text += field("TF Version", result.setup_value("tensorflow"));
  text += field("Platform", result.setup_value("os"));
  text += field(result.device.kind == "gpu" ? "GPU/0" : "CPU", result.device.name);
  text += field("Driver", result.setup_value("driver"));
  text += field("Math", result.setup_value("math"));
  for (const std::string& reason : result.nonstandard) text += field("Nonstandard", reason);
  return text + "\nThe benchmark is running...\n";
}

std::string ai_benchmark_test_lines(const TestResult& test, const TestResult* previous) {
  const Case* known = find_case(test.case_id);
  if (known == nullptr || known->test.empty()) return "";
  const Case* before = previous != nullptr ? find_case(previous->case_id) : nullptr;
  std::string text;
  if (before == nullptr || before->number != known->number) {
    text = fmt::format("\n{}/{}. {}\n\n", known->number, kNetworks, known->title);
  }
  const std::string outcome =
      test.ok() ? time_text(test)
                : fmt::format("failed ({}): {}", to_string(test.status), printable(test.message));
  return text + fmt::format("{} - {:<9} | batch={}, size={}: {}\n", known->test,
                            to_string(known->mode), batch_of(test), size_of(test), outcome);
}

std::string ai_benchmark_scores(const Result& result) {
  const auto& [training, inference, ai, modern, micro] = result.scores;
  std::string text = "\n";
  // ai-benchmark calls the micro tests' score an inference score too.
  if (const auto& score = micro ? micro : inference)
    text += fmt::format("Device Inference Score: {}\n", *score);
  if (training) text += fmt::format("Device Training Score: {}\n", *training);
  if (ai) text += fmt::format("Device AI Score: {}\n", *ai);
  if (modern) text += fmt::format("Device Modern Score: {}\n", *modern);
  return text;
}

std::string ai_benchmark_log(const Result& result) {
  std::string text = ai_benchmark_heading(result);
  const TestResult* previous = nullptr;
  for (const TestResult& test : result.tests) {
    text += ai_benchmark_test_lines(test, previous);
    previous = &test;
  }
  return text + ai_benchmark_scores(result);
}

}  // namespace trainmark
