// This file decides whether a backend can run a node. A kernel reads only the flags and operands
// that it knows, and takes every address for the type that it expects. So without this check, a
// node in another form would give wrong numbers and no error.
#include <fmt/format.h>

#include <algorithm>

#include "core/backend.h"
#include "core/ops/op_precision.h"
#include "core/passes/views.h"

namespace trainmark {
namespace {

/// Checks one node. It has an overload for each op and no catch-all.
class SupportCheck {
 public:
  SupportCheck(const KernelSpec& spec, const Capabilities& capabilities)
      : spec_(spec),
        capabilities_(capabilities),
        input_types_(spec.inputs.size(), DataType::kFloat32),
        output_types_(spec.outputs.size(), DataType::kFloat32) {}

  void run() {
    std::visit([this](const auto& op) { check(op); }, spec_.op);
    allow_half_types();
    for (size_t slot = 0; slot < spec_.inputs.size(); ++slot) {
      check_type("input", slot, spec_.inputs[slot], input_types_[slot]);
      if (spec_.input_pitch(slot) != 0) check_view("input", slot, can_read_view(spec_.op, slot));
    }
    for (size_t slot = 0; slot < spec_.outputs.size(); ++slot) {
      check_type("output", slot, spec_.outputs[slot], output_types_[slot]);
      if (spec_.output_pitch(slot) != 0) check_view("output", slot, can_write_view(spec_.op, slot));
    }
  }

 private:
  /// A backend in mixed precision also runs a node that is wholly in float32.
  void allow_half_types() {
    const DataType half = capabilities_.operand_type;
    const auto has_half = [&](const TensorTypes& types) {
      return std::ranges::count(types, half, &TensorType::element) > 0;
    };
    if (!is_half(half) || !(has_half(spec_.inputs) || has_half(spec_.outputs))) return;
    const auto allow = [&](const std::vector<Storage>& storage, const TensorTypes& operands,
                           std::vector<DataType>& handled) {
      for (size_t slot = 0; slot < operands.size(); ++slot) {
        const bool chosen = storage[slot] == Storage::kEither && operands[slot].element == half;
        if (chosen || storage[slot] == Storage::kHalf) handled[slot] = half;
      }
    };
    const OperandStorage storage = mixed_precision_storage(spec_, capabilities_);
    allow(storage.inputs, spec_.inputs, input_types_);
    allow(storage.outputs, spec_.outputs, output_types_);
  }

  /// These ops have one form, and take floating-point numbers alone.
  template <OneOf<Pointwise, Multiply, NormCoefficients, NormCoefficientsGrad, ScaleFilter,
                  ScaleFilterGrad, SpectralNorm, SpectralNormGrad, Softmax, SoftmaxGrad, AvgPool,
                  ResizeGrad, DepthToSpace, SpaceToDepth, Lstm, LstmGrad, LstmCell, DiagonalLstm,
                  DiagonalLstmGrad, Attention, LayerNorm, LayerNormGrad, Gelu, GeluGrad, SwiGlu,
                  SwiGluGrad, Rotary, SelfAttention, SelfAttentionGrad, Adam>
                Plain>
  void check(const Plain&) {}

  template <OneOf<DenseLstmCell, DenseAdam, ScaledAdam, SpectralAdam> Extended>
  void check(const Extended&) {
    need_extended_fusion("the op");
  }

  /// Tokens are as wide as floats, so the same kernels move them.
  template <OneOf<Concat, Slice, ZeroPad, Reshape> Copy>
  void check(const Copy&) {
    if (spec_.inputs.at(kMainInput).element != DataType::kInt32) return;
    input_types_.assign(input_types_.size(), DataType::kInt32);
    output_types_.at(Copy::kY) = DataType::kInt32;
  }

  template <OneOf<SquaredError, CrossEntropy> Loss>
  void check(const Loss&) {
    output_types_.at(Loss::kLoss) = DataType::kFloat64;
  }

  void check(const PointwiseGrad& op) {
    if (op.recomputes_y) need_extended_fusion("recomputing y");
    if (op.sums_dx) need_extended_fusion("summing dx");
  }

  void check(const Conv& op) { check_convolution(op.conv); }

  void check(const ConvDataGrad& op) {
    check_convolution(op.conv);
    if (op.extended) need_extended_fusion("the extended form");
    if (op.own_activation && !(op.extended && op.conv.depthwise)) {
      refuse(
          "taking its own activation's derivative needs the extended form and a depthwise filter");
    }
    if (op.activation) {
      need(capabilities_.fuse_into_conv_gradients || capabilities_.extended_fusion,
           "a fused activation", "fuse_into_conv_gradients or extended_fusion");
    }
  }

  void check(const ConvFilterGrad& op) {
    check_convolution(op.conv);
    if (spec_.has_output(ConvFilterGrad::kDbias)) {
      need(capabilities_.fuse_into_conv_gradients, "a fused bias gradient",
           "fuse_into_conv_gradients");
    }
  }

  void check(const InstanceNorm& op) {
    check_norm_activation(op.activation);
    check_addend(InstanceNorm::kAddend);
  }

  void check(const InstanceNormGrad& op) {
    check_norm_activation(op.activation);
    if (op.sums_dx) need_extended_fusion("summing dx");
  }

  void check(const BatchNorm& op) { check_norm_activation(op.activation); }
  void check(const BatchNormGrad& op) { check_norm_activation(op.activation); }

  void check(const Cast&) {
    if (spec_.inputs.at(Cast::kX).element == spec_.outputs.at(Cast::kY).element) {
      refuse("its input and output must differ in type");
    }
  }

  void check(const LabelCrossEntropy&) {
    input_types_.at(LabelCrossEntropy::kLabels) = DataType::kInt32;
    output_types_.at(LabelCrossEntropy::kLoss) = DataType::kFloat64;
  }

  void check(const AllReduce& op) {
    if ((op.phase == AllReduce::kWhole) != capabilities_.concurrent_nodes) {
      refuse("it must be whole with concurrent_nodes, and in two phases without");
    }
  }

  void check(const MaxPool&) { output_types_.at(MaxPool::kWinner) = DataType::kUint8; }

  void check(const MaxPoolGrad&) {
    input_types_.at(MaxPoolGrad::kWinner) = DataType::kUint8;
    check_addend(MaxPoolGrad::kAddend);
  }

  void check(const AvgPoolGrad&) { check_addend(AvgPoolGrad::kAddend); }
  void check(const Resize&) { check_addend(Resize::kAddend); }
  void check(const Embedding&) { input_types_.at(Embedding::kTokens) = DataType::kInt32; }
  void check(const EmbeddingGrad&) { input_types_.at(EmbeddingGrad::kTokens) = DataType::kInt32; }
  void check(const ArgMax&) { output_types_.at(ArgMax::kIndex) = DataType::kInt32; }
  void check(const AdamRate&) { input_types_.at(AdamRate::kStep) = DataType::kInt32; }

  void check_convolution(const Convolution& conv) const {
    if (!conv.caps_input) return;
    need_extended_fusion("capping the input");
    if (!conv.depthwise) refuse("capping the input needs a depthwise filter");
  }

  void check_norm_activation(Activation activation) const {
    if (activation && activation.kind != Activation::kRelu) refuse("its activation must be ReLU");
  }

  void check_addend(size_t slot) const {
    if (spec_.has_input(slot)) need_extended_fusion("an addend");
  }

  void check_type(std::string_view side, size_t slot, const TensorType& operand,
                  DataType handled) const {
    if (!operand.present() || operand.element == handled) return;
    refuse(fmt::format("{} {} is {}, but its kernels take {}", side, slot,
                       to_string(operand.element), to_string(handled)));
  }

  void check_view(std::string_view side, size_t slot, bool op_allows) const {
    need(capabilities_.strided_views, fmt::format("a view as {} {}", side, slot), "strided_views");
    if (!op_allows) refuse(fmt::format("{} {} is a view, but must be dense", side, slot));
  }

  void need_extended_fusion(std::string_view form) const {
    need(capabilities_.extended_fusion, form, "extended_fusion");
  }

  void need(bool declared, std::string_view form, std::string_view capability) const {
    if (declared) return;
    refuse(fmt::format("{} needs the capability {}, which this backend does not declare", form,
                       capability));
  }

  [[noreturn]] void refuse(std::string_view reason) const {
    throw UnsupportedNode(fmt::format("cannot run {}: {}", op_name(spec_.op), reason));
  }

  const KernelSpec& spec_;
  const Capabilities& capabilities_;
  /// The op's kernels handle these types, by slot.
  std::vector<DataType> input_types_, output_types_;
};

}  // namespace

void require_supported(const KernelSpec& spec, const Capabilities& capabilities) {
  SupportCheck(spec, capabilities).run();
}

}  // namespace trainmark
