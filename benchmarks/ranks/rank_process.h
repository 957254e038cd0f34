#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <memory>
#include <string>

#include "benchmarks/ranks/messages.h"
#include "benchmarks/ranks/world.h"
#include "benchmarks/worker/worker_process.h"

namespace trainmark {

/// A supervisor looks at its workers and its messages this often.
inline constexpr std::chrono::milliseconds kRankPollInterval{2};

/// Supervises one rank's worker on this machine, and does its all-reduces on the CPU. The worker is
/// killed when this object is destroyed.
class RankProcess {
 public:
  /// `world` is null without a launcher. `on_output` gets each line that a library prints.
  RankProcess(const RankJob& job, World* world,
              const std::function<void(const std::string&)>& on_output);
  RankProcess(const RankProcess&) = delete;
  RankProcess& operator=(const RankProcess&) = delete;

  /// Handles what arrives within `timeout`, and returns whether the status has changed.
  bool poll(std::chrono::milliseconds timeout);
  const RankStatus& status() const { return status_; }
  /// Answers the status's contribution with those of all ranks.
  void release(const std::string& line);

 private:
  void receive(const WorkerMessage& message);

  World* world_;
  RankStatus status_;
  bool changed_ = false;
  /// The worker has sent this, and has yet to reach the barrier.
  std::optional<std::string> contribution_;
  std::map<std::string, platform::SharedMemory> buckets_;
  std::unique_ptr<Worker<WorkerMessage, Outcome>> worker_;
};

}  // namespace trainmark
