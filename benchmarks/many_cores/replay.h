#pragma once

// Replays the measured times of one op's tasks on a machine that is not at hand.

#include <vector>

#include "kernels/cpu/threads.h"

namespace trainmark::many_cores {

struct Machine {
  int cores = 1;
  /// This many of the cores run at half speed.
  int slow_cores = 0;
  /// Starting a parallel loop and waiting for its end take this long together.
  double loop_seconds = 0;
  /// Taking a task from the shared counter takes this long, and the threads do so one at a time.
  double task_seconds = 0;
  double bytes_per_second = 0;

  /// Returns how many times one fast core's speed all the cores have.
  double capacity() const { return cores - slow_cores / 2.0; }
  double slowness(int64_t core) const { return core < cores - slow_cores ? 1 : 2; }
};

struct LoopTrace {
  /// Holds the time of each task.
  std::vector<double> tasks;
  /// It is empty for a plain loop.
  cpu::Lockstep shape;
};

struct OpTrace {
  /// One thread worked for this long outside any parallel loop.
  double serial_seconds = 0;
  std::vector<LoopTrace> loops;
  /// The op moves this much to and from memory.
  double bytes = 0;
};

/// Returns the time of the op, which is at least that of its memory traffic.
double replay(const OpTrace& op, const Machine& machine);

}  // namespace trainmark::many_cores
