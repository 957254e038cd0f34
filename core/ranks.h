#pragma once

// In data-parallel training each rank is a process with a device, a copy of the weights and its own
// samples. A backend reaches the other ranks through these interfaces.

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace trainmark {

/// Holds numbers in host memory that are summed over all ranks in the background.
class HostBucket {
 public:
  virtual ~HostBucket() = default;
  virtual std::span<float> numbers() = 0;
  /// Every rank must start its buckets in the same order.
  virtual void start_all_reduce() = 0;
  /// Returns when the numbers hold the sums.
  virtual void wait() = 0;
};

/// Returns the bus bandwidth of an all-reduce in GB/s, as nccl-tests defines it.
inline double bus_bandwidth(size_t bytes, double seconds, int ranks) {
  return static_cast<double>(bytes) / 1e9 / seconds * 2 * (ranks - 1) / ranks;
}

class Ranks {
 public:
  virtual ~Ranks() = default;
  virtual int rank() const = 0;
  virtual int count() const = 0;
  /// Returns every rank's text, in the order of the ranks, once all have called it. It takes
  /// milliseconds, so it is never part of a step.
  virtual std::vector<std::string> all_gather(const std::string& text) = 0;
  virtual std::unique_ptr<HostBucket> make_bucket(size_t floats) = 0;
};

}  // namespace trainmark
