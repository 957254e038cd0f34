#include <algorithm>
#include <cmath>

#include "tests/support/reference/ops.h"

namespace trainmark::reference {
namespace {

void adam_step(double rate, const Array& g, Array& w, Array& m, Array& v) {
  for (int64_t i = 0; i < w.size(); ++i) {
    m[i] = kAdamBeta1 * m[i] + (1 - kAdamBeta1) * g[i];
    v[i] = kAdamBeta2 * v[i] + (1 - kAdamBeta2) * g[i] * g[i];
    w[i] -= rate * m[i] / (std::sqrt(v[i]) + kAdamEpsilon);
  }
}

/// Applies the gradient to the operands of an op that has Adam fused into it.
template <class Fused>
void adam_on(const Fused&, const Array& gradient, Arrays& in) {
  adam_step(in[Fused::kRate][0], gradient, in[Fused::kWeight], in[Fused::kFirstMoment],
            in[Fused::kSecondMoment]);
}

}  // namespace

void add_extra_input(const Arrays& in, size_t slot, Arrays& out) {
  Array& sum = out[kMainOutput];
  for (int64_t i = 0; slot < in.size() && i < sum.size(); ++i) sum[i] += in[slot].at_or(i, 0);
}

double sigmoid(double x) { return 1 / (1 + std::exp(-x)); }

double activate(Activation activation, double x) {
  switch (activation.kind) {
    case Activation::kRelu:
      return std::max(x, 0.0);
    case Activation::kRelu6:
      return std::clamp(x, 0.0, 6.0);
    case Activation::kLeakyRelu:
      return x > 0 ? x : activation.slope * x;
    case Activation::kTanh:
      return std::tanh(x);
    case Activation::kSigmoid:
      return sigmoid(x);
    case Activation::kNone:
      break;
  }
  return x;
}

double derivative(Activation activation, double y) {
  switch (activation.kind) {
    case Activation::kRelu:
      return y > 0 ? 1 : 0;
    case Activation::kRelu6:
      return y > 0 && y < 6 ? 1 : 0;
    case Activation::kLeakyRelu:
      return y > 0 ? 1 : activation.slope;
    case Activation::kTanh:
      return 1 - y * y;
    case Activation::kSigmoid:
      return y * (1 - y);
    case Activation::kNone:
      break;
  }
  return 1;
}

void compute(const Pointwise& op, const Arrays& in, Arrays& out) {
  const Array &x = in[Pointwise::kX], &scale = in[Pointwise::kScale],
              &shift = in[Pointwise::kShift], &residual = in[Pointwise::kResidual];
  for (int64_t i = 0; i < x.size(); ++i) {
    const int64_t c = i % x.shape.back();
    out[Pointwise::kY][i] = activate(
        op.activation, x[i] * scale.at_or(c, 1) + shift.at_or(c, 0) + residual.at_or(i, 0));
  }
}

void compute(const PointwiseGrad& op, const Arrays& in, Arrays& out) {
  const Array &dy = in[PointwiseGrad::kDy], &y = in[PointwiseGrad::kY], &x = in[PointwiseGrad::kX],
              &scale = in[PointwiseGrad::kScale], &accumulate = in[PointwiseGrad::kAccumulate];
  for (int64_t i = 0; i < dy.size(); ++i) {
    const int64_t c = i % dy.shape.back();
    const double result =
        op.recomputes_y
            ? activate(op.activation,
                       x[i] * scale.at_or(c, 1) + in[PointwiseGrad::kShiftInPlaceOfY].at_or(c, 0))
            : y.at_or(i, 0);
    const double dz = dy[i] * derivative(op.activation, result);
    out[PointwiseGrad::kDx][i] = dz * scale.at_or(c, 1) + accumulate.at_or(i, 0);
    out[PointwiseGrad::kDscale][c] += dz * x.at_or(i, 0);
    out[PointwiseGrad::kDshift][c] += dz;
    if (op.sums_dx) out[PointwiseGrad::kDxSum][c] += out[PointwiseGrad::kDx][i];
  }
}

void compute(const Multiply&, const Arrays& in, Arrays& out) {
  for (int64_t i = 0; i < in[Multiply::kA].size(); ++i)
    out[Multiply::kY][i] = in[Multiply::kA][i] * in[Multiply::kB][i];
}

void compute(const SquaredError&, const Arrays& in, Arrays& out) {
  for (int64_t i = 0; i < in[SquaredError::kY].size(); ++i) {
    const double error = in[SquaredError::kY][i] - in[SquaredError::kTarget][i];
    out[SquaredError::kLoss][0] += error * error;
    out[SquaredError::kDy][i] = 2 * error;
  }
}

// The reference is a single rank.
void compute(const AllReduce&, Arrays&, Arrays&) {}

void compute(const AdamRate& op, Arrays& in, Arrays& out) {
  const double t = ++in[AdamRate::kStep][0];
  out[AdamRate::kRate][0] =
      op.learning_rate * std::sqrt(1 - std::pow(kAdamBeta2, t)) / (1 - std::pow(kAdamBeta1, t));
}

void compute(const Adam& op, Arrays& in, Arrays&) {
  const double rate = in[Adam::kRate][0];
  for (size_t t = 0; t < Adam::tensor_count(in.size()); ++t) {
    Array gradient = in[Adam::slot(t, Adam::kGradient)];
    for (double& element : gradient.data) element /= op.loss_scale;
    adam_step(rate, gradient, in[Adam::slot(t, Adam::kWeight)],
              in[Adam::slot(t, Adam::kFirstMoment)], in[Adam::slot(t, Adam::kSecondMoment)]);
  }
}

void compute(const DenseAdam& op, Arrays& in, Arrays&) {
  const Array &dy = in[DenseAdam::kDy], &x = in[DenseAdam::kX];
  Array g = zeros(in[DenseAdam::kWeight].shape);
  const int64_t rows = g.shape[0], length = g.size() / rows;
  for (int64_t n = 0; n < dy.size() / rows; ++n) {
    for (int64_t i = 0; i < g.size(); ++i) {
      g[i] += dy[n * rows + i / length] * x[n * length + i % length];
    }
  }
  adam_on(op, g, in);
}

void compute(const ScaledAdam& op, Arrays& in, Arrays& out) {
  const Array& weight = in[ScaledAdam::kWeight];
  Arrays gradients{zeros(weight.shape), out[ScaledAdam::kDfactor]};
  compute(ScaleFilterGrad{}, {in[ScaledAdam::kDscaled], weight, in[ScaledAdam::kFactor]},
          gradients);
  out[ScaledAdam::kDfactor] = gradients[ScaleFilterGrad::kDfactor];
  adam_on(op, gradients[ScaleFilterGrad::kDfilter], in);
}

void compute(const SpectralAdam& op, Arrays& in, Arrays&) {
  Arrays gradients{zeros(in[SpectralAdam::kWeight].shape)};
  compute(SpectralNormGrad{}, Arrays(in.begin() + SpectralAdam::kDnormed, in.end()), gradients);
  adam_on(op, gradients[SpectralNormGrad::kDfilter], in);
}

// The rounding happens when the result is stored.
void compute(const Cast&, const Arrays& in, Arrays& out) { out[Cast::kY] = in[Cast::kX]; }

}  // namespace trainmark::reference
