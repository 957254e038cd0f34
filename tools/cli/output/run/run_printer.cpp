#include "tools/cli/output/run/run_printer.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <utility>

#include "platform/terminal.h"
#include "platform/utf8.h"
#include "results/ai_benchmark_log.h"
#include "results/monitoring/junit.h"
#include "results/monitoring/prometheus.h"
#include "text/fitting.h"
#include "tools/cli/output/run/device_lines.h"
#include "tools/cli/output/run/run_text.h"

namespace trainmark {
namespace {

void print_line(std::FILE* stream, const std::string& text) {
  print_now(stream, wrap(text, platform::output_columns(stream), 2));
}

}  // namespace

RunPrinter::RunPrinter(const RunOptions& options, const RunOutput& output)
    : options_(options), output_(output), text_(output.json == "-" ? stderr : stdout) {
  if (output.ai_benchmark_log) {
    log_ = std::exchange(text_, options.has_several_rounds() ? stderr : nullptr);
  } else if (output.format != OutputFormat::kText) {
    text_ = stderr;
  }
  if (text_ != nullptr) width_ = platform::output_columns(text_);
}

void RunPrinter::on_run_begin(const std::vector<Job>& jobs, const std::vector<Result>& results) {
  planned_results_ = results;
  for (const Job& job : jobs) {
    TestResult& test = planned_tests_.emplace_back(TestResult{.case_id = job.name});
    note_workload(job, test);
    if (job.wants_largest_batch)
      test.batch = kLargestBatch - 1;  // This leaves room for its digits.
  }
}

void RunPrinter::on_device_begin(const Result& result) {
  const bool first = std::exchange(first_device_, false);
  logged_last_.reset();
  if (log_ != nullptr) print_now(log_, (first ? "" : "\n") + ai_benchmark_heading(result));
  if (text_ == nullptr) return;
  if (first) print_line(text_, machine_summary(result));
  print_now(text_, "\n");
  print_line(text_, device_summary(result));
  table_.emplace(result, planned_tests_, width_);
}

void RunPrinter::on_round(int round) {
  const std::string total = options_.goal ? "" : fmt::format(" of {}", options_.rounds);
  begin_table(options_.has_several_rounds() ? fmt::format("Round {}{}\n", round, total) : "");
}

void RunPrinter::on_test(const TestResult& test) {
  if (text_ != nullptr) {
    print_row(test);
  } else {
    print_log_lines(test);
  }
}

void RunPrinter::on_device_end(const Result& result) {
  if (options_.has_several_rounds()) {
    begin_table("Median of the rounds\n");
    for (const TestResult& test : result.tests) print_row(test);
    for (const TestResult& test : result.tests) print_log_lines(test);
  }
  if (log_ != nullptr) print_now(log_, ai_benchmark_scores(result));
  if (text_ != nullptr) {
    Result placed = result;
    placed.rank_places = rank_places_;
    print_now(text_, device_ending(placed, planned_results_, TableFormat::kText, width_));
    return;
  }
  for (const std::string& line : caveats(result, planned_results_)) print_line(stderr, line);
}

void RunPrinter::on_run_end(const std::vector<Result>& results) {
  if (log_ == nullptr && (output_.format == OutputFormat::kText || output_.json == "-")) {
    print_now(text_, run_ending(results, TableFormat::kText, width_));
    return;
  }
  if (output_.format == OutputFormat::kMarkdown) {
    print_now(stdout, render_run(results, TableFormat::kMarkdown, kUnlimitedWidth));
    return;
  }
  if (output_.format == OutputFormat::kCsv) print_now(stdout, csv_tests(results));
  print_for_monitoring(results);
  if (const std::string caveat = shared_caveat(results); !caveat.empty()) {
    print_now(stderr, "\n");
    print_line(stderr, caveat);
  }
}

// A monitor that found its file empty would not know that the cards are dead.
void RunPrinter::on_unusable(const std::vector<Result>& results) { print_for_monitoring(results); }

void RunPrinter::on_stored(const std::vector<std::string>& ids,
                           const std::filesystem::path& folder) {
  print_line(stderr,
             fmt::format("Stored as {} in {}", fmt::join(ids, ", "), platform::to_utf8(folder)));
}

void RunPrinter::begin_table(const std::string& title) const {
  if (table_) print_now(text_, "\n" + title + table_->titles());
}

void RunPrinter::print_row(const TestResult& test) const {
  if (table_) print_now(text_, table_->row(test));
}

void RunPrinter::print_log_lines(const TestResult& test) {
  if (log_ == nullptr) return;
  print_now(log_, ai_benchmark_test_lines(test, logged_last_ ? &*logged_last_ : nullptr));
  logged_last_ = test;
}

void RunPrinter::print_for_monitoring(const std::vector<Result>& results) const {
  if (output_.json == "-") return;
  if (output_.format == OutputFormat::kPrometheus) print_now(stdout, to_prometheus(results));
  if (output_.format == OutputFormat::kJunit)
    print_now(stdout, to_junit(results, {.strict = options_.strict}));
}

}  // namespace trainmark
