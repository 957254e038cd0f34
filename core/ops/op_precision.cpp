// This file says which operands of each op may have a half type. Weights, their moments, the
// statistics of norms and the sums over a channel never do.
#include "core/ops/op_precision.h"

#include <initializer_list>

namespace trainmark {
namespace {

/// Has an overload for each op and no catch-all.
class Rules {
 public:
  Rules(const KernelSpec& spec, bool half_activations)
      : spec_(spec),
        half_activations_(half_activations),
        storage_{std::vector(spec.inputs.size(), Storage::kAsDeclared),
                 std::vector(spec.outputs.size(), Storage::kAsDeclared)} {
    std::visit([this](const auto& op) { rule(op); }, spec.op);
  }

  const OperandStorage& storage() const { return storage_; }

 private:
  using Slots = std::initializer_list<size_t>;

  void set(Storage storage, Slots inputs, Slots outputs) {
    for (const size_t slot : inputs) storage_.inputs[slot] = storage;
    for (const size_t slot : outputs) storage_.outputs[slot] = storage;
  }
  void product(Slots factors, Slots other_inputs, Slots outputs) {
    set(Storage::kHalf, factors, {});
    if (half_activations_) set(Storage::kHalf, other_inputs, outputs);
  }
  void either(Slots inputs, Slots outputs) {
    if (half_activations_) set(Storage::kEither, inputs, outputs);
  }

  /// These ops stay in float32, between casts where their neighbours need them.
  template <OneOf<Multiply, NormCoefficients, NormCoefficientsGrad, ScaleFilter, ScaleFilterGrad,
                  SpectralNorm, SpectralNormGrad, InstanceNorm, InstanceNormGrad, Softmax,
                  SoftmaxGrad, MaxPool, MaxPoolGrad, AvgPool, AvgPoolGrad, Resize, ResizeGrad,
                  DepthToSpace, SpaceToDepth, Concat, Slice, ZeroPad, Reshape, Lstm, LstmGrad,
                  LstmCell, DenseLstmCell, DiagonalLstm, DiagonalLstmGrad, Embedding, EmbeddingGrad,
                  Attention, ArgMax, SquaredError, CrossEntropy, AllReduce, AdamRate, Adam,
                  DenseAdam, ScaledAdam, SpectralAdam>
                Single>
  void rule(const Single&) {}

  void rule(const Cast& op) {
    (is_half(op.to) ? storage_.outputs[Cast::kY] : storage_.inputs[Cast::kX]) = Storage::kHalf;
  }

  void rule(const Conv& op) {
    if (op.conv.depthwise) return;
    product({Conv::kX, Conv::kFilter}, {Conv::kBias, Conv::kResidual}, {Conv::kY});
  }

  void rule(const ConvDataGrad& op) {
    using enum ConvDataGrad::Input;
    if (op.conv.depthwise) return;
    product({kDy, kFilter}, {kAccumulate, kX}, {ConvDataGrad::kDx});
  }

  // cuBLASLt can write a dense layer's gradient as float32, but cuDNN's engines write the type that
  // they read.
  void rule(const ConvFilterGrad& op) {
    if (op.conv.depthwise) return;
    product({ConvFilterGrad::kDy, ConvFilterGrad::kX}, {}, {});
    if (spec_.inputs[ConvFilterGrad::kX].shape.size() == 4) {
      product({}, {}, {ConvFilterGrad::kDfilter});
    }
  }

  void rule(const SelfAttention&) {
    using enum SelfAttention::Input;
    product({kQuery, kKey, kValue}, {}, {SelfAttention::kY});
  }

  void rule(const SelfAttentionGrad&) {
    using enum SelfAttentionGrad::Input;
    using enum SelfAttentionGrad::Output;
    product({kQuery, kKey, kValue, kDy}, {kY}, {kDquery, kDkey, kDvalue});
  }

  void rule(const Pointwise&) { either({Pointwise::kX, Pointwise::kResidual}, {Pointwise::kY}); }

  void rule(const PointwiseGrad& op) {
    using enum PointwiseGrad::Input;
    either({kDy, kX, kAccumulate}, {PointwiseGrad::kDx});
    if (!op.recomputes_y) either({kY}, {});
  }

  void rule(const BatchNorm&) { either({BatchNorm::kX, BatchNorm::kResidual}, {BatchNorm::kY}); }
  void rule(const BatchNormGrad&) {
    either({BatchNormGrad::kDy, BatchNormGrad::kX}, {BatchNormGrad::kDx});
  }
  void rule(const LayerNorm&) { either({LayerNorm::kX}, {LayerNorm::kY}); }
  void rule(const LayerNormGrad&) {
    using enum LayerNormGrad::Input;
    either({kDy, kX, kAccumulate}, {LayerNormGrad::kDx});
  }
  void rule(const Gelu&) { either({Gelu::kX}, {Gelu::kY}); }
  void rule(const GeluGrad&) { either({GeluGrad::kDy, GeluGrad::kX}, {GeluGrad::kDx}); }
  void rule(const SwiGlu&) { either({SwiGlu::kGate, SwiGlu::kUp}, {SwiGlu::kY}); }
  void rule(const SwiGluGrad&) {
    using enum SwiGluGrad::Input;
    either({kDy, kGate, kUp}, {SwiGluGrad::kDgate, SwiGluGrad::kDup});
  }
  void rule(const Rotary&) { either({Rotary::kX}, {Rotary::kY}); }
  void rule(const LabelCrossEntropy&) {
    either({LabelCrossEntropy::kLogits}, {LabelCrossEntropy::kDlogits});
  }

  const KernelSpec& spec_;
  bool half_activations_;
  OperandStorage storage_;
};

}  // namespace

OperandStorage mixed_precision_storage(const KernelSpec& spec, const Capabilities& capabilities) {
  return Rules(spec, capabilities.half_activations).storage();
}

}  // namespace trainmark
