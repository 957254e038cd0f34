#pragma once

#include <functional>
#include <optional>
#include <stdexcept>
#include <vector>

#include "benchmarks/measure/pauses.h"
#include "benchmarks/worker/job.h"

namespace trainmark {

using ProgressReport = std::function<void(const Progress&)>;

class WrongNumbers : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Notes the errors of what was seen in the outcome. Throws WrongNumbers if one is too large.
void judge(const Job& job, const Observation& seen, Outcome& outcome);

size_t peak_bytes(const Device& device, const Program& program);

/// Runs a workload on a device, from fresh weights. The same program is checked and then timed. Any
/// call may throw WrongNumbers.
class Session {
 public:
  Session(const Job& job, Backend& backend, const ProgressReport& report);

  void check(Outcome& outcome);
  /// Warms up, and times steps by the job's rule.
  void time(TestResult& test);

  /// `versus` calls these two in place of `time`. A turn is a few steps, or one that is long, and
  /// its result is their median in milliseconds.
  void warm_up();
  double take_turn();

  /// Returns the ops' times for a result. It adds steps only where they cost little, or where there
  /// has been none to take the times from.
  std::vector<OpTime> ops();
  /// Returns the ops' times for `trainmark profile`, which takes as long as it needs.
  std::vector<NodeTime> profile();

  size_t peak_bytes() const { return trainmark::peak_bytes(job_.device, program_); }

 private:
  enum class Pass : uint8_t { kWhole, kByNode };

  void enter(const char* phase);
  Pass untimed_pass() const;
  /// Returns the step's seconds, or nothing if the process was suspended during it.
  std::optional<double> run_step(Pass pass);
  void require_finite_loss() const;

  const Job& job_;
  Backend& backend_;
  const ProgressReport& report_;
  Stopwatch since_start_;
  StepGraph step_;
  Program program_;
  NodeTimer node_timer_{program_};
  Progress progress_;
  Stopwatch since_report_;
  PauseDetector pauses_;
  int pauses_in_a_row_ = 0;
  int64_t steps_ = 0;
  double seconds_in_steps_ = 0;
};

}  // namespace trainmark
