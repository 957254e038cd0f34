#pragma once

#include <optional>
#include <vector>

#include "core/backend.h"
#include "core/graph.h"

namespace trainmark {

enum class Loss : uint8_t { kSquaredError, kCrossEntropy, kLabelCrossEntropy };

/// Says what the seeded target of a training step holds. docs/workloads.md defines each kind.
enum class Target : uint8_t {
  kPixels,  // Every element is uniform from 0 to 255.
  kOneHot,  // Each row of a [batch, classes] matrix has a single 1.
  kLabels,  // Each row of the output has the number of a class. It goes with kLabelCrossEntropy.
};

/// Says how one rank's step joins those of the others. Adam takes the mean of the ranks' gradients.
struct DataParallel {
  int ranks = 1;
  /// This rank's gradient is multiplied by this first, as an uneven split of a batch needs.
  float weight = 1;
};

struct TrainingOptions {
  Loss loss = Loss::kSquaredError;
  Target target = Target::kPixels;
  double learning_rate = 1e-4;
  /// If this is not 0, the output's channels from here on are padding.
  int64_t classes = 0;
  /// If this is set, it stays readable in place of the output, whose memory its gradient can take.
  ValueId checked = kAbsent;
  std::optional<DataParallel> data_parallel;
};

/// Pairs a learned tensor with Adam's running mean of its gradient. After the first step that mean
/// is the gradient times 1 - kAdamBeta1, so a check reads gradients from the graph that is timed.
struct LearnedTensor {
  ValueId weight = kAbsent;
  ValueId first_moment = kAbsent;
};

/// Holds one whole step, ready to be compiled into a Program.
struct StepGraph {
  Graph graph;
  /// This is what the check calls the output. It stays readable after the step.
  ValueId output = kAbsent;
  /// An inference step has no target, no loss and no learned tensors.
  ValueId target = kAbsent;
  ValueId loss = kAbsent;
  std::vector<LearnedTensor> learned;
};

/// Builds the fused forward pass, with every weight constant. The step copies `result` to host
/// memory.
StepGraph inference_step(Graph forward, ValueId output, ValueId result,
                         const Capabilities& capabilities = {});

/// Builds the fused forward pass, loss, backward pass and Adam update. The step copies the loss to
/// host memory.
StepGraph training_step(Graph forward, ValueId output, const Capabilities& capabilities,
                        const TrainingOptions& options = {});

}  // namespace trainmark
