// This file holds each op's rule, which checks its inputs' shapes and gives its Signature.
#include "core/ops/op_rules.h"

#include <fmt/format.h>

namespace trainmark {
namespace {

using In = const TensorTypes&;

/// Throws ShapeError unless the operand is absent or has the wanted shape.
void require_shape(std::string_view what, const TensorType& operand, const Shape& wanted) {
  if (operand.present() && operand.shape != wanted) {
    throw ShapeError(
        fmt::format("{} is {}, but must be {}", what, to_string(operand.shape), to_string(wanted)));
  }
}

const Shape& require_rank(const TensorType& operand, size_t rank) {
  if (operand.shape.size() != rank) {
    throw ShapeError(
        fmt::format("its input of {} must have {} dimensions", to_string(operand.shape), rank));
  }
  return operand.shape;
}

TensorType per_channel(const TensorType& x) { return {{x.shape.back()}}; }

TensorType with_length(TensorType x, size_t axis, int64_t length) {
  x.shape.at(axis) = length;
  return x;
}

/// Returns a shape of the same rank as `x`.
Shape output_shape(const WindowGeometry& g, const Shape& x) {
  Shape y{g.batch, g.out_rows, g.out_cols};
  y.resize(x.size() - 1);
  y.push_back(g.out_channels);
  return y;
}

Shape filter_shape(const Convolution& conv, const WindowGeometry& g) {
  return {conv.depthwise ? 1 : g.out_channels, g.window.rows.size, g.window.cols.size,
          g.in_channels};
}

int64_t multiply_adds(const Convolution& conv, const WindowGeometry& g) {
  return g.out_pixels() * element_count(filter_shape(conv, g));
}

Shape pooled(const Window& window, const TensorType& x) {
  return output_shape(window_geometry(window, require_rank(x, 4), x.shape.back()), x.shape);
}

/// The input's product is over the pixels, and the recurrent one over the skewed image.
int64_t diagonal_multiply_adds(const Shape& x, const TensorType& input_weight,
                               const TensorType& recurrent_weight) {
  return x[0] * x[1] *
         (x[2] * input_weight.elements() + (x[1] + x[2] - 1) * recurrent_weight.elements());
}

Signature rule(const Pointwise&, In in) {
  require_shape("the scale", in[Pointwise::kScale], per_channel(in[Pointwise::kX]).shape);
  require_shape("the shift", in[Pointwise::kShift], per_channel(in[Pointwise::kX]).shape);
  require_shape("the second term of a sum", in[Pointwise::kResidual], in[Pointwise::kX].shape);
  return {.outputs = {in[Pointwise::kX]}, .may_overwrite = {Pointwise::kX, Pointwise::kResidual}};
}

/// Returns the outputs of a gradient that writes dx, followed by sums over each channel.
template <class Gradient>
TensorTypes with_sums(const Gradient& op, const TensorType& dx) {
  TensorTypes outputs(op.sums_dx ? Gradient::kDxSum + 1 : Gradient::kDxSum, per_channel(dx));
  outputs[Gradient::kDx] = dx;
  return outputs;
}

Signature rule(const PointwiseGrad& op, In in) {
  return {.outputs = with_sums(op, in[PointwiseGrad::kDy]),
          .first_optional = PointwiseGrad::kDx,
          .may_overwrite = {PointwiseGrad::kDy, PointwiseGrad::kAccumulate}};
}

Signature rule(const Multiply&, In in) {
  require_shape("the second factor", in[Multiply::kB], in[Multiply::kA].shape);
  return {.outputs = {in[Multiply::kA]}, .may_overwrite = {Multiply::kA, Multiply::kB}};
}

Signature rule(const Cast& op, In in) { return {.outputs = {{in[Cast::kX].shape, op.to}}}; }

Signature rule(const Conv& op, In in) {
  const WindowGeometry g = geometry(op, in);
  const Shape y = output_shape(g, in[Conv::kX].shape);
  require_shape("the filter", in[Conv::kFilter], filter_shape(op.conv, g));
  require_shape("the bias", in[Conv::kBias], {g.out_channels});
  require_shape("the residual", in[Conv::kResidual], y);
  return {.outputs = {{y}}, .multiply_adds = multiply_adds(op.conv, g)};
}

Signature rule(const ConvDataGrad& op, In in) {
  const int64_t products = multiply_adds(op.conv, geometry(op, in));
  if (!op.extended) return {.outputs = {{op.x_shape}}, .multiply_adds = products};
  const bool filter_too = op.conv.depthwise && in[ConvDataGrad::kX].present();
  const TensorType sum{{op.x_shape.back()}};
  TensorTypes outputs{{op.x_shape}, sum, filter_too ? in[ConvDataGrad::kFilter] : TensorType{}};
  if (op.own_activation) outputs.push_back(sum);
  return {.outputs = outputs,
          .first_optional = ConvDataGrad::kDxSum,
          .may_overwrite = {ConvDataGrad::kAccumulate},
          .multiply_adds = filter_too ? 2 * products : products};
}

Signature rule(const ConvFilterGrad& op, In in) {
  const WindowGeometry g = geometry(op, in);
  return {.outputs = {{filter_shape(op.conv, g)}, per_channel(in[ConvFilterGrad::kDy])},
          .first_optional = ConvFilterGrad::kDbias,
          .multiply_adds = multiply_adds(op.conv, g)};
}

Signature rule(const NormCoefficients&, In in) {
  return {.outputs = {in[NormCoefficients::kMean], in[NormCoefficients::kMean]}};
}

Signature rule(const NormCoefficientsGrad&, In in) {
  return {.outputs = {in[NormCoefficientsGrad::kDa]}};
}

Signature rule(const ScaleFilter&, In in) {
  require_shape("the factor", in[ScaleFilter::kFactor], {in[ScaleFilter::kFilter].shape[0]});
  return {.outputs = {in[ScaleFilter::kFilter]}};
}

Signature rule(const ScaleFilterGrad&, In in) {
  return {.outputs = {in[ScaleFilterGrad::kFilter], in[ScaleFilterGrad::kFactor]},
          .first_optional = ScaleFilterGrad::kDfactor,
          .may_overwrite = {ScaleFilterGrad::kDscaled}};
}

Signature rule(const SpectralNorm&, In in) {
  const TensorType& filter = in[SpectralNorm::kFilter];
  const int64_t rows = filter.shape[0];
  require_shape("the singular vector", in[SpectralNorm::kU], {rows});
  return {.outputs = {filter, {{filter.elements() / rows}}, {{1}}}, .updates = {SpectralNorm::kU}};
}

Signature rule(const SpectralNormGrad&, In in) {
  return {.outputs = {in[SpectralNormGrad::kDnormed]},
          .may_overwrite = {SpectralNormGrad::kDnormed}};
}

Signature rule(const InstanceNorm&, In in) {
  const Shape& x = require_rank(in[InstanceNorm::kX], 4);
  return {.outputs = {in[InstanceNorm::kX], {{x[0], 2, x[3]}}}};
}

Signature rule(const InstanceNormGrad& op, In in) {
  return {.outputs = with_sums(op, in[InstanceNormGrad::kDy]),
          .first_optional = InstanceNormGrad::kDscale,
          .may_overwrite = {InstanceNormGrad::kDy}};
}

Signature rule(const BatchNorm&, In in) {
  const TensorType& x = in[BatchNorm::kX];
  require_shape("the residual", in[BatchNorm::kResidual], x.shape);
  if (x.elements() == x.shape.back()) {
    throw ShapeError("it would leave one value for each channel, which has no variance");
  }
  return {.outputs = {x, {{2, x.shape.back()}}},
          .updates = {BatchNorm::kRunningMean, BatchNorm::kRunningVariance}};
}

Signature rule(const BatchNormGrad&, In in) {
  const TensorType& dy = in[BatchNormGrad::kDy];
  return {.outputs = {dy, per_channel(dy), per_channel(dy)}, .may_overwrite = {BatchNormGrad::kDy}};
}

Signature rule(const LayerNorm&, In in) {
  const TensorType& x = in[LayerNorm::kX];
  require_shape("the scale", in[LayerNorm::kScale], per_channel(x).shape);
  return {.outputs = {x, {{x.elements() / x.shape.back(), 2}}}};
}

Signature rule(const LayerNormGrad&, In in) {
  const TensorType& dy = in[LayerNormGrad::kDy];
  return {.outputs = {dy, per_channel(dy), per_channel(dy)},
          .first_optional = LayerNormGrad::kDoffset,
          .may_overwrite = {LayerNormGrad::kDy, LayerNormGrad::kAccumulate}};
}

Signature rule(const Gelu&, In in) { return {.outputs = {in[Gelu::kX]}}; }

Signature rule(const GeluGrad&, In in) {
  return {.outputs = {in[GeluGrad::kDy]}, .may_overwrite = {GeluGrad::kDy}};
}

Signature rule(const SwiGlu&, In in) {
  require_shape("the second factor", in[SwiGlu::kUp], in[SwiGlu::kGate].shape);
  return {.outputs = {in[SwiGlu::kGate]}};
}

Signature rule(const SwiGluGrad&, In in) {
  return {.outputs = {in[SwiGluGrad::kGate], in[SwiGluGrad::kUp]},
          .may_overwrite = {SwiGluGrad::kDy}};
}

Signature rule(const Rotary&, In in) {
  const Shape& x = require_rank(in[Rotary::kX], 3);
  if (x[2] % kHeadWidth != 0) {
    throw ShapeError(fmt::format("{} channels do not fill heads of {}", x[2], kHeadWidth));
  }
  require_shape("the table of angles", in[Rotary::kAngles], {x[1], kHeadWidth});
  return {.outputs = {in[Rotary::kX]}, .may_overwrite = {Rotary::kX}};
}

/// A causal mask halves the count.
int64_t multiply_adds_of_one_product(const AttentionGeometry& g) {
  return element_count({g.batch, g.steps, g.width()}) * g.steps / (g.heads.causal ? 2 : 1);
}

Signature rule(const SelfAttention& op, In in) {
  const AttentionGeometry g = geometry(op.heads, in);
  if (op.heads.queries % op.heads.key_values != 0) {
    throw ShapeError("each key-value head must serve the same number of query heads");
  }
  const Shape shared{g.batch, g.steps, op.heads.key_values * kHeadWidth};
  const int64_t joined = in[SelfAttention::kKey].present() ? 0 : 2 * shared[2];
  require_shape("the query", in[SelfAttention::kQuery], {g.batch, g.steps, g.width() + joined});
  require_shape("the key", in[SelfAttention::kKey], shared);
  require_shape("the value", in[SelfAttention::kValue], shared);
  return {.outputs = {{{g.batch, g.steps, g.width()}}, {{g.batch, op.heads.queries, g.steps}}},
          .multiply_adds = 2 * multiply_adds_of_one_product(g)};
}

// The scores are computed again, which does not count.
Signature rule(const SelfAttentionGrad& op, In in) {
  return {.outputs = {in[SelfAttentionGrad::kQuery], in[SelfAttentionGrad::kKey],
                      in[SelfAttentionGrad::kValue]},
          .multiply_adds = 4 * multiply_adds_of_one_product(geometry(op.heads, in))};
}

Signature rule(const Softmax&, In in) { return {.outputs = {in[Softmax::kX]}}; }

Signature rule(const SoftmaxGrad&, In in) { return {.outputs = {in[SoftmaxGrad::kDy]}}; }

Signature rule(const MaxPool& op, In in) {
  if (op.window.taps() > 256) throw ShapeError("a max pool can have at most 256 taps");
  const Shape y = pooled(op.window, in[MaxPool::kX]);
  return {.outputs = {{y}, {y, DataType::kUint8}}, .first_optional = MaxPool::kWinner};
}

Signature rule(const MaxPoolGrad& op, In) { return {.outputs = {{op.x_shape}}}; }

Signature rule(const AvgPool& op, In in) {
  return {.outputs = {{pooled(op.window, in[AvgPool::kX])}}};
}

Signature rule(const AvgPoolGrad& op, In) { return {.outputs = {{op.x_shape}}}; }

Signature rule(const Resize& op, In in) {
  const Shape& x = require_rank(in[Resize::kX], 4);
  if (op.rows < 1 || op.cols < 1) throw ShapeError("it would leave no pixels");
  return {.outputs = {{{x[0], op.rows, op.cols, x[3]}}}};
}

Signature rule(const ResizeGrad& op, In) { return {.outputs = {{op.x_shape}}}; }

Signature rule(const DepthToSpace& op, In in) {
  const Shape& x = require_rank(in[DepthToSpace::kX], 4);
  const int64_t b = op.block;
  if (x[3] % (b * b) != 0) {
    throw ShapeError(fmt::format("{} channels do not fill blocks of {}x{}", x[3], b, b));
  }
  return {.outputs = {{{x[0], x[1] * b, x[2] * b, x[3] / (b * b)}}}};
}

Signature rule(const SpaceToDepth& op, In in) {
  const Shape& x = require_rank(in[SpaceToDepth::kX], 4);
  const int64_t b = op.block;
  return {.outputs = {{{x[0], x[1] / b, x[2] / b, x[3] * b * b}}}};
}

Signature rule(const Concat& op, In in) {
  int64_t length = 0;
  for (const TensorType& part : in) {
    length += part.shape.at(op.axis);
    require_shape("a part to join", part,
                  with_length(in[Concat::kFirstPart], op.axis, part.shape[op.axis]).shape);
  }
  return {.outputs = {with_length(in[Concat::kFirstPart], op.axis, length)}};
}

Signature rule(const Slice& op, In in) {
  return {.outputs = {with_length(in[Slice::kX], op.axis, op.length)}};
}

Signature rule(const ZeroPad& op, In in) {
  return {.outputs = {with_length(in[ZeroPad::kX], op.axis, op.length)}};
}

Signature rule(const Reshape& op, In in) {
  if (element_count(op.shape) != in[Reshape::kX].elements()) {
    throw ShapeError(fmt::format("{} cannot be read as {}", to_string(in[Reshape::kX].shape),
                                 to_string(op.shape)));
  }
  return {.outputs = {{op.shape, in[Reshape::kX].element}}, .may_overwrite = {Reshape::kX}};
}

Signature rule(const Lstm&, In in) {
  const Shape& gates = require_rank(in[Lstm::kProjected], 3);
  const TensorType h = with_length(in[Lstm::kProjected], 2, gates[2] / 4);
  require_shape("the recurrent weight", in[Lstm::kRecurrent], {gates[2], gates[2] / 4});
  return {.outputs = {h, h, in[Lstm::kProjected]},
          .first_optional = Lstm::kGates,
          .multiply_adds = gates[0] * gates[1] * in[Lstm::kRecurrent].elements()};
}

Signature rule(const LstmGrad&, In in) {
  return {.outputs = {in[LstmGrad::kGates], in[LstmGrad::kRecurrent]},
          .multiply_adds =
              2 * product(in[LstmGrad::kDh].shape, 0, 2) * in[LstmGrad::kRecurrent].elements()};
}

Signature rule(const LstmCell&, In in) { return {.outputs = {in[LstmCell::kC], in[LstmCell::kC]}}; }

Signature rule(const DenseLstmCell&, In in) {
  const TensorType& c = in[DenseLstmCell::kC];
  return {.outputs = {c, c, c},
          .first_optional = DenseLstmCell::kSum,
          .multiply_adds = c.shape[0] * in[DenseLstmCell::kWeight].elements()};
}

Signature rule(const DiagonalLstm&, In in) {
  const Shape& x = require_rank(in[DiagonalLstm::kX], 4);
  const int64_t units = in[DiagonalLstm::kInputBias].elements() / 4;
  return {.outputs = {with_length(in[DiagonalLstm::kX], 3, units),
                      {{x[0], x[1] + x[2] - 1, x[1], 6 * units}}},
          .first_optional = DiagonalLstm::kSaved,
          .multiply_adds = diagonal_multiply_adds(x, in[DiagonalLstm::kInputWeight],
                                                  in[DiagonalLstm::kRecurrentWeight])};
}

Signature rule(const DiagonalLstmGrad&, In in) {
  const TensorType& x = in[DiagonalLstmGrad::kX];
  const TensorType& input_weight = in[DiagonalLstmGrad::kInputWeight];
  const TensorType& recurrent_weight = in[DiagonalLstmGrad::kRecurrentWeight];
  return {.outputs = {x, input_weight, per_channel(input_weight), recurrent_weight},
          .multiply_adds = 2 * diagonal_multiply_adds(x.shape, input_weight, recurrent_weight)};
}

Signature rule(const Embedding&, In in) {
  Shape y = in[Embedding::kTokens].shape;
  y.push_back(in[Embedding::kTable].shape.back());
  return {.outputs = {{y}}};
}

Signature rule(const EmbeddingGrad& op, In) {
  return {.outputs = {{op.table_shape}}, .may_overwrite = {EmbeddingGrad::kAccumulate}};
}

Signature rule(const Attention&, In in) {
  return {.outputs = {in[Attention::kQuery]},
          .multiply_adds = in[Attention::kKeys].elements() + in[Attention::kMemory].elements()};
}

Signature rule(const ArgMax&, In in) {
  return {.outputs = {{{require_rank(in[ArgMax::kX], 2)[0], 1}, DataType::kInt32}}};
}

Signature loss_rule(const TensorType& prediction, const TensorType& target) {
  require_shape("the target", target, prediction.shape);
  return {.outputs = {{{1}, DataType::kFloat64}, prediction}};
}

Signature rule(const SquaredError&, In in) {
  return loss_rule(in[SquaredError::kY], in[SquaredError::kTarget]);
}

Signature rule(const CrossEntropy&, In in) {
  require_rank(in[CrossEntropy::kLogits], 2);
  return loss_rule(in[CrossEntropy::kLogits], in[CrossEntropy::kTarget]);
}

Signature rule(const LabelCrossEntropy& op, In in) {
  const TensorType& logits = in[LabelCrossEntropy::kLogits];
  require_shape("the labels", in[LabelCrossEntropy::kLabels],
                {logits.shape.begin(), logits.shape.end() - 1});
  if (op.classes < 1 || op.classes > logits.shape.back()) {
    throw ShapeError(
        fmt::format("{} logits cannot score {} classes", logits.shape.back(), op.classes));
  }
  return {.outputs = {logits, {{1}, DataType::kFloat64}},
          .may_overwrite = {LabelCrossEntropy::kLogits}};
}

Signature rule(const AllReduce&, In in) {
  Signature result;
  for (size_t slot = 0; slot < in.size(); ++slot) result.updates.push_back(slot);
  return result;
}

Signature rule(const AdamRate&, In) { return {.outputs = {{{1}}}, .updates = {AdamRate::kStep}}; }

Signature rule(const Adam&, In in) {
  Signature result;
  for (size_t tensor = 0; tensor < Adam::tensor_count(in.size()); ++tensor) {
    for (const Adam::Role role : {Adam::kWeight, Adam::kFirstMoment, Adam::kSecondMoment}) {
      result.updates.push_back(Adam::slot(tensor, role));
    }
  }
  return result;
}

Signature rule(const DenseAdam&, In in) {
  const int64_t samples = in[DenseAdam::kDy].elements() / in[DenseAdam::kDy].shape.back();
  return {.updates = {DenseAdam::kWeight, DenseAdam::kFirstMoment, DenseAdam::kSecondMoment},
          .multiply_adds = samples * in[DenseAdam::kWeight].elements()};
}

Signature rule(const ScaledAdam&, In in) {
  return {.outputs = {in[ScaledAdam::kFactor]},
          .first_optional = ScaledAdam::kDfactor,
          .updates = {ScaledAdam::kWeight, ScaledAdam::kFirstMoment, ScaledAdam::kSecondMoment}};
}

Signature rule(const SpectralAdam&, In) {
  return {
      .updates = {SpectralAdam::kWeight, SpectralAdam::kFirstMoment, SpectralAdam::kSecondMoment}};
}

}  // namespace

Signature signature(const Op& op, const TensorTypes& inputs) {
  return std::visit([&](const auto& known) { return rule(known, inputs); }, op);
}

std::string_view op_name(const Op& op) {
  return std::visit([]<class Known>(const Known&) { return Known::kName; }, op);
}

bool is_update(const Op& op) { return is_one_of<Adam, DenseAdam, ScaledAdam, SpectralAdam>(op); }

WindowGeometry geometry(const Conv& op, const TensorTypes& inputs) {
  const Shape& x = inputs[Conv::kX].shape;
  return window_geometry(op.conv.window, x,
                         op.conv.depthwise ? x.back() : inputs[Conv::kFilter].shape[0]);
}

WindowGeometry geometry(const ConvDataGrad& op, const TensorTypes& inputs) {
  return window_geometry(op.conv.window, op.x_shape, inputs[ConvDataGrad::kDy].shape.back());
}

WindowGeometry geometry(const ConvFilterGrad& op, const TensorTypes& inputs) {
  return window_geometry(op.conv.window, inputs[ConvFilterGrad::kX].shape,
                         inputs[ConvFilterGrad::kDy].shape.back());
}

AttentionGeometry geometry(const AttentionHeads& heads, const TensorTypes& inputs) {
  using enum SelfAttention::Input;
  static_assert(
      size_t{kKey} == SelfAttentionGrad::kKey && size_t{kKey} == SelfAttentionGrad::kDkey &&
      size_t{kValue} == SelfAttentionGrad::kValue && size_t{kValue} == SelfAttentionGrad::kDvalue);
  const Shape& x = require_rank(inputs[kQuery], 3);
  const int64_t own = heads.queries * kHeadWidth, shared = heads.key_values * kHeadWidth;
  if (inputs[kKey].present()) {
    return {heads, x[0], x[1], {kQuery, 0, own}, {kKey, 0, shared}, {kValue, 0, shared}};
  }
  return {heads, x[0], x[1], {kQuery, 0, x[2]}, {kQuery, own, x[2]}, {kQuery, own + shared, x[2]}};
}

}  // namespace trainmark
