// These tests cover the passes that a GPU asks for, which are extended fusion, buckets, views and
// the concurrent memory plan.
#include <gmock/gmock.h>

#include <algorithm>
#include <functional>

#include "core/passes/memory_plan.h"
#include "tests/core/passes/fusion_layers.h"
#include "tests/support/random_network.h"
#include "tests/support/reference_backend.h"
#include "tests/support/step_checks.h"

namespace trainmark {
namespace {

using Layers = std::function<Tensor(Tensor)>;

/// The reference backend rounds each tensor to float, and nothing else.
constexpr Capabilities kLikeAGpu{.adam_bucket_bytes = SIZE_MAX,
                                 .extended_fusion = true,
                                 .strided_views = true,
                                 .concurrent_nodes = true};

/// Checks the training step, and returns its graph.
Graph step_of(const Layers& layers, const Capabilities& capabilities = kLikeAGpu) {
  Network network(4);
  layers(network.input({.shape = {2, 6, 6, 4}, .low = -1, .high = 1}));
  EXPECT_TRUE(infers_correctly(*make_reference_backend(capabilities), network, kTolerance));
  EXPECT_TRUE(trains_correctly(*make_reference_backend(capabilities), network, kTolerance));
  return training_step(network.graph(), network.output(), capabilities).graph;
}

std::string_view name_of(const Node& node) { return op_name(node.op); }

int64_t count(const Graph& graph, std::string_view name) {
  return std::ranges::count(graph.nodes, name, name_of);
}

size_t first(const Graph& graph, std::string_view name) {
  return std::ranges::find(graph.nodes, name, name_of) - graph.nodes.begin();
}

TEST(ExtendedFusion, ADataGradientTakesTheActivationAndTheBiasOfTheLayerBefore) {
  const Graph graph = step_of([](Tensor x) { return conv3(relu(conv3(relu(conv3(x))))); });
  EXPECT_EQ(count(graph, "pointwise_grad"), 1);  // It sums the last layer's bias gradient.
}

TEST(ExtendedFusion, AnActivationBeforeAMaxPoolJoinsTheDataGradientAfterIt) {
  const Graph graph = step_of([](Tensor x) {
    return conv(max_pool(relu(conv3(x)), {.kernel = 3, .stride = 2}), {.out = 4});
  });
  EXPECT_EQ(count(graph, "pointwise_grad"), 0);
}

TEST(ExtendedFusion, APreActivationBlockHasOnePassThatReadsNoResult) {
  const Graph graph = step_of([](Tensor x) {
    const Tensor y = conv3(x) + conv3(x);
    return conv(relu(norm(y)), {.out = 4}) + y;
  });
  ASSERT_EQ(count(graph, "pointwise_grad"), 1);
  EXPECT_TRUE(std::get<PointwiseGrad>(graph.nodes[first(graph, "pointwise_grad")].op).recomputes_y);
}

TEST(ExtendedFusion, ADepthwiseLayerCapsItsInputAndHasOneGradientNode) {
  const Graph graph = step_of(
      [](Tensor x) { return depthwise(relu6(affine(conv3(x), {.scale = 4})), {.stride = 2}); });
  EXPECT_EQ(std::get<Conv>(graph.nodes[first(graph, "conv")].op).activation.kind,
            Activation::kRelu);
  EXPECT_EQ(count(graph, "conv_filter_grad"), 1);
}

TEST(ExtendedFusion, ARelu6ThatAnotherLayerReadsKeepsItsCap) {
  const Graph graph = step_of([](Tensor x) {
    const Tensor y = relu6(affine(conv3(x), {.scale = 4}));
    return depthwise(y, {}) * y;
  });
  EXPECT_EQ(std::get<Conv>(graph.nodes[first(graph, "conv")].op).activation.kind,
            Activation::kRelu6);
}

TEST(ExtendedFusion, AnInstanceNormTakesTheResidualAndItsGradientTheBias) {
  const Graph graph =
      step_of([](Tensor x) { return relu(instance_norm(conv3(x), {.epsilon = 1e-3})) + x; });
  EXPECT_EQ(count(graph, "pointwise") + count(graph, "pointwise_grad"), 0);
}

TEST(ExtendedFusion, AdamWorksOutADenseLayersGradientForFewSamples) {
  const Graph graph = step_of([](Tensor x) { return conv(conv3(x), {.out = 5, .kernel = 6}); });
  EXPECT_EQ(count(graph, "dense_adam"), 1);
  EXPECT_EQ(count(graph, "conv_filter_grad"), 1);
}

TEST(ExtendedFusion, ADepthwiseLayersGradientsTakeBothActivations) {
  const Graph graph = step_of(
      [](Tensor x) { return conv(relu6(norm(depthwise(relu6(conv3(x)), {}))), {.out = 4}); });
  const auto on_images = [&](const Node& node) {
    return name_of(node) == "pointwise_grad" && graph.shape(node.inputs[kMainInput])[0] == 2;
  };
  EXPECT_EQ(std::ranges::count_if(graph.nodes, on_images), 0);
}

TEST(ExtendedFusion, ALastScaleJoinsTheActivationBeforeIt) {
  const Graph graph = step_of([](Tensor x) { return affine(tanh(conv3(x)), {.scale = 3}); });
  EXPECT_EQ(count(graph, "pointwise_grad"), 1);
}

TEST(ExtendedFusion, AConvolutionThatDropsChannelsComesBeforeAPoolOrDepthToSpace) {
  const auto narrowed = [](Tensor x) {
    return tanh(conv(x, {.out = 3, .bias = Bias::kPerChannel}));
  };
  const auto channels_into = [](const Graph& graph, std::string_view name) {
    return graph.shape(graph.nodes.at(first(graph, name)).inputs[kMainInput]).back();
  };
  const Graph pooled =
      step_of([&](Tensor x) { return narrowed(avg_pool(conv3(x), {.kernel = 3, .pad = kSame})); });
  EXPECT_EQ(channels_into(pooled, "avg_pool"), 3);
  const Graph spread =
      step_of([&](Tensor x) { return narrowed(depth_to_space(conv(x, {.out = 32}), 2)); });
  EXPECT_EQ(channels_into(spread, "depth_to_space"), 12);
}

TEST(ExtendedFusion, ADecodersCellIsOneNode) {
  Network network(1.5);
  const Tensor tokens = network.input({.shape = {2, 3}, .high = 11, .element = DataType::kInt32});
  const Tensor x = lstm(embedding(tokens, {11, 8}), {.out = 8});
  attention_decoder(x, {.vocabulary = 11, .steps = 2, .state = {x, x, x, x}});
  EXPECT_TRUE(infers_correctly(*make_reference_backend(kLikeAGpu), network, kTolerance));
  const Graph graph =
      inference_step(network.graph(), network.output(), network.result(), kLikeAGpu).graph;
  EXPECT_EQ(count(graph, "dense_lstm_cell"), 8);
  EXPECT_EQ(count(graph, "pointwise") + count(graph, "lstm_cell"), 0);
}

TEST(Views, NestedBranchesAreNeitherJoinedNorSplitByCopies) {
  const Graph graph = step_of([](Tensor x) {
    const Tensor left = relu(conv3(x)), middle = relu(conv3(x)), right = relu(conv3(x));
    return conv3(concat({left, concat({middle, right})}));
  });
  EXPECT_EQ(count(graph, "concat") + count(graph, "slice"), 0);
}

TEST(Views, APartThatIsRepeatedOrNotAlignedIsCopied) {
  const Graph graph = step_of([](Tensor x) {
    const Tensor y = relu(conv3(x));
    const Tensor twice = conv3(concat({y, y}));
    return conv3(concat({relu(conv(x, {.out = 3})), twice}));
  });
  EXPECT_EQ(count(graph, "concat"), 2);
}

Tensor three_normed_layers(Tensor x) {
  for (int layer = 0; layer < 3; ++layer) x = tanh(norm(conv3(x)));
  return x;
}

TEST(Buckets, WeightsArePreparedFirstAndTheirGradientsFinishedLast) {
  const Graph graph = step_of(three_normed_layers);
  for (size_t index = 0; index < graph.nodes.size(); ++index) {
    const std::string_view name = name_of(graph.nodes[index]);
    EXPECT_TRUE(name != "scale_filter" || index < first(graph, "conv"));
    EXPECT_TRUE(name != "conv_filter_grad" || index < first(graph, "scaled_adam"));
  }
  EXPECT_EQ(count(graph, "scaled_adam"), 3);
  EXPECT_EQ(count(graph, "adam"), 1);
}

TEST(Buckets, AFullOneIsUpdatedWhileTheBackwardPassGoesOn) {
  Capabilities capabilities = kLikeAGpu;
  capabilities.adam_bucket_bytes = sizeof(float) * 4 * 3 * 3 * 4;
  Graph graph = step_of(three_normed_layers, capabilities);
  EXPECT_GE(count(graph, "adam"), 3);
  graph.nodes.resize(first(graph, "scaled_adam"));
  EXPECT_EQ(count(graph, "conv_filter_grad"), 1);
}

TEST(ConcurrentPlan, ALayersTwoGradientsShareNoWorkspace) {
  const Graph graph = step_of(three_normed_layers);
  const std::vector<KernelMemory> kernels(graph.nodes.size(), {.workspace_bytes = 1 << 20});
  const size_t data = first(graph, "conv_data_grad");
  ASSERT_EQ(name_of(graph.nodes[data + 1]), "conv_filter_grad");
  const MemoryPlan serial = plan_memory(graph, 0, kernels);
  const MemoryPlan concurrent = plan_memory(graph, 0, kernels, NodeOrder::kConcurrent);
  EXPECT_EQ(serial.workspaces[data], serial.workspaces[data + 1]);
  EXPECT_NE(concurrent.workspaces[data], concurrent.workspaces[data + 1]);
}

TEST(ExtendedFusion, RandomNetworksComputeTheSame) {
  for (uint32_t seed = 0; seed < 400; ++seed) {
    SCOPED_TRACE(seed);
    const auto network = random_network({.seed = seed});
    const auto backend = make_reference_backend({.adam_bucket_bytes = size_t{seed % 3} * 400,
                                                 .extended_fusion = true,
                                                 .strided_views = seed % 5 != 0,
                                                 .concurrent_nodes = seed % 2 == 0});
    EXPECT_TRUE(infers_correctly(*backend, *network, kTolerance));
    EXPECT_TRUE(trains_correctly(*backend, *network, kTolerance));
  }
}

}  // namespace
}  // namespace trainmark
