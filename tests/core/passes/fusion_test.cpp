#include "core/passes/fusion.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <functional>

#include "tests/core/passes/fusion_layers.h"
#include "tests/support/random_network.h"
#include "tests/support/reference_backend.h"
#include "tests/support/step_checks.h"

namespace trainmark {
namespace {

using testing::ElementsAre;
using Layers = std::function<Tensor(Tensor)>;

/// The reference backend rounds each tensor to float, and nothing else.
std::unique_ptr<Network> network_of(const Layers& layers) {
  auto network = std::make_unique<Network>(1);
  layers(network->input({.shape = {2, 6, 6, 4}, .low = -1, .high = 1}));
  return network;
}

/// Checks an inference step, and returns those of its ops that depend on the batch.
std::vector<std::string_view> fused_ops(const Layers& layers) {
  const auto network = network_of(layers);
  EXPECT_TRUE(infers_correctly(*make_reference_backend(), *network, kTolerance));
  EXPECT_TRUE(trains_correctly(*make_reference_backend(), *network, kTolerance));

  const Graph graph = inference_step(network->graph(), network->output(), network->output()).graph;
  ValueIds from_batch{network->layers()[0].output};
  std::vector<std::string_view> names;
  for (const Node& node : graph.nodes) {
    if (std::ranges::find_first_of(node.inputs, from_batch) == node.inputs.end()) continue;
    from_batch.push_back(node.outputs[kMainOutput]);
    names.push_back(op_name(node.op));
  }
  return names;
}

int64_t count_in_training(std::string_view name, const Layers& layers,
                          const Capabilities& capabilities = {}) {
  const auto network = network_of(layers);
  EXPECT_TRUE(trains_correctly(*make_reference_backend(capabilities), *network, kTolerance));
  const StepGraph step = training_step(network->graph(), network->output(), capabilities);
  return std::ranges::count(step.graph.nodes, name, [](const Node& n) { return op_name(n.op); });
}

TEST(Fusion, AConvolutionTakesItsNormResidualAndActivation) {
  EXPECT_THAT(fused_ops([](Tensor x) { return relu(norm(conv3(x)) + x); }), ElementsAre("conv"));
  EXPECT_THAT(fused_ops([](Tensor x) { return tanh(x + conv3(x)); }), ElementsAre("conv"));
  EXPECT_THAT(fused_ops([](Tensor x) { return relu6(norm(depthwise(x, {}))); }),
              ElementsAre("conv"));
}

TEST(Fusion, NothingMovesBeforeAnActivationOrAResidual) {
  EXPECT_THAT(fused_ops([](Tensor x) { return norm(relu(conv3(x))); }),
              ElementsAre("conv", "pointwise"));
  EXPECT_THAT(fused_ops([](Tensor x) { return norm(conv3(x) + x); }),
              ElementsAre("conv", "pointwise"));
}

TEST(Fusion, ATensorWithTwoReadersStays) {
  const Layers shared = [](Tensor x) {
    const Tensor y = conv3(x);
    return relu(y) * y;
  };
  EXPECT_THAT(fused_ops(shared), ElementsAre("conv", "pointwise", "multiply"));
}

TEST(Fusion, NormsTakeTheirActivation) {
  EXPECT_THAT(fused_ops([](Tensor x) { return relu(norm(x)); }), ElementsAre("pointwise"));
  EXPECT_THAT(fused_ops([](Tensor x) { return relu(instance_norm(x, {.epsilon = 1e-3})); }),
              ElementsAre("instance_norm"));
}

TEST(Fusion, AnActivationPassesThroughDepthToSpace) {
  EXPECT_THAT(fused_ops([](Tensor x) { return relu(depth_to_space(conv3(x), 2)); }),
              ElementsAre("conv", "depth_to_space"));
}

TEST(Fusion, AConvolutionThatDropsChannelsComesBeforeAnEnlargement) {
  const auto enlarged = [](int out) {
    return [=](Tensor x) {
      return conv(resize_bilinear(x, {13, 15}), {.out = out, .bias = Bias::kPerChannel});
    };
  };
  EXPECT_THAT(fused_ops(enlarged(3)), ElementsAre("conv", "resize"));
  EXPECT_THAT(fused_ops(enlarged(5)), ElementsAre("resize", "conv"));
}

TEST(Fusion, ADataGradientTakesTheSumOverBranches) {
  const Layers residual_block = [](Tensor x) {
    const Tensor y = conv3(x);
    return conv3(y) + y;
  };
  EXPECT_EQ(count_in_training("pointwise", residual_block), 0);
}

TEST(Fusion, ConvolutionGradientsTakeTheActivationAndBiasWherePreferred) {
  const Layers plain = [](Tensor x) { return conv3(relu(conv3(relu(conv3(x))))); };
  EXPECT_EQ(count_in_training("pointwise_grad", plain), 3);
  EXPECT_EQ(count_in_training("pointwise_grad", plain, {.fuse_into_conv_gradients = true}), 0);
}

TEST(Fusion, NoGradientIsComputedForTheBatchOrAFrozenFilter) {
  const Layers layers = [](Tensor x) { return conv(conv3(x), {.out = 4, .frozen = true}); };
  EXPECT_EQ(count_in_training("conv_data_grad", layers), 1);
  EXPECT_EQ(count_in_training("conv_filter_grad", layers), 1);
}

// This checks every pass and the memory plan together, against the graph as the layers wrote it.
TEST(Fusion, RandomNetworksComputeTheSameWithEveryCapability) {
  for (uint32_t seed = 0; seed < 400; ++seed) {
    SCOPED_TRACE(seed);
    const auto network = random_network({.seed = seed});
    const auto backend =
        make_reference_backend({.fuse_into_conv_gradients = seed % 2 == 0,
                                .adam_bucket_bytes = seed / 2 % 2 == 0 ? SIZE_MAX : 0,
                                .shares_host_memory = seed / 4 % 2 == 0});
    EXPECT_TRUE(infers_correctly(*backend, *network, kTolerance));
    EXPECT_TRUE(trains_correctly(*backend, *network, kTolerance));
  }
}

}  // namespace
}  // namespace trainmark
