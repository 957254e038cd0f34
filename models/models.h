#pragma once

// This is the catalogue of networks. Each has a number, a name, an input and an objective.

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "core/layers/network.h"
#include "core/math_mode.h"
#include "core/training.h"

namespace trainmark {

/// Says what one sample of a network's input is.
enum class InputKind : uint8_t {
  kImage,     // [rows, columns, channels]
  kSequence,  // [steps, features]
  kTokens,    // [steps], int32
};

struct ModelInput {
  InputKind kind = InputKind::kImage;
  /// Describes the sizes that the network takes. An error quotes it as advice.
  std::string_view sizes = "rows x columns x 3 channels";
  /// The seeded batch is uniform over this range.
  double low = 0, high = 255;
};

/// Says what an inference step leaves in host memory.
enum class InferenceResult : uint8_t { kOutput, kDecodedTokens };

/// An objective says what a model's steps compute from its output.
struct Objective {
  /// Gives the loss, the target and the learning rate. It is empty if the model cannot be trained.
  std::optional<TrainingOptions> training;
  InferenceResult inference_result = InferenceResult::kOutput;
  /// If it is set, the model runs in this mode whichever one the user asks for.
  std::optional<Math> required_math;
};

struct Model {
  /// The classic networks keep ai-benchmark's numbers. A mini has the number of its full size.
  int number = 0;
  std::string_view id;     // "mobilenet-v2"
  std::string_view title;  // "MobileNet-V2"
  /// Scales the range of the seeded weights.
  double gain = 1;
  /// Adds the layers after the input, and returns the last.
  Tensor (*layers)(Tensor input) = nullptr;
  Objective objective;
  /// `describe` shows the network at this size of one sample. It is the size of the training test,
  /// if there is one.
  Shape sample;
  ModelInput input;

  bool trainable() const { return objective.training.has_value(); }
};

/// Returns all models in the order of their numbers.
std::span<const Model> models();

/// Finds a model by its id, title or number, in upper or lower case. Returns null if none matches.
const Model* find_model(std::string_view name);

/// `sample` is the input's shape without the batch. For a batch, size or rank that the network
/// cannot take, this throws a ShapeError that names the network, the size and the cure.
std::unique_ptr<Network> build_network(const Model& model, int64_t batch, const Shape& sample);

/// These two add the model's objective to a network that was built from it. Only a trainable model
/// has a training step.
StepGraph build_training_step(const Model& model, const Network& network,
                              const Capabilities& capabilities,
                              std::optional<DataParallel> data_parallel = std::nullopt);
StepGraph build_inference_step(const Model& model, const Network& network,
                               const Capabilities& capabilities);

/// Counts the work that the layers define, whichever algorithm a backend uses. The multiply-adds
/// are those of convolutions and matrix products, over the whole batch.
struct NetworkCounts {
  int64_t learned_parameters = 0;
  int64_t forward_macs = 0;
  /// Includes the forward pass and the gradient of every input and weight that needs one.
  int64_t training_macs = 0;
};
NetworkCounts count_work(const Network& network);

/// Returns a line with the gain and the counts for one sample, followed by the table of layers.
std::string describe(const Model& model);

}  // namespace trainmark
