#pragma once

// Spreads a step over several streams. At the benchmark's small batches one kernel seldom fills a
// large card, while a layer's two gradients, an Inception block's branches and the upload of the
// target need not wait for each other.

#include <cstddef>
#include <cstdint>
#include <vector>

namespace trainmark::gpu {

/// Describes memory that a task reads or writes.
struct Access {
  uintptr_t begin = 0, end = 0;
  bool writes = false;
  /// If the pitch is not 0, the task touches only the first `width` bytes of each `pitch`, as a
  /// view does.
  size_t pitch = 0, width = 0;
};

using Accesses = std::vector<Access>;

/// Returns whether either task writes memory that the other touches.
bool conflict(const Accesses& first, const Accesses& second);

struct Placement {
  size_t stream = 0;
  /// Lists the earlier tasks, in other streams, that must finish first.
  std::vector<size_t> waits;
};

/// Gives each task a stream, which runs its tasks in order. Two tasks keep their order if one
/// writes what the other touches, so the result is that of running them one by one. The tasks that
/// are marked in `background`, which may be shorter, have the last stream to themselves and so hold
/// up no others. Those marked in `collective` have one more stream, numbered `stream_count`.
std::vector<Placement> plan_streams(const std::vector<Accesses>& tasks,
                                    const std::vector<bool>& background, size_t stream_count,
                                    const std::vector<bool>& collective = {});

}  // namespace trainmark::gpu
