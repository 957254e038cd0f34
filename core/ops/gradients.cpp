// This file holds each op's gradient rule, which emits more nodes into the graph.
#include <fmt/format.h>

#include <stdexcept>
#include <utility>

#include "core/passes/autodiff.h"

namespace trainmark {
namespace {

/// Holds the gradient of what went into an op's activation, and that of the op's shift.
struct BeforeActivation {
  ValueId dz;
  ValueId dshift;
};

BeforeActivation activation_backward(Activation activation, Backward& b) {
  const ValueId dy = b.output_grad(kMainOutput);
  const ValueId y = activation ? b.output(kMainOutput) : kAbsent;
  const ValueIds d = b.emit_all(PointwiseGrad{activation}, {dy, y, kAbsent, kAbsent, kAbsent});
  return {activation ? d[PointwiseGrad::kDx] : dy, d[PointwiseGrad::kDshift]};
}

void gradient(const Pointwise& op, Backward& b) {
  const ValueId x = b.input(Pointwise::kX), scale = b.input(Pointwise::kScale),
                shift = b.input(Pointwise::kShift), residual = b.input(Pointwise::kResidual);
  Activation activation = op.activation;
  ValueId dy = b.output_grad(Pointwise::kY);
  if (scale == kAbsent || residual != kAbsent) {
    const auto [dz, dshift] = activation_backward(activation, b);
    b.add(residual, dz);
    if (scale == kAbsent) {
      b.add(x, dz);
      b.add(shift, dshift);
      return;
    }
    activation = {};
    dy = dz;
  }
  const ValueIds d =
      b.emit_all(PointwiseGrad{activation}, {dy, activation ? b.output(Pointwise::kY) : kAbsent,
                                             b.needs(scale) ? x : kAbsent, scale, kAbsent});
  b.add(x, d[PointwiseGrad::kDx]);
  b.add(scale, d[PointwiseGrad::kDscale]);
  b.add(shift, d[PointwiseGrad::kDshift]);
}

void gradient(const Multiply& op, Backward& b) {
  b.add(b.input(Multiply::kA), b.emit(op, {b.output_grad(Multiply::kY), b.input(Multiply::kB)}));
  b.add(b.input(Multiply::kB), b.emit(op, {b.output_grad(Multiply::kY), b.input(Multiply::kA)}));
}

void gradient(const Conv& op, Backward& b) {
  const ValueId x = b.input(Conv::kX), filter = b.input(Conv::kFilter);
  const auto [dz, dbias] = activation_backward(op.activation, b);
  b.add(b.input(Conv::kResidual), dz);
  b.add(x, b.emit(ConvDataGrad{op.conv, b.shape(x)}, {dz, filter, kAbsent, kAbsent}));
  // This comes last, so that the update that follows finds it in cache.
  b.add(filter, b.emit(ConvFilterGrad{op.conv}, {dz, x}));
  b.add(b.input(Conv::kBias), dbias);
}

void gradient(const NormCoefficients& op, Backward& b) {
  const ValueId da = b.output_grad(NormCoefficients::kA), db = b.output_grad(NormCoefficients::kB);
  b.add(b.input(NormCoefficients::kScale),
        b.emit(NormCoefficientsGrad{op.epsilon},
               {da, db, b.input(NormCoefficients::kMean), b.input(NormCoefficients::kVariance)}));
  b.add(b.input(NormCoefficients::kOffset), db);
}

void gradient(const ScaleFilter&, Backward& b) {
  const ValueIds d =
      b.emit_all(ScaleFilterGrad{}, {b.output_grad(ScaleFilter::kScaled),
                                     b.input(ScaleFilter::kFilter), b.input(ScaleFilter::kFactor)});
  b.add(b.input(ScaleFilter::kFilter), d[ScaleFilterGrad::kDfilter]);
  b.add(b.input(ScaleFilter::kFactor), d[ScaleFilterGrad::kDfactor]);
}

void gradient(const SpectralNorm&, Backward& b) {
  b.add(b.input(SpectralNorm::kFilter),
        b.emit(SpectralNormGrad{}, {b.output_grad(SpectralNorm::kNormed),
                                    b.output(SpectralNorm::kNormed), b.input(SpectralNorm::kU),
                                    b.output(SpectralNorm::kV), b.output(SpectralNorm::kSigma)}));
}

void gradient(const InstanceNorm& op, Backward& b) {
  const ValueIds d = b.emit_all(
      InstanceNormGrad{op.activation},
      {b.output_grad(InstanceNorm::kY), b.input(InstanceNorm::kX), b.output(InstanceNorm::kStats),
       b.input(InstanceNorm::kScale), b.input(InstanceNorm::kOffset)});
  b.add(b.input(InstanceNorm::kX), d[InstanceNormGrad::kDx]);
  b.add(b.input(InstanceNorm::kScale), d[InstanceNormGrad::kDscale]);
  b.add(b.input(InstanceNorm::kOffset), d[InstanceNormGrad::kDoffset]);
}

void gradient(const BatchNorm& op, Backward& b) {
  Activation activation = op.activation;
  ValueId dy = b.output_grad(BatchNorm::kY);
  if (const ValueId residual = b.input(BatchNorm::kResidual); residual != kAbsent) {
    dy = activation_backward(std::exchange(activation, {}), b).dz;
    b.add(residual, dy);
  }
  const ValueIds d = b.emit_all(BatchNormGrad{activation},
                                {dy, b.input(BatchNorm::kX), b.output(BatchNorm::kStats),
                                 b.input(BatchNorm::kScale), b.input(BatchNorm::kOffset)});
  b.add(b.input(BatchNorm::kX), d[BatchNormGrad::kDx]);
  b.add(b.input(BatchNorm::kScale), d[BatchNormGrad::kDscale]);
  b.add(b.input(BatchNorm::kOffset), d[BatchNormGrad::kDoffset]);
}

void gradient(const LayerNorm& op, Backward& b) {
  const ValueIds d = b.emit_all(LayerNormGrad{op.rms},
                                {b.output_grad(LayerNorm::kY), b.input(LayerNorm::kX),
                                 b.output(LayerNorm::kStats), b.input(LayerNorm::kScale), kAbsent});
  b.add(b.input(LayerNorm::kX), d[LayerNormGrad::kDx]);
  b.add(b.input(LayerNorm::kScale), d[LayerNormGrad::kDscale]);
  b.add(b.input(LayerNorm::kOffset), d[LayerNormGrad::kDoffset]);
}

void gradient(const Gelu& op, Backward& b) {
  b.add(b.input(Gelu::kX), b.emit(GeluGrad{op.form}, {b.output_grad(Gelu::kY), b.input(Gelu::kX)}));
}

void gradient(const SwiGlu&, Backward& b) {
  const ValueId gate = b.input(SwiGlu::kGate), up = b.input(SwiGlu::kUp);
  const ValueIds d = b.emit_all(SwiGluGrad{}, {b.output_grad(SwiGlu::kY), gate, up});
  b.add(gate, d[SwiGluGrad::kDgate]);
  b.add(up, d[SwiGluGrad::kDup]);
}

void gradient(const Rotary& op, Backward& b) {
  b.add(b.input(Rotary::kX),
        b.emit(Rotary{!op.inverse}, {b.output_grad(Rotary::kY), b.input(Rotary::kAngles)}));
}

void gradient(const SelfAttention& op, Backward& b) {
  const ValueId query = b.input(SelfAttention::kQuery), key = b.input(SelfAttention::kKey),
                value = b.input(SelfAttention::kValue);
  const ValueIds d =
      b.emit_all(SelfAttentionGrad{op.heads},
                 {query, key, value, b.output(SelfAttention::kY), b.output(SelfAttention::kStats),
                  b.output_grad(SelfAttention::kY)});
  b.add(query, d[SelfAttentionGrad::kDquery]);
  b.add(key, d[SelfAttentionGrad::kDkey]);
  b.add(value, d[SelfAttentionGrad::kDvalue]);
}

void gradient(const Embedding&, Backward& b) {
  const ValueId table = b.input(Embedding::kTable);
  b.add(table, b.emit(EmbeddingGrad{b.shape(table)},
                      {b.output_grad(Embedding::kY), b.input(Embedding::kTokens), kAbsent}));
}

void gradient(const Softmax&, Backward& b) {
  b.add(b.input(Softmax::kX),
        b.emit(SoftmaxGrad{}, {b.output_grad(Softmax::kY), b.output(Softmax::kY)}));
}

void gradient(const MaxPool& op, Backward& b) {
  const ValueId x = b.input(MaxPool::kX);
  b.add(x, b.emit(MaxPoolGrad{op.window, b.shape(x)},
                  {b.output_grad(MaxPool::kY), b.output(MaxPool::kWinner)}));
}

/// Serves an op whose input's gradient is `adjoint` applied to that of its output.
void linear(Op adjoint, Backward& b) {
  b.add(b.input(kMainInput), b.emit(std::move(adjoint), {b.output_grad(kMainOutput)}));
}

void gradient(const AvgPool& op, Backward& b) {
  linear(AvgPoolGrad{op.window, b.shape(b.input(AvgPool::kX))}, b);
}

void gradient(const Resize& op, Backward& b) {
  linear(ResizeGrad{op.sampling, b.shape(b.input(Resize::kX))}, b);
}

void gradient(const DepthToSpace& op, Backward& b) { linear(SpaceToDepth{op.block}, b); }

void gradient(const Slice& op, Backward& b) {
  linear(ZeroPad{op.axis, op.begin, b.shape(b.input(Slice::kX))[op.axis]}, b);
}

void gradient(const ZeroPad& op, Backward& b) {
  linear(Slice{op.axis, op.begin, b.shape(b.input(ZeroPad::kX))[op.axis]}, b);
}

void gradient(const Reshape&, Backward& b) { linear(Reshape{b.shape(b.input(Reshape::kX))}, b); }

void gradient(const Concat& op, Backward& b) {
  int64_t begin = 0;
  for (const ValueId part : b.inputs()) {
    const int64_t length = b.shape(part)[op.axis];
    b.add(part, b.emit(Slice{op.axis, begin, length}, {b.output_grad(Concat::kY)}));
    begin += length;
  }
}

void gradient(const Lstm& op, Backward& b) {
  if (b.output_grad(Lstm::kC) != kAbsent)
    throw std::logic_error("an LSTM's cell state has no gradient");
  const ValueIds d = b.emit_all(LstmGrad{op.reverse},
                                {b.output_grad(Lstm::kH), b.output(Lstm::kH), b.output(Lstm::kC),
                                 b.output(Lstm::kGates), b.input(Lstm::kRecurrent)});
  b.add(b.input(Lstm::kProjected), d[LstmGrad::kDprojected]);
  b.add(b.input(Lstm::kRecurrent), d[LstmGrad::kDrecurrent]);
}

void gradient(const DiagonalLstm& op, Backward& b) {
  const ValueIds d = b.emit_all(
      DiagonalLstmGrad{op.reverse},
      {b.output_grad(DiagonalLstm::kY), b.input(DiagonalLstm::kX), b.output(DiagonalLstm::kSaved),
       b.input(DiagonalLstm::kInputWeight), b.input(DiagonalLstm::kRecurrentWeight)});
  b.add(b.input(DiagonalLstm::kX), d[DiagonalLstmGrad::kDx]);
  b.add(b.input(DiagonalLstm::kInputWeight), d[DiagonalLstmGrad::kDinputWeight]);
  b.add(b.input(DiagonalLstm::kInputBias), d[DiagonalLstmGrad::kDbias]);
  b.add(b.input(DiagonalLstm::kRecurrentWeight), d[DiagonalLstmGrad::kDrecurrentWeight]);
  b.add(b.input(DiagonalLstm::kRecurrentBias), d[DiagonalLstmGrad::kDbias]);
}

template <OneOf<PointwiseGrad, ConvDataGrad, ConvFilterGrad, NormCoefficientsGrad, ScaleFilterGrad,
                SpectralNormGrad, InstanceNormGrad, SoftmaxGrad, MaxPoolGrad, AvgPoolGrad,
                ResizeGrad, SpaceToDepth, LstmGrad, LstmCell, DenseLstmCell, DiagonalLstmGrad,
                EmbeddingGrad, Attention, Cast, BatchNormGrad, LayerNormGrad, GeluGrad, SwiGluGrad,
                SelfAttentionGrad, LabelCrossEntropy, ArgMax, SquaredError, CrossEntropy, AllReduce,
                AdamRate, Adam, DenseAdam, ScaledAdam, SpectralAdam>
              Known>
void gradient(const Known&, Backward&) {
  throw std::logic_error(fmt::format("{} has no gradient, so it cannot be trained", Known::kName));
}

}  // namespace

void emit_gradient(const Op& op, Backward& backward) {
  std::visit([&](const auto& known) { gradient(known, backward); }, op);
}

}  // namespace trainmark
