#pragma once

// One worker process loads one device, and tells the command what it sees as it goes, so that a
// crash or Ctrl-C loses nothing.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "benchmarks/health/observations.h"
#include "benchmarks/worker/job.h"

namespace trainmark {

inline constexpr std::string_view kHealthWorkerArgument = "--health-worker";

/// Says how long and how hard a device is loaded.
struct HealthPlan {
  double arithmetic_seconds = 4;
  double memory_seconds = 2;
  double transfer_seconds = 1;
  /// The CPU is watched for this long before its loads, to see what other programs take.
  double idle_seconds = 1;
  /// Each of these is verified, and then timed for `training_seconds`.
  std::vector<Job> training;
  double training_seconds = 1;
  /// The cards sum this much, two by two and then all together. With 0 their links are not tried.
  size_t link_bytes = size_t{256} << 20U;
  double soak_seconds = 0;
  /// The CPU's memory load never takes more than this.
  std::uint64_t most_host_bytes = UINT64_MAX;
  TimeLimits limits{.idle_seconds = 60, .first_step_seconds = 180};
};

enum class HealthStage : std::uint8_t { kCheck, kLinks, kSoak };

struct HealthJob {
  HealthStage stage = HealthStage::kCheck;
  Device device;
  HealthPlan plan;
  /// Names the cards that are being loaded at the same time.
  std::vector<std::string> cards;
  /// A later stage adds to what the check saw.
  Observations seen;
};

struct HealthProgress {
  /// Names the load that is running, in words.
  std::string phase = "starting";
  std::optional<double> soak_seconds;
  /// If set, it replaces all earlier observations but for the soak's samples, which it leaves out.
  std::optional<Observations> seen;
  std::optional<SoakSample> sample;
  /// The worker is released from its next barrier with every worker's contribution.
  std::optional<std::string> contribution;
};

/// A worker sends this once it has told all that it saw, its own failure included.
struct HealthOutcome {
  bool ended = true;
};

/// Is the worker process's `main`.
int health_worker_main(const BackendFactory& make_backend);

}  // namespace trainmark
