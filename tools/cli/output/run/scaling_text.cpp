#include "tools/cli/output/run/scaling_text.h"

#include <fmt/format.h>

#include <algorithm>

#include "results/statistics.h"
#include "text/wording.h"
#include "tools/cli/output/live_table.h"
#include "tools/cli/output/run/device_lines.h"

namespace trainmark {
namespace {

std::vector<const TestResult*> timed_together(const Result& result) {
  std::vector<const TestResult*> tests;
  for (const TestResult& test : result.tests) {
    if (test.ok() && test.scaling_efficiency > 0 && std::ssize(test.rank_ms) == result.ranks &&
        result.ranks > 0) {
      tests.push_back(&test);
    }
  }
  return tests;
}

std::string slowest_line(const Result& result, const std::vector<const TestResult*>& tests) {
  std::vector<double> slowness;
  for (int rank = 0; rank < result.ranks; ++rank) {
    std::vector<double> ratios;
    for (const TestResult* test : tests)
      ratios.push_back(test->rank_ms[rank] / std::ranges::min(test->rank_ms));
    slowness.push_back(geometric_mean(ratios));
  }
  const auto slowest = std::ranges::max_element(slowness) - slowness.begin();
  const double own = slowness[slowest];
  slowness.erase(slowness.begin() + slowest);
  const std::string place =
      slowest < std::ssize(result.rank_places) ? " (" + result.rank_places[slowest] + ")" : "";
  return fmt::format("Slowest: rank {}{}, whose own steps take {:.1f}% longer than the others'.",
                     slowest, place, 100 * (own / median(slowness) - 1));
}

}  // namespace

std::string scaling_table(const Result& result, TableFormat format, size_t width) {
  Table table{.columns = {{"Together"},
                          {"Samples/s", Align::kRight},
                          {"Alone (ms)", Align::kRight},
                          {"Efficiency", Align::kRight},
                          {"Exposed (ms)", Align::kRight},
                          {"Bus GB/s", Align::kRight},
                          {"Slowest"}}};
  std::vector<size_t> widths(table.columns.size());
  for (const TestResult* test : timed_together(result)) {
    table.rows.push_back({case_name(test->case_id),
                          format_ms(1e3 * result.ranks * batch_of(*test) / test->ms),
                          format_ms(test->alone_ms), share_text(test->scaling_efficiency),
                          fmt::format("{:.1f}", test->exposed_all_reduce_ms.value_or(0)),
                          result.ranks > 1 ? format_ms(test->bus_gb_per_second) : "",
                          fmt::format("rank {}", test->slowest_rank.value_or(0))});
    for (size_t column = 0; column < widths.size(); ++column)
      widths[column] = std::max(widths[column], table.rows.back()[column].size());
  }
  if (table.rows.empty()) return "";
  if (format != TableFormat::kText) return "\n" + render(table, format);
  const LiveTable fitted(table.columns, widths, width,
                         {"Alone (ms)", "Exposed (ms)", "Bus GB/s", "Samples/s"});
  std::string text = "\n" + fitted.titles();
  for (const std::vector<std::string>& row : table.rows) text += fitted.row(row, "");
  return text;
}

std::vector<std::string> scaling_lines(const Result& result) {
  const std::vector<const TestResult*> tests = timed_together(result);
  if (tests.empty()) return {};
  std::vector<double> efficiencies;
  for (const TestResult* test : tests) efficiencies.push_back(test->scaling_efficiency);
  std::vector<std::string> lines{fmt::format("Scaling efficiency: {} on {}.",
                                             share_text(geometric_mean(efficiencies)),
                                             counted(result.ranks, "rank"))};
  if (result.ranks > 1) lines.push_back(slowest_line(result, tests));
  return lines;
}

}  // namespace trainmark
