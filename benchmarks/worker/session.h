#pragma once

#include <functional>
#include <optional>
#include <stdexcept>
#include <vector>

#include "benchmarks/measure/pauses.h"
#include "benchmarks/worker/job.h"

namespace trainmark {

class Telemetry;

using ProgressReport = std::function<void(const Progress&)>;

class WrongNumbers : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Notes the errors of what was seen in the outcome. Throws WrongNumbers if one is too large.
void judge(const Job& job, const Observation& seen, Outcome& outcome);

size_t peak_bytes(const Device& device, const Program& program);

/// This is what the timing loop needs of one device, or of one rank among many.
class TimedSteps {
 public:
  virtual ~TimedSteps() = default;
  virtual void enter(const char* phase) = 0;
  virtual void warm_up() = 0;
  /// Runs one or more steps and returns their seconds, or none if a pause has spoilt them.
  virtual std::vector<double> run_timed() = 0;
  virtual void require_finite_output() = 0;

 protected:
  /// Warms up, and times steps by the rule. Throws WrongNumbers.
  void time_steps(const TimingRule& rule, Telemetry& telemetry, TestResult& test);
  /// Returns whether to drop the steps that have just run. After several paused ones in a row,
  /// pauses count as step time, or the test might never end.
  bool drops(bool paused);

  PauseDetector pauses_;

 private:
  int pauses_in_a_row_ = 0;
};

/// Runs a workload on a device, from fresh weights. The same program is checked and then timed. Any
/// call may throw WrongNumbers.
class Session final : public TimedSteps {
 public:
  Session(const Job& job, Backend& backend, const ProgressReport& report);

  void check(Outcome& outcome);
  /// Warms up, and times steps by the job's rule.
  void time(TestResult& test);

  /// `versus` calls these two in place of `time`. A turn is a few steps, or one that is long, and
  /// its result is their median in milliseconds.
  void warm_up() override;
  double take_turn();

  /// Returns the ops' times for a result. It adds steps only where they cost little, or where there
  /// has been none to take the times from.
  std::vector<OpTime> ops();
  /// Returns the ops' times for `trainmark profile`, which takes as long as it needs.
  std::vector<NodeTime> profile();

  size_t peak_bytes() const { return trainmark::peak_bytes(job_.device, program_); }

 private:
  enum class Pass : uint8_t { kWhole, kByNode };

  void enter(const char* phase) override;
  std::vector<double> run_timed() override;
  void require_finite_output() override;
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
  int64_t steps_ = 0;
  double seconds_in_steps_ = 0;
};

}  // namespace trainmark
