// These are the element-wise ops, on tensors read as [pixels, C], with scale and shift as [C]:
//
//   Pointwise       y = activation(x * scale + shift + residual)
//   PointwiseGrad   dz = dy * activation'(y), dx = dz * scale + accumulate,
//                   dscale = sum(dz * x), dshift = sum(dz)
//   Multiply        y = a * b
//   Cast            y = x, rounded to the nearest
//
// The plain versions are reference::compute, in tests/support/reference/elementwise.cpp.
#include "kernels/cpu/simd/channel_rows.h"
#include "kernels/cpu/simd/epilogue.h"

HWY_BEFORE_NAMESPACE();
namespace trainmark::cpu::TRAINMARK_ISA {

KernelPtr make(const Pointwise& op, const KernelSpec& spec) {
  const int64_t channels = spec.inputs[Pointwise::kX].shape.back();
  const int64_t pixels = spec.inputs[Pointwise::kX].elements() / channels;
  return kernel([=](const Arguments& a) {
    const Epilogue epilogue{a.in(Pointwise::kScale), a.in(Pointwise::kShift),
                            a.in(Pointwise::kResidual), op.activation};
    parallel_spans(pixels, channels, [&](Span rows) {
      apply_epilogue(epilogue, a.in(Pointwise::kX), a.out(Pointwise::kY), channels, rows,
                     {0, channels});
    });
  });
}

KernelPtr make(const PointwiseGrad& op, const KernelSpec& spec) {
  const int64_t channels = spec.inputs[PointwiseGrad::kDy].shape.back();
  Workspace workspace;
  const ChannelSums sums(spec.inputs[PointwiseGrad::kDy].elements() / channels, channels,
                         workspace);
  return kernel("own", workspace, [=](const Arguments& a) {
    const BroadcastRow broadcast(a.in(PointwiseGrad::kScale), channels);
    const float *dy = a.in(PointwiseGrad::kDy), *y = a.in(PointwiseGrad::kY),
                *x = a.in(PointwiseGrad::kX), *scale = broadcast.data();
    const float* accumulate = a.in(PointwiseGrad::kAccumulate);
    float* dx = a.out(PointwiseGrad::kDx);
    sums.add_up(a.workspace, [=](int64_t i, int64_t c, int64_t count, Vec& dscale, Vec& dshift) {
      Vec dz = load(dy + i);
      if (y != nullptr) dz = activation_backward(op.activation, dz, load(y + i));
      dshift = dz;
      if (x != nullptr) dscale = dz * load(x + i);
      if (dx == nullptr) return;
      if (scale != nullptr) dz *= load(scale + c);
      if (accumulate != nullptr) dz += load(accumulate + i);
      store(dz, dx + i, count);
    });
    sums.write(a.workspace, a.out(PointwiseGrad::kDscale), a.out(PointwiseGrad::kDshift));
  });
}

KernelPtr make(const Multiply&, const KernelSpec& spec) {
  return elementwise_kernel(spec.inputs[Multiply::kA].elements(), [](const Arguments& a) {
    return [first = a.in(Multiply::kA), second = a.in(Multiply::kB), y = a.out(Multiply::kY)](
               int64_t i, int64_t rest) { store(load(first + i) * load(second + i), y + i, rest); };
  });
}

// The CPU's half type is bfloat16, which is the upper half of a float.
KernelPtr make(const Cast& op, const KernelSpec& spec) {
  using Words = hn::RebindToUnsigned<Floats>;
  using Halves = hn::Rebind<uint16_t, Floats>;
  const int64_t count = spec.inputs[Cast::kX].elements();
  if (op.to == DataType::kFloat32) {
    return elementwise_kernel(count, [](const Arguments& a) {
      return [x = a.in<uint16_t>(Cast::kX), y = a.out(Cast::kY)](int64_t i, int64_t rest) {
        const auto words = hn::PromoteTo(Words(), hn::LoadU(Halves(), x + i));
        store(hn::BitCast(Floats(), hn::ShiftLeft<16>(words)), y + i, rest);
      };
    });
  }
  return elementwise_kernel(count, [](const Arguments& a) {
    return [x = a.in(Cast::kX), y = a.out<uint16_t>(Cast::kY)](int64_t i, int64_t rest) {
      const Vec v = load(x + i);
      // Rounding could carry a NaN's bits over to an infinity or a zero.
      const auto bits = hn::BitCast(Words(), hn::IfThenElse(hn::IsNaN(v), hn::NaN(Floats()), v));
      const auto tie_to_even = hn::And(hn::ShiftRight<16>(bits), hn::Set(Words(), 1));
      const auto half = hn::IfThenElseZero(hn::RebindMask(Words(), hn::Not(hn::IsNaN(v))),
                                           tie_to_even + hn::Set(Words(), 0x7FFF));
      hn::StoreN(hn::TruncateTo(Halves(), hn::ShiftRight<16>(bits + half)), Halves(), y + i, rest);
    };
  });
}

}  // namespace trainmark::cpu::TRAINMARK_ISA
HWY_AFTER_NAMESPACE();
