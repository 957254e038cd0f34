#pragma once

#include <functional>
#include <vector>

#include "gpu_backend/ops/routine.h"

namespace trainmark::gpu {

/// Holds a schedule's transfers and launches, as one list. Neighbouring nodes that have jobs, and
/// do not depend on each other, become one task.
struct Tasks {
  /// `stream` uploads the tables of jobs.
  Tasks(const Context& context, const Stream& stream, const Schedule& schedule);

  std::vector<std::function<void(const Stream&)>> enqueue;
  std::vector<Accesses> accesses;
  /// Marks the uploads, which share one bus, and the updates, which nothing in the step waits for.
  std::vector<bool> background;
  /// Marks the all-reduces. It ends with the last launch.
  std::vector<bool> collective;
  /// The tables must outlive any graph that has captured the tasks.
  std::vector<Buffer> tables;
};

}  // namespace trainmark::gpu
