#include "models/models.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <vector>

#include "models/classic/networks.h"
#include "models/modern/networks.h"

namespace trainmark {
namespace {

// As in ai-benchmark, even the classifiers are trained on the squared error.
constexpr Objective kClassifier{
    .training = TrainingOptions{.loss = Loss::kSquaredError, .target = Target::kOneHot}};
constexpr Objective kImageToImage{
    .training = TrainingOptions{.loss = Loss::kSquaredError, .target = Target::kPixels}};
constexpr Objective kLabelled{
    .training = TrainingOptions{.loss = Loss::kLabelCrossEntropy, .target = Target::kLabels}};
// One rounding error can change a greedy choice of token and all that follows it, so a translator
// stays in fp32.
constexpr Objective kTranslator{.inference_result = InferenceResult::kDecodedTokens,
                                .required_math = Math::kFp32};

std::vector<Model> make_models() {
  const auto square = [](int64_t side) { return Shape{side, side, 3}; };
  const auto image = [](std::string_view sizes) { return ModelInput{.sizes = sizes}; };
  const auto signed_image = [](std::string_view sizes) {
    return ModelInput{InputKind::kImage, sizes, -1, 1};
  };
  const ModelInput patches = signed_image("a square whose side is a multiple of 16");
  const auto text = [](std::string_view sizes, double vocabulary) {
    return ModelInput{InputKind::kTokens, sizes, 0, vocabulary};
  };
  // clang-format off
  return {
      {1, "mobilenet-v2", "MobileNet-V2", 1.2, mobilenet_v2, kClassifier, square(224),
       image("at least 193x193x3")},
      {2, "inception-v3", "Inception-V3", 1.4, inception_v3, kClassifier, square(346),
       image("at least 299x299x3")},
      {3, "inception-v4", "Inception-V4", 1.4, inception_v4, kClassifier, square(346),
       image("at least 331x331x3")},
      {4, "inception-resnet-v2", "Inception-ResNet-V2", 1.2, inception_resnet_v2, kClassifier, square(346),
       image("at least 331x331x3")},
      {5, "resnet-v2-50", "ResNet-V2-50", 1, resnet_v2_50, kClassifier, square(346)},
      {6, "resnet-v2-152", "ResNet-V2-152", 0.85, resnet_v2_152, kClassifier, square(256)},
      {7, "vgg-16", "VGG-16", 1.3, vgg_16, kClassifier, square(224), image("at least 224x224x3")},
      {8, "srcnn", "SRCNN 9-5-5", 1.2, srcnn, kImageToImage, square(512)},
      {9, "vgg-19-super-res", "VGG-19 Super-Res", 1.3, vgg_19_super_res, kImageToImage, square(224)},
      {10, "resnet-srgan", "ResNet-SRGAN", 0.85, resnet_srgan, kImageToImage, square(512)},
      {11, "resnet-dped", "ResNet-DPED", 0.85, resnet_dped, kImageToImage, square(128)},
      {12, "u-net", "U-Net", 1, u_net, kImageToImage, square(256),
       image("rows and columns that are multiples of 16")},
      {13, "spade", "Nvidia-SPADE", 1, spade, kImageToImage, square(128)},
      {14, "icnet", "ICNet", 0.8, icnet, kImageToImage, {1024, 1536, 3},
       image("from 1017x1529x3 to 1024x1536x3")},
      {15, "pspnet", "PSPNet", 0.9, pspnet, kImageToImage, square(512),
       image("at least 473x473x3")},
      {16, "deeplab", "DeepLab", 0.85, deeplab, kImageToImage, square(384)},
      {17, "pixel-rnn", "Pixel-RNN", 1.5, pixel_rnn, kImageToImage, square(64)},
      {18, "lstm-sentiment", "LSTM-Sentiment", 1, lstm_sentiment, kClassifier, {1024, 300},
       {InputKind::kSequence, "steps x features", -4, 4}},
      {19, "gnmt", "GNMT-Translation", 1.5, gnmt, kTranslator, {20},
       {InputKind::kTokens, "a number of tokens", 0, kGnmtVocabulary}},
      {20, "resnet-50", "ResNet-50", 1, resnet_50, kLabelled, square(224),
       signed_image("rows x columns x 3 channels, and more than 32 rows for a batch of 1")},
      {21, "vit-b-16", "ViT-B/16", 1, vit_b_16, kLabelled, square(224), patches},
      {21, "vit-mini", "ViT-Mini", 1, vit_mini, kLabelled, square(80), patches},
      {22, "gpt-2", "GPT-2", 1, gpt_2, kLabelled, {1024}, text("up to 1024 tokens", kGpt2Vocabulary)},
      {22, "gpt-2-mini", "GPT-2-Mini", 1, gpt_2_mini, kLabelled, {150},
       text("up to 1024 tokens", kMiniVocabulary)},
      {23, "llama", "Llama", 1, llama, kLabelled, {2048}, text("a number of tokens", kLlamaVocabulary)},
      {23, "llama-mini", "Llama-Mini", 1, llama_mini, kLabelled, {200},
       text("a number of tokens", kMiniVocabulary)},
  };
  // clang-format on
}

bool equal_ignoring_case(std::string_view a, std::string_view b) {
  const auto lower = [](unsigned char c) { return std::tolower(c); };
  return std::ranges::equal(a, b, {}, lower, lower);
}

/// This limit is low enough that the layers' int arithmetic cannot overflow.
constexpr int64_t kLongestAxis = int64_t{1} << 20;

bool is_valid_length(int64_t length) { return length >= 1 && length <= kLongestAxis; }

void add_layers(Network& network, const Model& model, int64_t batch, Shape shape) {
  if (shape.size() != model.sample.size()) {
    throw ShapeError(fmt::format("its input has {} dimension{}, not {}", model.sample.size(),
                                 model.sample.size() == 1 ? "" : "s", shape.size()));
  }
  if (!std::ranges::all_of(shape, is_valid_length)) {
    throw ShapeError(fmt::format("each dimension must be from 1 to {}", kLongestAxis));
  }
  shape.insert(shape.begin(), batch);
  const bool tokens = model.input.kind == InputKind::kTokens;
  model.layers(network.input({.shape = shape,
                              .low = model.input.low,
                              .high = model.input.high,
                              .element = tokens ? DataType::kInt32 : DataType::kFloat32}));
  // Counting throws if a tensor is too large for any machine.
  for (const Value& value : network.graph().values) value.type.elements();
}

}  // namespace

std::span<const Model> models() {
  static const std::vector<Model> all = make_models();
  return all;
}

const Model* find_model(std::string_view name) {
  for (const Model& model : models()) {
    if (equal_ignoring_case(name, model.id) || equal_ignoring_case(name, model.title) ||
        name == std::to_string(model.number)) {
      return &model;
    }
  }
  return nullptr;
}

std::unique_ptr<Network> build_network(const Model& model, int64_t batch, const Shape& sample) {
  if (!is_valid_length(batch)) {
    throw ShapeError(fmt::format("{} cannot take a batch of {}. Use a batch from 1 to {}.",
                                 model.title, batch, kLongestAxis));
  }
  auto network = std::make_unique<Network>(model.gain);
  try {
    add_layers(*network, model, batch, sample);
  } catch (const ShapeError& error) {
    throw ShapeError(fmt::format("{} cannot take an input of {}: {}. Use {}, such as {}.",
                                 model.title, to_string(sample), error.what(), model.input.sizes,
                                 to_string(model.sample)));
  }
  return network;
}

StepGraph build_training_step(const Model& model, const Network& network,
                              const Capabilities& capabilities,
                              std::optional<DataParallel> data_parallel) {
  TrainingOptions options = model.objective.training.value();
  options.data_parallel = data_parallel;
  options.classes = network.layers().back().classes;
  options.checked = network.layers().back().checked;
  return training_step(network.graph(), network.output(), capabilities, options);
}

StepGraph build_inference_step(const Model& model, const Network& network,
                               const Capabilities& capabilities) {
  const bool tokens = model.objective.inference_result == InferenceResult::kDecodedTokens;
  return inference_step(network.graph(), network.output(),
                        tokens ? network.result() : network.output(), capabilities);
}

}  // namespace trainmark
