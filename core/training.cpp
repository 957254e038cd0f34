#include "core/training.h"

#include <stdexcept>
#include <utility>

#include "core/passes/autodiff.h"
#include "core/passes/data_parallel.h"
#include "core/passes/extended_fusion.h"
#include "core/passes/fusion.h"
#include "core/passes/precision.h"
#include "core/passes/views.h"
#include "core/passes/weight_schedule.h"

namespace trainmark {
namespace {

constexpr uint64_t kTargetStream = 1;

Value seeded_target(Target target, const Shape& output, int64_t classes) {
  switch (target) {
    case Target::kPixels:
      return {{output}, Role::kFeed, Uniform{kTargetStream, 0, 255}};
    case Target::kOneHot:
      return {{output}, Role::kFeed, OneHot{kTargetStream}};
    case Target::kLabels:
      return {{{output.begin(), output.end() - 1}, DataType::kInt32},
              Role::kFeed,
              Uniform{kTargetStream, 0, static_cast<double>(classes)}};
  }
  throw std::logic_error("the target is of no known kind");
}

struct LossValues {
  ValueId loss, gradient;
  /// The gradient is that of the loss times this.
  float scale = 1;
};

LossValues emit_loss(Graph& graph, Loss loss, const LabelCrossEntropy& on_labels,
                     const ValueIds& inputs) {
  switch (loss) {
    case Loss::kSquaredError: {
      const ValueIds made = graph.emit_all(SquaredError{}, inputs);
      return {made[SquaredError::kLoss], made[SquaredError::kDy]};
    }
    case Loss::kCrossEntropy: {
      const ValueIds made = graph.emit_all(CrossEntropy{}, inputs);
      return {made[CrossEntropy::kLoss], made[CrossEntropy::kDlogits]};
    }
    case Loss::kLabelCrossEntropy: {
      const ValueIds made = graph.emit_all(on_labels, inputs);
      return {made[LabelCrossEntropy::kLoss], made[LabelCrossEntropy::kDlogits],
              on_labels.loss_scale};
    }
  }
  throw std::logic_error("the loss is of no known kind");
}

ValueId weighted(Graph& graph, ValueId gradient, float weight) {
  if (weight == 1) return gradient;
  const ValueId factors =
      graph.add({{{graph.shape(gradient).back()}}, Role::kConstant, Repeated{{weight}}});
  return graph.emit(Pointwise{}, {gradient, factors, kAbsent, kAbsent});
}

}  // namespace

StepGraph inference_step(Graph forward, ValueId output, ValueId result,
                         const Capabilities& capabilities) {
  for (Value& value : forward.values) {
    if (value.role == Role::kLearned) value.role = Role::kConstant;
  }
  forward.kept.push_back(output);
  forward.results.push_back(result);
  fuse_forward(forward, capabilities);
  remove_dead_code(forward);
  if (capabilities.extended_fusion) fuse_extended(forward);
  mix_precision(forward, capabilities);
  if (capabilities.strided_views) make_views(forward);
  return {.graph = std::move(forward), .output = output};
}

StepGraph training_step(Graph forward, ValueId output, const Capabilities& capabilities,
                        const TrainingOptions& options) {
  StepGraph step{.graph = std::move(forward),
                 .output = options.checked != kAbsent ? options.checked : output};
  Graph& graph = step.graph;
  graph.kept.insert(graph.kept.end(), {step.output, output});
  fuse_forward(graph, capabilities);
  graph.kept.pop_back();  // From here on the loss keeps the output alive.

  const Shape shape = graph.shape(output);
  const int64_t classes = options.classes > 0 ? options.classes : shape.back();
  step.target = graph.add(seeded_target(options.target, shape, classes));
  const LossValues loss =
      emit_loss(graph, options.loss, {classes, loss_scale(capabilities)}, {output, step.target});
  step.loss = loss.loss;
  graph.results.push_back(step.loss);
  const ValueId count = graph.add({.type = {{1}, DataType::kInt32}, .role = Role::kState});
  const ValueId rate = graph.emit(AdamRate{options.learning_rate}, {count});
  const DataParallel parallel = options.data_parallel.value_or(DataParallel{});
  const ValueIds gradients =
      add_gradients(graph, output, weighted(graph, loss.gradient, parallel.weight));
  const Adam adam{loss.scale * static_cast<float>(parallel.ranks)};

  for (ValueId id = 0; id < std::ssize(gradients); ++id) {
    if (graph.values[id].role != Role::kLearned || gradients[id] == kAbsent) continue;
    const Value moment{.type = graph.values[id].type, .role = Role::kState};
    step.learned.push_back({id, graph.add(moment)});
    graph.emit_all(adam,
                   {rate, id, gradients[id], step.learned.back().first_moment, graph.add(moment)});
  }

  fuse_backward(graph, capabilities);
  if (capabilities.extended_fusion) fuse_extended(graph, !options.data_parallel);
  mix_precision(graph, capabilities);
  if (capabilities.adam_bucket_bytes > 0) {
    update_in_buckets(
        graph, options.data_parallel ? kAllReduceBucketBytes : capabilities.adam_bucket_bytes);
  } else {
    update_early(graph);
  }
  if (capabilities.strided_views) make_views(graph);
  if (options.data_parallel) all_reduce_gradients(graph, capabilities);
  return step;
}

}  // namespace trainmark
