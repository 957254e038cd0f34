#pragma once

// Predicts how a test scales to many cores. docs/performance.md gives the method and its limits.

#include <memory>
#include <string>
#include <vector>

#include "benchmarks/many_cores/replay.h"
#include "core/backend.h"
#include "suites/cases.h"

namespace trainmark::many_cores {

/// Holds the seconds that all of a step's like ops take.
struct OpScaling {
  std::string name;
  double one_thread = 0;
  /// These two are on the machine that is replayed, with its memory and with memory of no limit.
  double predicted = 0, predicted_without_memory = 0;
  /// These two are on this machine's own cores. They are 0 unless the prediction is checked.
  double predicted_here = 0, measured_here = 0;
};

class ScalingModel {
 public:
  /// Measures the cost of a loop and of a task here, and fills them in for `target`. If
  /// `level_seconds` is positive, it replaces the measured cost of a loop on two cores.
  ScalingModel(const Machine& target, double level_seconds);

  const Machine& target() const { return target_; }
  const Machine& here() const { return here_; }

  /// Times each distinct op `rounds` times in every way, in turns, and takes the fastest.
  std::vector<OpScaling> measure(const Case& test, int rounds, bool check);

 private:
  OpScaling measure_op(const KernelSpec& spec, double bytes, int rounds, bool check);
  Arguments arguments_for(const KernelSpec& spec, const Kernel& kernel);
  OpTrace trace(Kernel& kernel, const KernelSpec& spec, const Machine& machine);

  Machine target_, here_;
  std::unique_ptr<Backend> backend_;
  /// An op reads from the first, and writes to the second.
  struct Scratch {
    Buffer memory;
    size_t bytes = 0;
  };
  Scratch inputs_, outputs_;
};

}  // namespace trainmark::many_cores
