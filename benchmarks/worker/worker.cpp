#include "benchmarks/worker/worker.h"

#include <algorithm>
#include <array>
#include <set>

#include "benchmarks/measure/largest_batch.h"
#include "benchmarks/worker/protocol.h"
#include "gpu_backend/nvidia/libraries.h"
#include "gpu_backend/tuning/listener.h"

namespace trainmark {
namespace {

constexpr int kCudaErrorOutOfMemory = 2;

/// Passes the tuner's trials on to the supervisor, and keeps its warnings and flags.
class TuningNotes final : public TuningListener {
 public:
  TuningNotes(const ProgressReport& report, Outcome& outcome)
      : report_(report), outcome_(outcome) {}

  void on_trial(const std::string& engine) override {
    began_ = true;
    report_({.phase = kSettingUp, .engine = engine});
  }
  void on_handicap(Handicap handicap) override { handicaps_.insert(handicap); }
  void on_warning(const std::string& warning) override {
    if (std::ranges::count(outcome_.warnings, warning) == 0) outcome_.warnings.push_back(warning);
  }

  bool began() const { return began_; }
  void add_flags(TestResult& test) const {
    constexpr std::array kFlags{flag::kGenericEngine, flag::kStarvedEngine, flag::kBarredEngine};
    for (const Handicap handicap : handicaps_) {
      test.flags.emplace_back(kFlags.at(static_cast<size_t>(handicap)));
    }
  }

 private:
  const ProgressReport& report_;
  Outcome& outcome_;
  bool began_ = false;
  std::set<Handicap> handicaps_;
};

void run_alone(const Job& job, Backend& backend, const ProgressReport& report,
               const SessionUse& use, Outcome& outcome) {
  Session session(job, backend, report);
  session.check(outcome);
  // A step allocates nothing, and the control's memory is not the test's.
  outcome.test.peak_bytes = session.peak_bytes();
  if (use) {
    use(session);
  } else if (job.timing) {
    session.time(outcome.test);
    if (job.task == Task::kProfile) {
      outcome.profile = {session.profile(), outcome.test.ms};
    } else {
      outcome.test.ops = session.ops();
    }
  }
}

void run_task(const Job& job, const BackendFactory& make_backend, const ProgressReport& report,
              const TestRun& run_test, TuningNotes& notes, Outcome& outcome) {
  if (job.task == Task::kSurveyGpus) {
    report({.phase = "loading NVIDIA's libraries"});
    outcome.survey = survey_gpus();
    return;
  }
  if (job.task == Task::kSurveyCpu) {
    outcome.team = survey_cpu(job.device);
    return;
  }
  if (job.task == Task::kSurveyNccl) {
    outcome.nccl_version = nccl_version();
    return;
  }
  report({.phase = kSettingUp});
  const std::unique_ptr<Backend> backend = make_backend(job.device, &notes);
  if (job.task == Task::kFindLargestBatch) {
    report({.phase = "finding the largest batch"});
    outcome.test.batch = largest_batch(job.workload, *backend);
    return;
  }
  if (job.task != Task::kMeasurePeak) run_test(*backend, outcome);
  notes.add_flags(outcome.test);
  if (job.task == Task::kTest) return;
  report({.phase = "measuring the peak"});
  outcome.profile.peak.gflops = peak_gflops(job.device, *backend);
  if (job.task == Task::kProfile)
    outcome.profile.peak.gigabytes_per_second = memory_gigabytes_per_second(*backend);
}

}  // namespace

Outcome do_job(const Job& job, const BackendFactory& make_backend, const ProgressReport& report,
               const SessionUse& use) {
  return do_job_by(job, make_backend, report, [&](Backend& backend, Outcome& outcome) {
    run_alone(job, backend, report, use, outcome);
  });
}

Outcome do_job_by(const Job& job, const BackendFactory& make_backend, const ProgressReport& report,
                  const TestRun& run_test) {
  Outcome outcome{.test = {.case_id = job.name}};
  const auto fail = [&](TestStatus status, const char* message) {
    outcome.test = {.case_id = job.name, .status = status, .message = message};
  };
  TuningNotes notes(report, outcome);
  try {
    run_task(job, make_backend, report, run_test, notes, outcome);
  } catch (const WrongNumbers& error) {
    fail(TestStatus::kWrong, error.what());
  } catch (const OutOfMemory& error) {
    fail(TestStatus::kOutOfMemory, error.what());
  } catch (const std::bad_alloc&) {
    fail(TestStatus::kOutOfMemory, "the system refused to allocate more memory");
  } catch (const GpuError& error) {
    // The driver takes memory of its own for a step's graph.
    const bool full = notes.began() && error.source == GpuError::Source::kDriver &&
                      error.code == kCudaErrorOutOfMemory;
    fail(full ? TestStatus::kOutOfMemory : TestStatus::kCrashed, error.what());
  } catch (const std::exception& error) {
    fail(TestStatus::kCrashed, error.what());
  }
  return outcome;
}

int worker_main(const BackendFactory& make_backend) {
  const auto job = protocol::receive_request<Job>();
  protocol::send_outcome(do_job(job, make_backend, protocol::send_progress<Progress>));
  return 0;
}

}  // namespace trainmark
