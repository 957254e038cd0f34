// Both GELUs and SwiGLU multiply a number by a gate that rises with it from 0 to 1:
//
//   y = x * gate(x), and dx = dy * (gate(x) + x * gate'(x))
//
// The plain versions are reference::compute, in tests/support/reference/transformer.cpp.
#include "kernels/cpu/simd/kernel.h"

HWY_BEFORE_NAMESPACE();
namespace trainmark::cpu::TRAINMARK_ISA {
namespace {

struct Gate {
  Vec value, slope;

  HWY_INLINE Vec derivative_at(Vec x) const { return hn::MulAdd(x, slope, value); }
};

/// The normal distribution is formula 7.1.26 of Abramowitz and Stegun, which is within 1e-7.
HWY_INLINE Gate normal_gate(Vec x) {
  const Vec bell = exp(x * x * splat(-0.5F));
  const Vec t = splat(1) / hn::MulAdd(hn::Abs(x), splat(0.3275911F * 0.70710678F), splat(1));
  Vec series = hn::MulAdd(splat(1.061405429F), t, splat(-1.453152027F));
  series = hn::MulAdd(series, t, splat(1.421413741F));
  series = hn::MulAdd(series, t, splat(-0.284496736F));
  series = hn::MulAdd(series, t, splat(0.254829592F));
  const Vec tail = series * t * bell * splat(0.5F);
  return {hn::IfThenElse(x > zero(), splat(1) - tail, tail), bell * splat(0.39894228F)};
}

HWY_INLINE Gate logistic_gate(Vec x) {
  const Vec s = sigmoid(x);
  return {s, hn::NegMulAdd(s, s, s)};
}

/// This uses (1 + tanh(u)) / 2 = sigmoid(2u).
HWY_INLINE Gate tanh_gate(Vec x) {
  constexpr float kLinear = 2 * 0.79788456F, kCubic = kLinear * 0.044715F;
  const Vec square = x * x;
  const Gate inner = logistic_gate(x * hn::MulAdd(square, splat(kCubic), splat(kLinear)));
  return {inner.value, inner.slope * hn::MulAdd(square, splat(3 * kCubic), splat(kLinear))};
}

template <Gate (*kGate)(Vec)>
KernelPtr gelu(int64_t count) {
  return elementwise_kernel(count, [](const Arguments& a) {
    return [x = a.in(Gelu::kX), y = a.out(Gelu::kY)](int64_t i, int64_t rest) {
      const Vec v = load_streaming(x + i);
      store(v * kGate(v).value, y + i, rest);
    };
  });
}

template <Gate (*kGate)(Vec)>
KernelPtr gelu_grad(int64_t count) {
  return elementwise_kernel(count, [](const Arguments& a) {
    return [dy = a.in(GeluGrad::kDy), x = a.in(GeluGrad::kX), dx = a.out(GeluGrad::kDx)](
               int64_t i, int64_t rest) {
      const Vec v = load_streaming(x + i);
      store(load_streaming(dy + i) * kGate(v).derivative_at(v), dx + i, rest);
    };
  });
}

}  // namespace

KernelPtr make(const Gelu& op, const KernelSpec& spec) {
  const int64_t count = spec.inputs[Gelu::kX].elements();
  return op.form == GeluForm::kErf ? gelu<normal_gate>(count) : gelu<tanh_gate>(count);
}

KernelPtr make(const GeluGrad& op, const KernelSpec& spec) {
  const int64_t count = spec.inputs[GeluGrad::kX].elements();
  return op.form == GeluForm::kErf ? gelu_grad<normal_gate>(count) : gelu_grad<tanh_gate>(count);
}

KernelPtr make(const SwiGlu&, const KernelSpec& spec) {
  return elementwise_kernel(spec.inputs[SwiGlu::kGate].elements(), [](const Arguments& a) {
    return [gate = a.in(SwiGlu::kGate), up = a.in(SwiGlu::kUp), y = a.out(SwiGlu::kY)](
               int64_t i, int64_t rest) {
      store(load(gate + i) * sigmoid(load(gate + i)) * load(up + i), y + i, rest);
    };
  });
}

KernelPtr make(const SwiGluGrad&, const KernelSpec& spec) {
  return elementwise_kernel(spec.inputs[SwiGluGrad::kGate].elements(), [](const Arguments& a) {
    const float *dy = a.in(SwiGluGrad::kDy), *gate = a.in(SwiGluGrad::kGate),
                *up = a.in(SwiGluGrad::kUp);
    float *dgate = a.out(SwiGluGrad::kDgate), *dup = a.out(SwiGluGrad::kDup);
    return [=](int64_t i, int64_t rest) {
      const Vec x = load(gate + i), d = load(dy + i);
      const Gate s = logistic_gate(x);
      store(d * load(up + i) * s.derivative_at(x), dgate + i, rest);
      store(d * x * s.value, dup + i, rest);
    };
  });
}

}  // namespace trainmark::cpu::TRAINMARK_ISA
HWY_AFTER_NAMESPACE();
