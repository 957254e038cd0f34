#include "tools/cli/output/run/run_text.h"

#include <algorithm>
#include <iterator>
#include <tuple>

#include "results/side_by_side.h"
#include "text/fitting.h"
#include "tools/cli/output/run/device_lines.h"
#include "tools/cli/output/run/scaling_text.h"
#include "tools/cli/output/run/test_rows.h"

namespace trainmark {
namespace {

bool was_begun(const Result& result) { return result.error.empty() && !result.tests.empty(); }

/// A run takes the cards in the order of the bus and then the CPU, and lists unusable cards last.
auto place_in_run(const Result& result) {
  return std::tuple(!result.error.empty(), result.device.kind != "gpu", result.device.pci,
                    result.selector);
}

std::string line(const std::string& text, TableFormat format, size_t width) {
  return format == TableFormat::kText ? wrap(text, width, 2) : markdown_text(text) + "\n";
}

std::string heading(const std::string& text, TableFormat format, size_t width) {
  return (format == TableFormat::kText ? "\n" : "\n### ") + line(text, format, width) + "\n";
}

std::string tests_text(const Result& result, size_t width) {
  const auto has_rounds = [](const TestResult& test) { return !test.rounds_ms.empty(); };
  std::string text = std::ranges::any_of(result.tests, has_rounds) ? "Median of the rounds\n" : "";
  const TestTable table(result, result.tests, width);
  text += table.titles();
  for (const TestResult& test : result.tests) text += table.row(test);
  return text;
}

std::string device_section(const Result& result, const std::vector<Result>& run, TableFormat format,
                           size_t width) {
  if (!result.error.empty()) {
    return heading(device_name(result), format, width) +
           line("Unusable: " + result.error, format, width);
  }
  const std::string title = heading(device_summary(result), format, width);
  if (!was_begun(result)) return title + line("No test has run on it.", format, width);
  return title +
         (format == TableFormat::kText ? tests_text(result, width) : markdown_tests(result)) +
         device_ending(result, run, format, width);
}

}  // namespace

std::string render_run(std::vector<Result> run, TableFormat format, size_t width) {
  std::ranges::stable_sort(run, {}, place_in_run);
  if (format == TableFormat::kCsv) return csv_tests(run);
  if (run.empty()) return "";
  std::string text = line(machine_summary(run.front()), format, width);
  for (const Result& result : run) text += device_section(result, run, format, width);
  return text + run_ending(run, format, width);
}

std::string device_ending(const Result& result, const std::vector<Result>& run, TableFormat format,
                          size_t width) {
  std::string text;
  for (const auto& lines :
       {load_lines(result), scaling_lines(result), score_lines(result), caveats(result, run)}) {
    for (const std::string& each : lines) {
      // In Markdown each line is a paragraph.
      if (text.empty() || format == TableFormat::kMarkdown) text += "\n";
      text += line(each, format, width);
    }
  }
  return scaling_table(result, format, width) + text;
}

std::string run_ending(const std::vector<Result>& run, TableFormat format, size_t width) {
  std::vector<Result> begun;
  std::ranges::copy_if(run, std::back_inserter(begun), was_begun);
  std::string text;
  if (begun.size() > 1) {
    text = format == TableFormat::kText ? "\n" : heading("Side by side", format, width);
    text += side_by_side(begun, format, width);
  }
  const std::string caveat = shared_caveat(run);
  return caveat.empty() ? text : text + "\n" + line(caveat, format, width);
}

}  // namespace trainmark
