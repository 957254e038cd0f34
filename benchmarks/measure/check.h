#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "core/program.h"
#include "core/training.h"
#include "suites/suite.h"

namespace trainmark {

inline constexpr size_t kOutputSamples = 32;

/// Holds what the first steps compute from fresh weights. Inference fills in the output alone.
struct Observation {
  double output_rms = 0;
  std::vector<double> output_samples;
  /// Maps each layer's number `p` to the L2 norm of its gradient.
  std::map<int, double> gradient_norms;
  /// Holds the losses of the first two steps.
  std::vector<double> losses;
};

/// Says which samples of a whole batch a program holds.
struct BatchShare {
  int first = 0, samples = 1, whole = 1;
};

/// Calls `run_step` once, or twice for training, and reads the program's tensors in between. A
/// sample of the output that lies outside the program's share of the batch is 0.
Observation observe(const Program& program, const StepGraph& step,
                    const std::function<void()>& run_step, BatchShare share = {});

/// Returns a hash of the bits of all the learned weights.
size_t hash_weights(const Program& program, const StepGraph& step);

/// These two read the step that ran last.
double output_rms(const Program& program, const StepGraph& step);
double read_loss(const Program& program, const StepGraph& step);

/// A NaN in what was seen, or a missing gradient, makes its measure NaN.
Measures measure_errors(const Observation& seen, const Observation& expected);

/// Describes each error that is over its limit. Returns an empty string if all are within theirs.
std::string describe_excess(const Measures& errors, const Measures& limits);

}  // namespace trainmark
