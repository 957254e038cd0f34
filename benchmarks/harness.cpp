#include "benchmarks/harness.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "benchmarks/ranks/leader.h"
#include "platform/process.h"
#include "platform/processor.h"
#include "text/table.h"

namespace trainmark {

Harness::Harness(const DeviceRequest& request, HarnessHooks hooks, HarnessListener& listener)
    : hooks_(std::move(hooks)), listener_(listener) {
  platform::restore_startup_affinity();
  platform::catch_interrupts();
  const auto run_job = [this](const Job& job) {
    Outcome outcome = run_with_retries(job);
    report_warnings(job, outcome);
    if (platform::interrupted()) throw Interrupted();
    return outcome;
  };
  const auto diagnose = [this](std::optional<int> gpu_number, int mig_device) {
    std::string diagnosis = hooks_.diagnose ? hooks_.diagnose(gpu_number, mig_device) : "";
    if (platform::interrupted()) throw Interrupted();
    return diagnosis;
  };
  if (request.together) {
    leader_ = std::make_unique<Leader>(hooks_.world, hooks_.version, request, run_job, diagnose);
    choice_.devices = {leader_->group()};
    return;
  }
  choice_ = choose_devices(request, run_job, diagnose);
  report_errors(choice_.faults);
  for (const std::string& note : choice_.notes) listener_.on_message(Severity::kNote, note);
}

Harness::~Harness() = default;

Job Harness::placed(const Job& job, const Device& device) {
  Job here = on_device(job, device);
  if (!job.wants_largest_batch) return here;
  Job search = here;
  search.task = Task::kFindLargestBatch;
  return with_batch(std::move(here), std::max(prepare(search).test.batch, 1));
}

std::optional<double> Harness::measure_peak_gflops(const Device& device) {
  const Outcome outcome = prepare({.task = Task::kMeasurePeak, .name = "peak", .device = device});
  return outcome.test.ok() ? std::optional(outcome.profile.peak.gflops) : std::nullopt;
}

Outcome Harness::prepare(const Job& job) {
  if (interrupted_) return {.test = {.status = TestStatus::kInterrupted}};
  Outcome outcome = run_with_retries(job);
  report_warnings(job, outcome);
  interrupted_ = outcome.test.status == TestStatus::kInterrupted;
  return outcome;
}

std::vector<Job> Harness::schedule(const std::vector<Job>& jobs, const Device& device, int rounds) {
  std::vector<Job> here;
  here.reserve(jobs.size());
  for (const Job& job : jobs) here.push_back(placed(job, device));
  for (int round = 0; round < rounds; ++round) {
    for (const Job& job : here) listener_.on_job_planned(job);
  }
  return here;
}

Outcome Harness::run(const Job& job) {
  const Stopwatch watch;
  Outcome outcome = leader_ ? run_together(job) : run_with_retries(job);
  listener_.on_job_done(job, outcome.test, watch.seconds());
  record(job, outcome);
  return outcome;
}

Job Harness::adjusted(Job job) const {
  hooks_.adjust_job(job);
  return job;
}

void Harness::record(const Job& job, const Outcome& outcome) {
  report_warnings(job, outcome);
  lost_a_rank_ = lost_a_rank_ || outcome.ends_run;
  if (outcome.test.status == TestStatus::kInterrupted) {
    interrupted_ = true;
  } else if (!outcome.test.ok()) {
    failures_.push_back(fmt::format("{} on {}: {}", case_name(job.name), job.device.selector(),
                                    failure_in_words(outcome.test)));
  }
}

Conclusion Harness::conclude() const {
  report_errors(failures_);
  if (interrupted_) throw Interrupted();
  report_errors(choice_.faults);
  if (!choice_.faults.empty()) return Conclusion::kDeviceUnusable;
  return failures_.empty() ? Conclusion::kPassed : Conclusion::kFailed;
}

Outcome Harness::run_with_retries(const Job& job) {
  return recovery_.run(adjusted(job),
                       [this](const Job& attempt) { return run_in_worker(attempt, listener_); });
}

Outcome Harness::run_together(const Job& job) {
  Outcome alone;
  if (job.timing) alone = run_with_retries(job);
  if (!alone.test.ok()) {
    if (alone.test.status != TestStatus::kInterrupted)
      alone.test.message = "rank 0 alone: " + alone.test.message;
    return alone;
  }
  report_warnings(job, alone);
  Outcome outcome =
      leader_->run(job, [this](Job own) { return adjusted(std::move(own)); }, listener_);
  if (job.timing && outcome.test.ok()) {
    outcome.test.alone_ms = alone.test.ms;
    derive_scaling(outcome.test);
  }
  return outcome;
}

void Harness::report_warnings(const Job& job, const Outcome& outcome) {
  for (const std::string& warning : outcome.warnings) {
    const std::string text = fmt::format("{}: {}", job.device.selector(), warning);
    if (warned_.insert(text).second) listener_.on_message(Severity::kWarning, text);
  }
}

void Harness::report_errors(const std::vector<std::string>& errors) const {
  for (const std::string& error : errors) listener_.on_message(Severity::kError, error);
}

std::string failure_in_words(const TestResult& test) {
  return printable(status_in_words(test.status) + ": " + test.message);
}

}  // namespace trainmark
