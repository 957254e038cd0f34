#pragma once

// A run checks and times the chosen tests on each device in turn, and stores the results.

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "benchmarks/harness.h"
#include "benchmarks/regression/round_policy.h"
#include "benchmarks/run_record.h"
#include "suites/selection.h"

namespace trainmark {

struct RunOptions {
  DeviceRequest devices;
  /// If this is null, the tests' names decide it.
  const Suite* suite = nullptr;
  CaseGroup group = CaseGroup::kTraining;
  /// Holds names for `select_cases`. If it is empty, the whole group runs.
  std::vector<std::string> tests;
  TimingMode timing = TimingMode::kNormal;
  int rounds = 1;
  /// If this is set, rounds are added until it is reached.
  std::optional<RoundGoal> goal;
  /// Another batch or input leaves the tests unchecked and unscored.
  Resizing resizing;
  std::string label;
  /// Records the host's name, and each card's index and UUID.
  bool identify = false;
  /// Makes the run fail if any test is flagged.
  bool strict = false;

  bool has_several_rounds() const { return rounds > 1 || goal; }
};

/// Receives a run's events in the order in which they are declared. A test is stored before the
/// listener hears of it.
class RunListener {
 public:
  virtual ~RunListener() = default;
  /// Only the results of unusable cards have tests yet.
  virtual void on_run_begin(const std::vector<Job>& jobs, const std::vector<Result>& results) = 0;
  virtual void on_device_begin(const Result& result) = 0;
  /// Says where each rank of --together runs, which the result holds only with --identify.
  virtual void on_ranks(const std::vector<std::string>& places) = 0;
  /// Rounds are counted from 1.
  virtual void on_round(int round) = 0;
  /// `test` holds this round's times alone.
  virtual void on_test(const TestResult& test) = 0;
  virtual void on_device_end(const Result& result) = 0;
  /// The results of the devices that were begun come first. Those of devices that an interruption
  /// left out follow, and then those of unusable cards.
  virtual void on_run_end(const std::vector<Result>& results) = 0;
  /// This takes the place of all the calls above if no test can run. The results say why.
  virtual void on_unusable(const std::vector<Result>& results) = 0;
  /// This is not called if no result could be stored.
  virtual void on_stored(const std::vector<std::string>& ids,
                         const std::filesystem::path& folder) = 0;
};

class Run {
 public:
  /// Selects the tests, and touches no device. Throws UsageError if a name or a size is wrong.
  explicit Run(RunOptions options);

  const Suite& suite() const { return *options_.suite; }
  const std::vector<const Case*>& cases() const { return cases_; }

  /// Throws UsageError, DeviceUnusable or Interrupted. After the last two, the history and the
  /// export hold all that was finished.
  Conclusion execute(const HarnessHooks& hooks, const ResultExport& copy,
                     HarnessListener& harness_listener, RunListener& run_listener) const;

 private:
  void run_devices(Harness& harness, RunRecord& record, RoundPolicy* policy,
                   RunListener& listener) const;

  RunOptions options_;
  std::vector<const Case*> cases_;
  std::vector<Job> jobs_;
};

}  // namespace trainmark
