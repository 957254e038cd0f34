#pragma once

#include <cstdio>
#include <optional>
#include <string>
#include <vector>

#include "benchmarks/run.h"
#include "tools/cli/flags/run_flags.h"
#include "tools/cli/output/run/test_rows.h"

namespace trainmark {

/// Prints the results of `run`. A line appears as each test ends. It goes to standard output as
/// text or as ai-benchmark's log, and to standard error if standard output is for another format.
class RunPrinter : public RunListener {
 public:
  RunPrinter(const RunOptions& options, const RunOutput& output);

  void on_run_begin(const std::vector<Job>& jobs, const std::vector<Result>& results) override;
  void on_device_begin(const Result& result) override;
  void on_ranks(const std::vector<std::string>& places) override { rank_places_ = places; }
  void on_round(int round) override;
  void on_test(const TestResult& test) override;
  void on_device_end(const Result& result) override;
  void on_run_end(const std::vector<Result>& results) override;
  void on_unusable(const std::vector<Result>& results) override;
  void on_stored(const std::vector<std::string>& ids, const std::filesystem::path& folder) override;

 private:
  void begin_table(const std::string& title) const;
  void print_row(const TestResult& test) const;
  void print_log_lines(const TestResult& test);
  void print_for_monitoring(const std::vector<Result>& results) const;

  const RunOptions& options_;
  const RunOutput& output_;
  /// The text table goes here. This is null if ai-benchmark's log of one round replaces the table.
  std::FILE* text_;
  /// ai-benchmark's log goes here, if it was asked for.
  std::FILE* log_ = nullptr;
  size_t width_ = 0;
  /// These are the run's results and each device's tests, as they were before any had run.
  std::vector<Result> planned_results_;
  std::vector<TestResult> planned_tests_;
  std::vector<std::string> rank_places_;
  bool first_device_ = true;
  std::optional<TestTable> table_;
  std::optional<TestResult> logged_last_;
};

}  // namespace trainmark
