#include "benchmarks/worker/supervisor.h"

#include <fmt/format.h>

#include <utility>

#include "benchmarks/worker/worker.h"
#include "benchmarks/worker/worker_process.h"
#include "platform/process.h"

namespace trainmark {
namespace {

Outcome failure(TestStatus status, std::string message) {
  return {.test = {.status = status, .message = std::move(message)}};
}

class Supervisor {
 public:
  Supervisor(const Job& job, WorkerListener& listener)
      : job_(job),
        listener_(listener),
        worker_({.arguments = {std::string(kWorkerArgument), job.name},
                 .limits = job.limits,
                 .on_output = [this](const std::string& line) { listener_.on_output(line); }},
                job, [this](const Progress& progress) { note(progress); }) {}

  Outcome wait() {
    while (worker_.running()) {
      listener_.on_waiting(job_, progress_);
      worker_.poll();
    }
    Outcome outcome =
        worker_.outcome() ? *worker_.outcome() : explain_missing_outcome(worker_, progress_);
    outcome.tuning_began = tuning_began_;
    const TestStatus status = outcome.test.status;
    const bool broke_down = status == TestStatus::kCrashed || status == TestStatus::kTimedOut;
    if (broke_down && !progress_.engine.empty() && !ended_from_outside()) {
      outcome.suspect = progress_.engine;
      if (worker_.outcome())
        outcome.test.message = outcome.suspect + " faulted: " + outcome.test.message;
    }
    return outcome;
  }

  /// Workers ignore SIGHUP, but it can still end one in the moment before the worker sets that up.
  bool was_hung_up_on() const {
    return !worker_.outcome() && worker_.exit_status() &&
           platform::is_hang_up(*worker_.exit_status());
  }

 private:
  bool ended_from_outside() const {
    return worker_.exit_status() && platform::is_ending_from_outside(*worker_.exit_status());
  }

  void note(const Progress& progress) {
    progress_ = progress;
    tell_watchdog(worker_, progress);
    tuning_began_ = tuning_began_ || !progress.engine.empty();
  }

  const Job& job_;
  WorkerListener& listener_;
  Worker<Progress, Outcome> worker_;
  Progress progress_;
  bool tuning_began_ = false;
};

}  // namespace

void tell_watchdog(WorkerProcess& worker, const Progress& progress) {
  worker.watchdog().note_progress(progress.slowest_step_seconds);
  if (!progress.engine.empty()) worker.watchdog().note_trial();
}

Outcome explain_missing_outcome(const WorkerProcess& worker, const Progress& progress) {
  if (worker.state() == WorkerState::kInterrupted)
    return failure(TestStatus::kInterrupted, "stopped while " + progress.phase);
  const std::string doing = progress.engine.empty() ? progress.phase : "trying " + progress.engine;
  std::string message = fmt::format("its process {} while {}", worker.describe_end(), doing);
  if (!worker.last_output().empty())
    message += fmt::format(", after printing \"{:.300}\"", worker.last_output());
  const bool hung = worker.state() == WorkerState::kHung;
  return failure(hung ? TestStatus::kTimedOut : TestStatus::kCrashed, std::move(message));
}

Outcome run_in_worker(const Job& job, WorkerListener& listener) {
  Outcome outcome;
  try {
    Supervisor supervisor(job, listener);
    outcome = supervisor.wait();
    if (supervisor.was_hung_up_on()) outcome = Supervisor(job, listener).wait();
  } catch (const std::exception& error) {
    outcome = failure(TestStatus::kCrashed, error.what());
  }
  listener.on_end();
  outcome.test.case_id = job.name;
  return outcome;
}

}  // namespace trainmark
