#include "core/passes/data_parallel.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <set>

#include "core/training.h"
#include "tests/support/random_network.h"

namespace trainmark {
namespace {

constexpr Capabilities kLikeACpu{.fuse_into_conv_gradients = true};
constexpr Capabilities kSmallBuckets{.adam_bucket_bytes = 4096,
                                     .extended_fusion = true,
                                     .strided_views = true,
                                     .concurrent_nodes = true};

/// Returns a step whose buckets are so small that there are several.
StepGraph step_of(const Network& network, const Capabilities& capabilities) {
  StepGraph step = training_step(network.graph(), network.output(), capabilities,
                                 {.data_parallel = DataParallel{.ranks = 3}});
  std::erase_if(step.graph.nodes, [](const Node& node) { return is_one_of<AllReduce>(node.op); });
  all_reduce_gradients(step.graph, capabilities, 512);
  return step;
}

/// Follows the step, and returns the first rule that it breaks.
std::string broken_rule(const StepGraph& step) {
  const Graph& graph = step.graph;
  std::set<ValueId> started, summed, updated;
  for (const Node& node : graph.nodes) {
    if (const auto* op = std::get_if<AllReduce>(&node.op)) {
      for (const ValueId id : node.inputs) {
        if (op->phase != AllReduce::kFinish && !started.insert(id).second) return "summed twice";
        if (op->phase != AllReduce::kStart) summed.insert(id);
      }
    } else if (const auto* adam = std::get_if<Adam>(&node.op)) {
      if (adam->loss_scale != 3) return "no mean";
      for (size_t tensor = 0; tensor < Adam::tensor_count(node.inputs.size()); ++tensor) {
        if (!summed.contains(node.inputs[Adam::slot(tensor, Adam::kGradient)])) return "not summed";
        updated.insert(node.inputs[Adam::slot(tensor, Adam::kWeight)]);
      }
    } else {
      for (const ValueIds* ids : {&node.inputs, &node.outputs}) {
        for (const ValueId id : *ids) {
          if (id == kAbsent) continue;
          if (started.contains(graph.storage(id))) return "a gradient is touched after its start";
          if (updated.contains(graph.storage(id))) return "a weight is read after its update";
        }
      }
    }
  }
  return updated.size() == step.learned.size() ? "" : "a weight has no update";
}

TEST(DataParallel, EachGradientIsSummedOnceWhenItIsFinal) {
  for (uint32_t seed = 0; seed < 100; ++seed) {
    const auto network = random_network({.seed = seed});
    for (const Capabilities& capabilities : {kLikeACpu, kSmallBuckets})
      EXPECT_EQ(broken_rule(step_of(*network, capabilities)), "") << "seed " << seed;
  }
}

TEST(DataParallel, TheFirstBucketStartsBeforeTheBackwardPassEnds) {
  Network network(2);
  Tensor x = network.input({.shape = {2, 6, 6, 8}, .low = -1, .high = 1});
  for (int layer = 0; layer < 3; ++layer) x = conv(x, {.out = 8, .kernel = 3, .pad = kSame});
  for (const Capabilities& capabilities : {kLikeACpu, kSmallBuckets}) {
    const std::vector<Node> nodes = step_of(network, capabilities).graph.nodes;
    const auto first = std::ranges::find_if(nodes, is_one_of<AllReduce>, &Node::op);
    EXPECT_EQ(std::ranges::count_if(first, nodes.end(), is_one_of<ConvFilterGrad>, &Node::op), 2);
  }
}

TEST(DataParallel, LaterSamplesContinueTheWholeBatch) {
  for (const Contents& contents : {Contents{Uniform{3, -1, 1}}, Contents{OneHot{1}}}) {
    const TensorType whole{{5, 7}}, part{{2, 7}};
    std::vector<float> all(35), last(14);
    generate(contents, whole, all.data());
    generate(from_sample(contents, part, 3), part, last.data());
    EXPECT_THAT(last, testing::ElementsAreArray(all.end() - 14, all.end()));
  }
}

}  // namespace
}  // namespace trainmark
