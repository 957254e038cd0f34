#pragma once

// An epilogue is the element-wise work that a kernel does to its result before storing it:
//
//   forward    y = activation(z * scale + bias + residual)
//   backward   dx = (z + residual) * activation'(activated)
//
// scale and bias are [C], and the rest are [pixels, C]. The plain versions of the activations are
// reference::activate and reference::derivative, in tests/support/reference/elementwise.cpp.

#include "kernels/cpu/simd/vector.h"

HWY_BEFORE_NAMESPACE();
namespace trainmark::cpu::TRAINMARK_ISA {

// These two run in inner loops. So they test the cheap kinds one by one, commonest first, which
// avoids a jump table. The switch that follows lists every kind, so that a new one does not
// compile.

/// A NaN stays a NaN.
HWY_INLINE Vec activate(Activation activation, Vec z) {
  if (activation.kind == Activation::kRelu) return at_least(zero(), z);
  if (activation.kind == Activation::kNone) return z;
  if (activation.kind == Activation::kRelu6) return at_most(splat(6), at_least(zero(), z));
  if (activation.kind == Activation::kLeakyRelu) {
    return hn::IfThenElse(z > zero(), z, z * splat(activation.slope));
  }
  switch (activation.kind) {
    case Activation::kTanh:
      return tanh(z);
    case Activation::kSigmoid:
      return sigmoid(z);
    case Activation::kNone:
    case Activation::kRelu:
    case Activation::kRelu6:
    case Activation::kLeakyRelu:
      break;
  }
  HWY_UNREACHABLE;
}

/// Returns dy times the derivative at the place where the activation gave y.
HWY_INLINE Vec activation_backward(Activation activation, Vec dy, Vec y) {
  if (activation.kind == Activation::kRelu) return hn::IfThenElseZero(y > zero(), dy);
  if (activation.kind == Activation::kRelu6) {
    return hn::IfThenElseZero(hn::And(y > zero(), y < splat(6)), dy);
  }
  if (activation.kind == Activation::kLeakyRelu) {
    return hn::IfThenElse(y > zero(), dy, dy * splat(activation.slope));
  }
  switch (activation.kind) {
    case Activation::kTanh:
      return dy * hn::NegMulAdd(y, y, splat(1));
    case Activation::kSigmoid:
      return dy * hn::NegMulAdd(y, y, y);
    case Activation::kNone:
      return dy;
    case Activation::kRelu:
    case Activation::kRelu6:
    case Activation::kLeakyRelu:
      break;
  }
  HWY_UNREACHABLE;
}

/// Says what happens to a result on its way to memory. Any pointer may be null.
struct Epilogue {
  const float* scale = nullptr;     // [C]
  const float* bias = nullptr;      // [C]
  const float* residual = nullptr;  // [pixels, C]
  Activation activation;
  /// If this [pixels, C] tensor is set, the activation's derivative at it replaces the activation.
  const float* activated = nullptr;

  bool empty() const {
    return scale == nullptr && bias == nullptr && residual == nullptr && !activation;
  }

  /// Returns the result `y` and the tensors that are read beside it, each once. Some may be null.
  std::array<const float*, 3> tensors(const float* y) const {
    return {y, residual != y ? residual : nullptr, activated};
  }

  /// Finishes `Count` vectors at once, so that they share the cost of the branches. The steps lead
  /// from one vector's offset and channel to those of the next.
  template <int Count>
  HWY_INLINE void apply(Vec (&v)[Count], int64_t offset, int64_t step, int64_t channel,
                        int64_t channel_step) const {
    const auto each = [&](const auto& change) {
      HWY_UNROLL(6)
      for (int i = 0; i < Count; ++i)
        v[i] = change(v[i], offset + i * step, channel + i * channel_step);
    };
    if (scale != nullptr) each([&](Vec z, int64_t, int64_t c) { return z * load(scale + c); });
    if (bias != nullptr) each([&](Vec z, int64_t, int64_t c) { return z + load(bias + c); });
    if (residual != nullptr)
      each([&](Vec z, int64_t i, int64_t) { return z + load(residual + i); });
    if (activated != nullptr) {
      each([&](Vec z, int64_t i, int64_t) {
        return activation_backward(activation, z, load(activated + i));
      });
    } else if (activation.kind == Activation::kRelu) {
      each([&](Vec z, int64_t, int64_t) { return activate({Activation::kRelu}, z); });
    } else if (activation) {
      each([&](Vec z, int64_t, int64_t) { return activate(activation, z); });
    }
  }

  /// Finishes `count` channels of one pixel, from `channel` on, into y[offset] and after.
  HWY_INLINE void write(const float* from, float* y, int64_t offset, int64_t channel,
                        int64_t count) const {
    int64_t i = 0;
    for (; i + 4 * kLanes <= count; i += 4 * kLanes) {
      Vec v[] = {load(from + i), load(from + i + kLanes), load(from + i + 2 * kLanes),
                 load(from + i + 3 * kLanes)};
      apply(v, offset + i, kLanes, channel + i, kLanes);
      HWY_UNROLL(4)
      for (int k = 0; k < 4; ++k) store(v[k], y + offset + i + k * kLanes);
    }
    for (; i < count; i += kLanes) {
      Vec v[] = {load(from + i)};
      apply(v, offset + i, kLanes, channel + i, kLanes);
      store(v[0], y + offset + i, count - i);
    }
  }
};

/// These two return the epilogue that an op's operands describe.
inline Epilogue epilogue_of(const Conv& op, const Arguments& a) {
  return {
      .bias = a.in(Conv::kBias), .residual = a.in(Conv::kResidual), .activation = op.activation};
}
inline Epilogue epilogue_of(const ConvDataGrad& op, const Arguments& a) {
  return {.residual = a.in(ConvDataGrad::kAccumulate),
          .activation = op.activation,
          .activated = a.in(ConvDataGrad::kX)};
}

/// Computes to = epilogue(from) in these rows and columns of two matrices, each `channels` wide.
void apply_epilogue(const Epilogue& epilogue, const float* from, float* to, int64_t channels,
                    Span rows, Span cols);

}  // namespace trainmark::cpu::TRAINMARK_ISA
HWY_AFTER_NAMESPACE();
