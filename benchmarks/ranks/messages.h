#pragma once

// These are all the messages of --together, which Codec encodes. The leader sends a follower an
// Order and gets Reports. Either sends its own worker a RankJob and gets WorkerMessages. Before all
// that a follower sends its version as plain text, which no later trainmark may change.

#include <optional>
#include <string>
#include <vector>

#include "benchmarks/devices/device_choice.h"
#include "benchmarks/worker/job.h"

namespace trainmark {

struct RankJob {
  Job job;
  int rank = 0, ranks = 1;
  /// The ranks divide the job's batch among them. Otherwise each has a whole one.
  bool splits_batch = false;
};

struct SharedBucket {
  std::string name;
  size_t bytes = 0;
};

/// A worker sends one of the three at a time. It follows a contribution with a barrier, and is
/// released with every rank's. At any other barrier it waits for its all-reduces.
struct WorkerMessage {
  std::optional<Progress> progress;
  std::optional<std::string> contribution;
  std::optional<SharedBucket> all_reduce;
};

/// Tells the leader where a follower runs.
struct Greeting {
  std::string host;
  std::vector<int> hardware_threads;
};

/// Holds the leader's request, as it applies to one rank. Its `nth_gpu` is the rank's number on its
/// node, and is empty without a launcher.
struct RankRequest {
  DeviceRequest devices;
  /// The request's own pointer stays behind.
  std::string suite;
};

struct RankDevice {
  Device device;
  std::string host, id, nccl_version;
};

struct RankStatus {
  Progress progress;
  std::optional<std::string> contribution;
  /// It is set once the worker has gone.
  std::optional<Outcome> outcome;
  /// The worker died or hung, so the outcome is its supervisor's account.
  bool lost = false;
};

struct Order {
  enum Kind : uint8_t { kGreet, kChooseDevice, kStart, kRelease, kStop };
  Kind kind = kStop;
  /// Numbers the job, so that a late report is not taken for the next one's.
  int job_number = 0;
  std::optional<RankRequest> request;
  std::optional<RankJob> job;
  std::string line;
};

struct Report {
  int job_number = 0;
  RankStatus status;
  /// One of these two answers kChooseDevice.
  std::optional<RankDevice> device;
  std::string problem;
};

/// The workers gather this after the check, and after each block of steps.
struct RankReading {
  Observation seen;
  std::vector<double> seconds;
  bool finite = true;
  /// The process was suspended during those steps.
  bool paused = false;
  size_t weight_hash = 0;
};

}  // namespace trainmark
