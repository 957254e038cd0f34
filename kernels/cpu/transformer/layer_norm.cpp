// LayerNorm and RMSNorm normalise each row of x[rows,C]:
//
//   y = xhat * scale + offset, with xhat = (x - mean) * rstd
//   dx = rstd * (g - mean(g) - xhat * mean(g * xhat)), with g = dy * scale
//
// RMSNorm leaves out the means of x and of g. The plain versions are reference::compute, in
// tests/support/reference/transformer.cpp.
#include "kernels/cpu/simd/kernel.h"

HWY_BEFORE_NAMESPACE();
namespace trainmark::cpu::TRAINMARK_ISA {
namespace {

/// Returns the mean of term(i) over a row.
template <class Term>
HWY_INLINE float mean_of(int64_t width, Term term) {
  Vec even = zero(), odd = zero();
  int64_t i = 0;
  for (; i + 2 * kLanes <= width; i += 2 * kLanes) {
    even += term(i);
    odd += term(i + kLanes);
  }
  for (; i < width; i += kLanes) even += first_lanes(term(i), width - i);
  return sum_lanes(even + odd) / static_cast<float>(width);
}

/// Writes one row of dx, and adds the row's terms to the two sums.
void backward_row(const LayerNormGrad& op, const Arguments& a, int64_t row, int64_t width,
                  float* dscale, float* doffset) {
  const float *dy = a.in(LayerNormGrad::kDy) + row * width,
              *x = a.in(LayerNormGrad::kX) + row * width;
  const float *scale = a.in(LayerNormGrad::kScale), *accumulate = a.in(LayerNormGrad::kAccumulate);
  float* dx = a.out(LayerNormGrad::kDx) + row * width;
  const Vec mean = splat(a.in(LayerNormGrad::kStats)[2 * row]),
            rstd = splat(a.in(LayerNormGrad::kStats)[2 * row + 1]);
  const auto xhat = [&](int64_t i) { return (load(x + i) - mean) * rstd; };
  const auto g = [&](int64_t i) { return load(dy + i) * load(scale + i); };
  const Vec along_x = splat(mean_of(width, [&](int64_t i) { return g(i) * xhat(i); }));
  const Vec mean_g = splat(op.rms ? 0 : mean_of(width, g));
  for (int64_t i = 0; i < width; i += kLanes) {
    store(hn::MulAdd(load(dy + i), xhat(i), load(dscale + i)), dscale + i, width - i);
    store(load(dy + i) + load(doffset + i), doffset + i, width - i);
    Vec v = hn::NegMulAdd(xhat(i), along_x, g(i) - mean_g) * rstd;
    if (accumulate != nullptr) v += load(accumulate + row * width + i);
    store(v, dx + i, width - i);
  }
}

}  // namespace

KernelPtr make(const LayerNorm& op, const KernelSpec& spec) {
  const int64_t width = spec.inputs[LayerNorm::kX].shape.back();
  const int64_t rows = spec.inputs[LayerNorm::kX].elements() / width;
  return kernel([=](const Arguments& a) {
    parallel_spans(rows, width, [&](Span span) {
      const float *scale = a.in(LayerNorm::kScale), *offset = a.in(LayerNorm::kOffset);
      for (int64_t row = span.begin; row < span.end; ++row) {
        const float* x = a.in(LayerNorm::kX) + row * width;
        float* y = a.out(LayerNorm::kY) + row * width;
        const float mean = op.rms ? 0 : mean_of(width, [&](int64_t i) { return load(x + i); });
        const auto centred = [&](int64_t i) { return load(x + i) - splat(mean); };
        const float variance = mean_of(width, [&](int64_t i) { return centred(i) * centred(i); });
        const float rstd = 1 / std::sqrt(variance + op.epsilon);
        a.out(LayerNorm::kStats)[2 * row] = mean;
        a.out(LayerNorm::kStats)[2 * row + 1] = rstd;
        for (int64_t i = 0; i < width; i += kLanes) {
          const Vec shift = offset != nullptr ? load(offset + i) : zero();
          store(hn::MulAdd(centred(i) * splat(rstd), load(scale + i), shift), y + i, width - i);
        }
      }
    });
  });
}

KernelPtr make(const LayerNormGrad& op, const KernelSpec& spec) {
  const int64_t width = spec.inputs[LayerNormGrad::kDy].shape.back();
  const int64_t rows = spec.inputs[LayerNormGrad::kDy].elements() / width;
  const Spans parts = Spans::of_floats(rows, width);
  Workspace workspace;
  const Region dscales = workspace.take(width, parts.count()),
               doffsets = workspace.take(width, parts.count());
  return kernel("own", workspace, [=](const Arguments& a) {
    parallel_for(parts.count(), [&](int64_t part) {
      float *dscale = dscales.in(a.workspace, part), *doffset = doffsets.in(a.workspace, part);
      clear(dscale, width);
      clear(doffset, width);
      const Span span = parts[part];
      for (int64_t row = span.begin; row < span.end; ++row) {
        backward_row(op, a, row, width, dscale, doffset);
      }
    });
    sum_parts(dscales.in(a.workspace), dscales.stride, parts.count(), a.out(LayerNormGrad::kDscale),
              width);
    sum_parts(doffsets.in(a.workspace), doffsets.stride, parts.count(),
              a.out(LayerNormGrad::kDoffset), width);
  });
}

}  // namespace trainmark::cpu::TRAINMARK_ISA
HWY_AFTER_NAMESPACE();
