#include "kernels/cpu/kernel_set.h"

#include "kernels/cpu/conv/convolutions.h"
#include "kernels/cpu/simd/epilogue.h"
#include "kernels/cpu/simd/kernel.h"

HWY_BEFORE_NAMESPACE();
namespace trainmark::cpu::TRAINMARK_ISA {
namespace {

KernelPtr make_any(const KernelSpec& spec) {
  return std::visit([&](const auto& op) { return make(op, spec); }, spec.op);
}

KernelPtr make_epilogue(const KernelSpec& spec) {
  const int64_t channels = spec.outputs[kMainOutput].shape.back();
  const int64_t pixels = spec.outputs[kMainOutput].elements() / channels;
  return kernel([=, op = spec.op](const Arguments& a) {
    const auto* forward = std::get_if<Conv>(&op);
    Epilogue epilogue =
        forward != nullptr ? epilogue_of(*forward, a) : epilogue_of(std::get<ConvDataGrad>(op), a);
    epilogue.bias = nullptr;
    parallel_spans(pixels, channels, [&](Span rows) {
      apply_epilogue(epilogue, a.out(kMainOutput), a.out(kMainOutput), channels, rows,
                     {0, channels});
    });
  });
}

double spin_multiply_adds() {
  // Arm's cores have up to four units, and x86's two.
  constexpr int kChains = HWY_ARCH_ARM ? 24 : 12, kRounds = 1 << 20;
  static volatile float opaque = 0.5F;
  const Vec factor = splat(opaque);
  Vec chains[kChains];
  HWY_UNROLL(24)
  for (Vec& chain : chains) chain = splat(opaque);
  for (int round = 0; round < kRounds; ++round) {
    HWY_UNROLL(24)
    for (Vec& chain : chains) chain = hn::MulAdd(chain, factor, factor);
  }
  Vec total = zero();
  HWY_UNROLL(24)
  for (const Vec& chain : chains) total += chain;
  hwy::PreventElision(sum_lanes(total));
  return double{kRounds} * kChains * kLanes;
}

}  // namespace

KernelSet kernel_set() {
  return {HWY_ARCH_ARM ? "neon" : HWY_STR(TRAINMARK_ISA), make_any, any_conv, make_epilogue,
          spin_multiply_adds};
}

}  // namespace trainmark::cpu::TRAINMARK_ISA
HWY_AFTER_NAMESPACE();
