#pragma once

#include <functional>
#include <string>
#include <vector>

#include "benchmarks/devices/device_choice.h"
#include "benchmarks/ranks/messages.h"
#include "benchmarks/ranks/world.h"

namespace trainmark {

/// Runs jobs on all the ranks at once. Under a launcher each process has one rank, and without one
/// this process has them all.
class Leader {
 public:
  /// Has every rank choose its device. `world` is null without a launcher. Throws UsageError, as
  /// for a rank of another version, or DeviceUnusable.
  Leader(World* world, const std::string& version, const DeviceRequest& request,
         const JobRunner& run_job, const Diagnose& diagnose);

  /// Returns the device that stands for all the ranks.
  const Device& group() const { return group_; }

  /// A job that is not timed splits its batch over the ranks, unless it takes batch statistics. The
  /// outcome's warnings say where a rank that failed was running. No worker is left on return.
  Outcome run(const Job& job, const std::function<Job(Job)>& adjust, WorkerListener& listener);

 private:
  /// Waits for one message from each follower.
  std::vector<std::string> hear_from_all(
      const std::function<void(int rank, const std::string& text)>& inspect = {});
  std::vector<RankStatus> supervise(const std::vector<RankJob>& jobs, WorkerListener& listener);
  void order_all(const Order& order);
  /// Returns whether there was any.
  bool read_reports(std::vector<RankStatus>& statuses);
  Outcome conclude(const std::vector<RankStatus>& statuses) const;

  World* world_;
  std::vector<RankDevice> ranks_;
  Device group_;
  int job_number_ = 0;
};

}  // namespace trainmark
