#pragma once

// Declares each op's routine, grouped by the file that defines it.

#include "gpu_backend/ops/routine.h"
#include "gpu_backend/tuning/tuner.h"

namespace trainmark::gpu {

class Communicator;

/// These are the forms of graph that the routines handle, in fp32 and TF32.
inline constexpr Capabilities kCapabilities{.adam_bucket_bytes = size_t{64} << 20U,
                                            .extended_fusion = true,
                                            .strided_views = true,
                                            .concurrent_nodes = true};

constexpr Capabilities capabilities_in(Math math) {
  Capabilities capabilities = kCapabilities;
  capabilities.operand_type = operand_type(math);
  capabilities.half_activations = true;
  return capabilities;
}

/// An absent operand counts as float32.
constexpr cuda::Element element_of(DataType type) {
  if (type == DataType::kBfloat16) return cuda::Element::kBfloat16;
  return type == DataType::kFloat16 ? cuda::Element::kFloat16 : cuda::Element::kFloat32;
}

/// Gives a routine a node's operands together with their types.
class MixedOperands {
 public:
  explicit MixedOperands(const KernelSpec& spec) : inputs_(spec.inputs), outputs_(spec.outputs) {}

  cuda::MixedIn in(const Arguments& a, size_t slot) const {
    return {a.inputs[slot], element_of(inputs_[slot].element)};
  }
  cuda::MixedOut out(const Arguments& a, size_t slot) const {
    return {a.outputs[slot], element_of(outputs_[slot].element)};
  }

 private:
  TensorTypes inputs_, outputs_;
};

/// Holds the node to prepare, and what is needed to prepare it.
struct Request {
  const KernelSpec& spec;
  const Context& context;
  /// Picks one of the ways to do it, as Tuner::choose does.
  std::function<Routine(const Problem&)> choose;
  size_t workspace_budget_bytes;
  /// Tests set this to get algorithms even where the node is too small to repay their set-up.
  bool offers_all = false;
  /// This is null unless the backend has joined other ranks.
  const Communicator* communicator = nullptr;

  const Shape& in(size_t slot) const { return spec.inputs[slot].shape; }
  const Shape& out(size_t slot) const { return spec.outputs[slot].shape; }
  bool has_input(size_t slot) const { return spec.has_input(slot); }
  bool has_output(size_t slot) const { return spec.has_output(slot); }
  /// Returns the number of elements between an input's rows, which is 0 unless it is a view.
  int input_gap(size_t slot) const {
    if (!has_input(slot) || spec.input_pitch(slot) == 0) return 0;
    return narrow(spec.input_pitch(slot) - in(slot).back());
  }
  int output_gap() const {
    return spec.output_pitch(kMainOutput) == 0
               ? 0
               : narrow(spec.output_pitch(kMainOutput) - out(kMainOutput).back());
  }
  const Grids& grids() const { return context.grids(); }
};

/// Treats the axes before `axis` as rows, and the rest as channels.
inline cuda::Extent split_at(const Shape& shape, size_t axis) {
  return {product(shape, 0, axis), product(shape, axis, shape.size())};
}
inline cuda::Extent by_last_axis(const Shape& shape) { return split_at(shape, shape.size() - 1); }

/// These two return an operand that only an extended op has, or null.
inline const float* extra_input(const Arguments& a, size_t slot) {
  return slot < a.inputs.size() ? a.in(slot) : nullptr;
}
inline float* extra_output(const Arguments& a, size_t slot) {
  return slot < a.outputs.size() ? a.out(slot) : nullptr;
}

// elementwise_routines.cpp

cuda::ActivationParams params_of(Activation activation);
Routine routine(const Pointwise& op, const Request& r);
Routine routine(const PointwiseGrad& op, const Request& r);
Routine routine(const Multiply& op, const Request& r);
Routine routine(const Cast& op, const Request& r);

/// Launches the plain kernel if every tensor is float32, and otherwise the mixed one.
void launch_pointwise(const Stream& stream, const Grids& grids,
                      const cuda::MixedPointwiseParams& p);
/// Copies `count` numbers, unless both sides are the same memory.
void copy_numbers(const Stream& stream, const Grids& grids, cuda::MixedIn from, cuda::MixedOut to,
                  int64_t count);

/// Holds the operands of dx = (products + accumulate) * activation'(x), and of its sum over the
/// rows.
struct GradientEpilogue {
  const float *products, *accumulate, *x;
  float *dx, *sum;
  /// All but the sum have this type.
  cuda::Element element = cuda::Element::kFloat32;
};
/// Runs a data gradient's epilogue as one kernel, or launches nothing if there is nothing to do.
void finish_gradient(const Stream& stream, const Grids& grids, cuda::Extent extent,
                     Activation activation, const GradientEpilogue& e);

// weight_routines.cpp

/// Runs `count` jobs from a table in device memory.
void launch_jobs(const Stream& stream, const void* table, int64_t count);
/// These return an empty function where the node is too large for a job, or needs more than a job
/// does.
std::function<Jobs(const Arguments&)> jobs_of(const Pointwise& op, const Request& r);
std::function<Jobs(const Arguments&)> jobs_of(const PointwiseGrad& op, const Request& r);
std::function<Jobs(const Arguments&)> jobs_of(const Slice& op, const Request& r);
Routine routine(const NormCoefficients& op, const Request& r);
Routine routine(const NormCoefficientsGrad& op, const Request& r);
Routine routine(const ScaleFilter& op, const Request& r);
Routine routine(const ScaleFilterGrad& op, const Request& r);
Routine routine(const ScaledAdam& op, const Request& r);

// norm_routines.cpp

Routine routine(const SpectralNorm& op, const Request& r);
Routine routine(const SpectralNormGrad& op, const Request& r);
Routine routine(const SpectralAdam& op, const Request& r);
Routine routine(const InstanceNorm& op, const Request& r);
Routine routine(const InstanceNormGrad& op, const Request& r);
Routine routine(const BatchNorm& op, const Request& r);
Routine routine(const BatchNormGrad& op, const Request& r);
Routine routine(const Softmax& op, const Request& r);
Routine routine(const SoftmaxGrad& op, const Request& r);

// conv_routines.cpp

/// Returns the ways to do a dense Conv, ConvDataGrad or ConvFilterGrad.
Problem dense_conv_problem(const Context& context, const KernelSpec& spec, size_t budget_bytes,
                           bool offers_all = false);
Routine routine(const Conv& op, const Request& r);
Routine routine(const ConvDataGrad& op, const Request& r);
Routine routine(const ConvFilterGrad& op, const Request& r);

// depthwise_routines.cpp

Routine depthwise(const Conv& op, const Request& r);
Routine depthwise(const ConvDataGrad& op, const Request& r);
Routine depthwise(const ConvFilterGrad& op, const Request& r);

// pool_routines.cpp

cuda::Images images_of(const WindowGeometry& g);
Routine routine(const MaxPool& op, const Request& r);
Routine routine(const MaxPoolGrad& op, const Request& r);
Routine routine(const AvgPool& op, const Request& r);
Routine routine(const AvgPoolGrad& op, const Request& r);
Routine routine(const Resize& op, const Request& r);
Routine routine(const ResizeGrad& op, const Request& r);

// movement_routines.cpp

/// Copies one tensor to another, rearranged.
using Move = std::function<void(const Stream& stream, const float* from, float* to)>;
/// Copies from N,H,W,C to N,rows,cols,C, moved down and right by that much, with zeros where
/// nothing lands.
Move reframe(const Grids& grids, const Shape& from, int64_t rows, int64_t cols, int64_t down,
             int64_t right);
/// Copies from outer,a,b,C to outer,b,a,C.
Move swap_axes(const Grids& grids, const Shape& from);
/// Copies rows that lie `from_pitch` apart into dense ones.
Move copy_rows(const Grids& grids, cuda::Extent extent, int64_t from_pitch);
Routine routine(const DepthToSpace& op, const Request& r);
Routine routine(const SpaceToDepth& op, const Request& r);
Routine routine(const Concat& op, const Request& r);
Routine routine(const Slice& op, const Request& r);
Routine routine(const ZeroPad& op, const Request& r);
Routine routine(const Reshape& op, const Request& r);
Routine routine(const Embedding& op, const Request& r);
Routine routine(const EmbeddingGrad& op, const Request& r);

// lstm_routines.cpp

Routine routine(const Lstm& op, const Request& r);
Routine routine(const LstmGrad& op, const Request& r);
Routine routine(const LstmCell& op, const Request& r);
Routine routine(const DenseLstmCell& op, const Request& r);
Routine routine(const Attention& op, const Request& r);
Routine routine(const ArgMax& op, const Request& r);

// diagonal_lstm_routines.cpp

Routine routine(const DiagonalLstm& op, const Request& r);
Routine routine(const DiagonalLstmGrad& op, const Request& r);

// transformer_routines.cpp

Routine routine(const LayerNorm& op, const Request& r);
Routine routine(const LayerNormGrad& op, const Request& r);
Routine routine(const Gelu& op, const Request& r);
Routine routine(const GeluGrad& op, const Request& r);
Routine routine(const SwiGlu& op, const Request& r);
Routine routine(const SwiGluGrad& op, const Request& r);
Routine routine(const Rotary& op, const Request& r);

// attention_routines.cpp

Routine routine(const SelfAttention& op, const Request& r);
Routine routine(const SelfAttentionGrad& op, const Request& r);

// training_routines.cpp

inline constexpr cuda::AdamSettings kAdamSettings{
    .beta1 = static_cast<float>(kAdamBeta1),
    .one_minus_beta1 = static_cast<float>(1 - kAdamBeta1),
    .beta2 = static_cast<float>(kAdamBeta2),
    .one_minus_beta2 = static_cast<float>(1 - kAdamBeta2),
    .epsilon = static_cast<float>(kAdamEpsilon)};

Routine routine(const SquaredError& op, const Request& r);
Routine routine(const CrossEntropy& op, const Request& r);
Routine routine(const LabelCrossEntropy& op, const Request& r);
Routine routine(const AllReduce& op, const Request& r);
Routine routine(const AdamRate& op, const Request& r);
Routine routine(const Adam& op, const Request& r);
Routine routine(const DenseAdam& op, const Request& r);

/// Throws UnsupportedNode if the node has a data type or a form that the routines do not handle.
inline Routine routine(const Request& r) {
  require_supported(r.spec, capabilities_in(r.context.math()));
  return std::visit([&](const auto& op) { return routine(op, r); }, r.spec.op);
}

}  // namespace trainmark::gpu
