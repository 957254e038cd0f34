#include "benchmarks/rounds.h"

#include "benchmarks/health/limits.h"
#include "results/merging.h"
#include "results/score.h"

namespace trainmark {
namespace {

void note_peak_share(const Job& job, const Result& result, TestResult& test) {
  if (!test.ok() || test.flops <= 0 || test.ms <= 0) return;
  // The job's device has the test's own math mode, which for GNMT is not the run's.
  const double peak = result.peak_basis == kMeasuredPeak
                          ? result.peak_gflops
                          : limits_of(job.device).gflops(job.device.math()).peak.value_or(0);
  if (peak > 0) test.telemetry[kPeakShare] = test.flops / test.ms / 1e6 / peak;
}

Outcome run_test(Job job, int round, const JobRunner& run_job, const Result& result) {
  if (round > 1) job.device.options.retune = false;
  Outcome outcome = run_job(job);
  TestResult& test = outcome.test;
  test.flops = job.flops;
  note_workload(job, test);
  note_peak_share(job, result, test);
  return outcome;
}

}  // namespace

void run_rounds(const std::vector<Job>& jobs, int rounds, const JobRunner& run_job,
                RoundListener& listener, Result& result, const MoreRounds& more) {
  result.finished = false;
  std::vector<std::vector<TestResult>> rounds_by_test(jobs.size());
  for (int round = 1; round <= rounds || more; ++round) {
    const std::set<std::string> chosen = round > rounds ? more(round - 1) : std::set<std::string>();
    if (round > rounds && chosen.empty()) break;
    listener.on_round(round);
    for (size_t index = 0; index < jobs.size(); ++index) {
      if (round > 1 && !result.tests[index].ok()) continue;
      if (round > rounds && !chosen.contains(jobs[index].name)) continue;
      const Outcome outcome = run_test(jobs[index], round, run_job, result);
      const TestResult& test = outcome.test;
      const bool interrupted = test.status == TestStatus::kInterrupted;
      if (round == 1 || !interrupted) rounds_by_test[index].push_back(test);
      if (round == 1) result.tests.emplace_back();
      result.tests[index] = merge_rounds(rounds_by_test[index]);
      note_peak_share(jobs[index], result, result.tests[index]);
      result.scores = compute_scores(result.tests);
      listener.on_test(test, result);
      if (interrupted || outcome.ends_run) return;
    }
  }
  result.finished = true;
}

}  // namespace trainmark
