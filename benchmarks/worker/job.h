#pragma once

// A command sends a worker process a Job, and receives its Progress and then its Outcome.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "benchmarks/devices/device.h"
#include "benchmarks/devices/gpu_survey.h"
#include "benchmarks/measure/check.h"
#include "benchmarks/measure/profile.h"
#include "benchmarks/measure/timing.h"
#include "benchmarks/measure/workload.h"
#include "benchmarks/worker/watchdog.h"
#include "results/result.h"

namespace trainmark {

enum class Task : uint8_t {
  kTest,
  kProfile,
  kSurveyGpus,
  kSurveyCpu,
  kSurveyNccl,
  kFindLargestBatch,
  kMeasurePeak
};

struct Job {
  Task task = Task::kTest;
  /// Holds the case's id, or the name of a file of expected values.
  std::string name;
  /// Names the suite whose tolerances the check applies.
  std::string suite{classic_suite().name};
  Workload workload;
  /// The harness has yet to find the batch, as --batch max asks.
  bool wants_largest_batch = false;
  /// The job is one rank's part of training together.
  bool together = false;
  double flops = 0;
  Device device;
  /// If this is empty, the check only requires the numbers to be finite.
  std::optional<Observation> expected;
  /// If this is empty, nothing is timed.
  std::optional<TimingRule> timing;
  TimeLimits limits;
};

/// Throws UsageError if the network cannot take the workload.
Job make_job(std::string name, const Workload& workload);
/// Makes a job that is checked against the case's expected values, unless its batch or input
/// differs from the case's own.
Job make_job(const Suite& suite, const Case& test_case, const Resizing& resizing = {});
/// Makes a job that checks the case, times it briefly and then times each of its ops.
Job make_profile_job(const Suite& suite, const Case& test_case, const Resizing& resizing);
/// Returns the job at that batch, which leaves it unchecked unless the batch is the same.
Job with_batch(Job job, int batch);
/// Throws UsageError unless the job trains, as --together needs.
void require_training(const Job& job);
/// Gives the test the job's batch and size, if those are not its case's own.
void note_workload(const Job& job, TestResult& test);
/// Returns the job as it will run on that device, in the math mode that its suite and model ask
/// for.
Job on_device(Job job, const Device& device);

/// In this phase a worker builds its step, and has run none.
inline constexpr const char* kSettingUp = "setting up";

struct Progress {
  /// Names the phase, such as "setting up", "checking", "warming up" or "timing".
  std::string phase = "starting";
  double slowest_step_seconds = 0;
  /// Names the engine that the GPU's tuner is trying, if any.
  std::string engine;
};

struct Outcome {
  /// Every task reports its status and message here.
  TestResult test;
  Measures errors;
  Profile profile;
  GpuSurvey survey;
  CpuTeam team;
  std::string nccl_version;
  /// These sentences tell the user what went wrong without failing the job.
  std::vector<std::string> warnings;
  /// The supervisor fills in these two. `suspect` names an engine whose trial crashed or hung.
  std::string suspect;
  bool tuning_began = false;
  /// A rank has died or hung, so no further test can run.
  bool ends_run = false;
};

}  // namespace trainmark
