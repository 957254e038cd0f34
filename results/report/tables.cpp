#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>

#include "results/compare/comparison_output.h"
#include "results/compare/explanation/explanation.h"
#include "results/identity.h"
#include "results/report/parts.h"
#include "results/report/sections.h"
#include "results/score.h"
#include "text/dates.h"

namespace trainmark {
namespace {

Html device_comparison(const Outline& outline, const DeviceComparison& device,
                       double threshold_percent) {
  const Explanation explanation = explain(device, threshold_percent);
  Html body = html("<p>{} {} {}</p>", explanation.summary, explanation.cause,
                   with_code(explanation.advice));
  if (device.b != nullptr && device.b->error.empty()) {
    body += html(R"(<p class="note">A: {}<br>B: {}</p>{}{})", result_in_words(*device.a),
                 result_in_words(*device.b), html_table(tests_table(device)),
                 note(fmt::format("{}", fmt::join(explanation.notes, " "))));
  }
  const Result& subject = device.b != nullptr ? *device.b : *device.a;
  const std::string name = device.slot_unknown ? subject.device.name : outline.name_of(subject);
  return folded(html("{} {}", shortened(name, 90), draw(badge_of(device))), body);
}

Html setup_changes(const DeviceHistory& device) {
  Table table{.columns = {{"Date (UTC)"}, {"Label"}, {"Set-up"}, {"From"}, {"To"}}};
  for (size_t i = device.results.size() - 1; i > 0 && table.rows.size() < kMaxTableRows; --i) {
    const Result& result = *device.results[i];
    for (const auto& [key, from, to] : setup_differences(*device.results[i - 1], result)) {
      table.rows.push_back(
          {short_date(result.date), result.label, key, shown_value(from), shown_value(to)});
    }
  }
  return table.rows.empty() ? Html{} : html("<h3>What changed</h3>{}", html_table(table));
}

Html setup_list(const Result& result) {
  Html entries;
  for (const auto& [key, value] : result.setup)
    entries += html("<div><dt>{}</dt><dd>{}</dd></div>", key, value);
  return html(R"(<dl class="setup">{}</dl>)", entries);
}

std::string scores_cell(const Result& result) {
  std::vector<std::string> parts;
  for (const auto& [kind, score] : named_scores(result.scores)) {
    if (kind.field != &Scores::ai) parts.push_back(fmt::format("{} {}", kind.name, score));
  }
  if (parts.empty()) {
    parts.push_back(fmt::format("none: {} of {} passed",
                                std::ranges::count_if(result.tests, &TestResult::ok),
                                result.tests.size()));
  }
  if (!result.finished) parts.emplace_back(result.error.empty() ? "unfinished" : "unusable");
  return fmt::format("{}", fmt::join(parts, ", "));
}

}  // namespace

Html comparison_section(const Outline& outline, const Comparison& comparison) {
  Html body;
  for (const DeviceComparison& device : comparison.devices)
    body += device_comparison(outline, device, comparison.threshold_percent);
  for (const Result* result : comparison.failed_in_b)
    body += html("<p>{} {}</p>", draw({"failed", Tone::kBad}), lone_failure(*result));
  for (const std::string& text : unpaired_notes(comparison)) body += note(text);
  return section("Each test against the run before", body);
}

Html setup_section(std::span<const DeviceHistory> devices) {
  Html body;
  for (const DeviceHistory& device : devices) {
    body += folded(html("{}", device.name),
                   html("{}{}", setup_list(*device.featured), setup_changes(device)));
  }
  return section("Set-up", body);
}

Html results_table(std::string_view title, std::span<const Result* const> results) {
  if (results.empty()) return {};
  const std::span shown = results.last(std::min(results.size(), kMaxTableRows));
  Table table{
      .columns = {{"Date (UTC)"}, {"Device"}, {"Score"}, {"Conditions"}, {"Label"}, {"Id"}}};
  for (const Result* result : std::views::reverse(shown)) {
    const std::string host = result->setup_value(kHostKey);
    table.rows.push_back(
        {short_date(result->date), device_name(*result) + (host.empty() ? "" : " on " + host),
         scores_cell(*result), score_conditions(*result), result->label, result->id});
  }
  return folded(html("{} ({})", title,
                     shown.size() < results.size()
                         ? fmt::format("the last {} of {}", shown.size(), results.size())
                         : std::to_string(results.size())),
                html_table(table));
}

}  // namespace trainmark
