// These ops work on weights, with a filter read as a matrix W[K, R*S*C]:
//
//   NormCoefficients   a = scale / sqrt(variance + epsilon), b = offset - mean * a
//   ScaleFilter        scaled[k] = W[k] * factor[k]
//   SpectralNorm       v = unit(u W), u = unit(W v), normed = W / (u . W v)
//   Adam               w -= rate * m / (sqrt(v) + epsilon), after m and v take in the gradient
//
// core/ops/ gives their gradients. The plain versions are reference::compute, in norms.cpp and
// elementwise.cpp of tests/support/reference/.
#include "kernels/cpu/simd/kernel.h"

HWY_BEFORE_NAMESPACE();
namespace trainmark::cpu::TRAINMARK_ISA {
namespace {

void scale(const float* from, float factor, float* to, int64_t count) {
  for (int64_t i = 0; i < count; i += kLanes)
    store(load(from + i) * splat(factor), to + i, count - i);
}

/// Scales `v` to unit length, and returns the length that it had.
float normalise(float* v, int64_t count) {
  const float length = std::sqrt(dot(v, v, count));
  scale(v, 1 / std::max(length, 1e-6F), v, count);
  return length;
}

void adam(const Adam& op, const Arguments& a, size_t tensor, Span vectors, int64_t count) {
  const float rate = *a.in(Adam::kRate), factor = 1 / op.loss_scale;
  float* w = a.updated(Adam::slot(tensor, Adam::kWeight));
  float* m = a.updated(Adam::slot(tensor, Adam::kFirstMoment));
  float* v = a.updated(Adam::slot(tensor, Adam::kSecondMoment));
  const float* g = a.in(Adam::slot(tensor, Adam::kGradient));
  const auto constant = [](double value) { return splat(static_cast<float>(value)); };
  for (int64_t i = vectors.begin * kLanes; i < vectors.end * kLanes; i += kLanes) {
    const Vec gradient = load(g + i) * splat(factor);
    const Vec mean =
        hn::MulAdd(constant(kAdamBeta1), load(m + i), constant(1 - kAdamBeta1) * gradient);
    const Vec square = hn::MulAdd(constant(kAdamBeta2), load(v + i),
                                  constant(1 - kAdamBeta2) * gradient * gradient);
    const Vec change = mean / (hn::Sqrt(square) + constant(kAdamEpsilon));
    store(mean, m + i, count - i);
    store(square, v + i, count - i);
    store(hn::NegMulAdd(splat(rate), change, load(w + i)), w + i, count - i);
  }
}

}  // namespace

KernelPtr make(const NormCoefficients& op, const KernelSpec& spec) {
  const int64_t channels = spec.inputs[NormCoefficients::kMean].elements();
  return kernel([=](const Arguments& a) {
    for (int64_t c = 0; c < channels; c += kLanes) {
      const Vec scale = a.in(NormCoefficients::kScale) != nullptr
                            ? load(a.in(NormCoefficients::kScale) + c)
                            : splat(1);
      const Vec offset = a.in(NormCoefficients::kOffset) != nullptr
                             ? load(a.in(NormCoefficients::kOffset) + c)
                             : zero();
      const Vec slope =
          scale / hn::Sqrt(load(a.in(NormCoefficients::kVariance) + c) + splat(op.epsilon));
      store(slope, a.out(NormCoefficients::kA) + c, channels - c);
      store(hn::NegMulAdd(load(a.in(NormCoefficients::kMean) + c), slope, offset),
            a.out(NormCoefficients::kB) + c, channels - c);
    }
  });
}

KernelPtr make(const NormCoefficientsGrad& op, const KernelSpec& spec) {
  const int64_t channels = spec.inputs[NormCoefficientsGrad::kDa].elements();
  return kernel([=](const Arguments& a) {
    for (int64_t c = 0; c < channels; c += kLanes) {
      const Vec sum = hn::NegMulAdd(load(a.in(NormCoefficientsGrad::kDb) + c),
                                    load(a.in(NormCoefficientsGrad::kMean) + c),
                                    load(a.in(NormCoefficientsGrad::kDa) + c));
      store(sum / hn::Sqrt(load(a.in(NormCoefficientsGrad::kVariance) + c) + splat(op.epsilon)),
            a.out(NormCoefficientsGrad::kDscale) + c, channels - c);
    }
  });
}

KernelPtr make(const ScaleFilter&, const KernelSpec& spec) {
  const int64_t rows = spec.inputs[ScaleFilter::kFactor].elements(),
                depth = spec.inputs[ScaleFilter::kFilter].elements() / rows;
  return kernel([=](const Arguments& a) {
    parallel_spans(rows, depth, [&](Span span) {
      for (int64_t k = span.begin; k < span.end; ++k) {
        scale(a.in(ScaleFilter::kFilter) + k * depth, a.in(ScaleFilter::kFactor)[k],
              a.out(ScaleFilter::kScaled) + k * depth, depth);
      }
    });
  });
}

KernelPtr make(const ScaleFilterGrad&, const KernelSpec& spec) {
  const int64_t rows = spec.inputs[ScaleFilterGrad::kFactor].elements(),
                depth = spec.inputs[ScaleFilterGrad::kDscaled].elements() / rows;
  return kernel([=](const Arguments& a) {
    parallel_spans(rows, depth, [&](Span span) {
      for (int64_t k = span.begin; k < span.end; ++k) {
        const float* dscaled = a.in(ScaleFilterGrad::kDscaled) + k * depth;
        if (a.out(ScaleFilterGrad::kDfactor) != nullptr)
          a.out(ScaleFilterGrad::kDfactor)[k] =
              dot(dscaled, a.in(ScaleFilterGrad::kFilter) + k * depth, depth);
        scale(dscaled, a.in(ScaleFilterGrad::kFactor)[k],
              a.out(ScaleFilterGrad::kDfilter) + k * depth, depth);
      }
    });
  });
}

KernelPtr make(const SpectralNorm&, const KernelSpec& spec) {
  const int64_t rows = spec.inputs[SpectralNorm::kU].elements(),
                depth = spec.inputs[SpectralNorm::kFilter].elements() / rows;
  const int64_t parts = parts_for(rows * depth, std::min(rows, least_tasks()));
  Workspace workspace;
  const Region partial = workspace.take(depth, parts);
  return kernel("own", workspace, [=](const Arguments& a) {
    const float* w = a.in(SpectralNorm::kFilter);
    float *u = a.updated(SpectralNorm::kU), *v = a.out(SpectralNorm::kV);
    parallel_for(parts, [&](int64_t part) {
      float* sum = partial.in(a.workspace, part);
      clear(sum, depth);
      const Span span = share(rows, parts, part);
      for (int64_t k = span.begin; k < span.end; ++k) add_scaled(w + k * depth, u[k], sum, depth);
    });
    sum_parts(partial.in(a.workspace), partial.stride, parts, v, depth);
    normalise(v, depth);
    parallel_spans(rows, depth, [&](Span span) {
      for (int64_t k = span.begin; k < span.end; ++k) u[k] = dot(w + k * depth, v, depth);
    });
    const float length = normalise(u, rows);
    const float sigma = length * length / std::max(length, 1e-6F);
    *a.out(SpectralNorm::kSigma) = sigma;
    parallel_spans(rows, depth, [&](Span span) {
      scale(w + span.begin * depth, 1 / sigma, a.out(SpectralNorm::kNormed) + span.begin * depth,
            span.size() * depth);
    });
  });
}

KernelPtr make(const SpectralNormGrad&, const KernelSpec& spec) {
  const int64_t rows = spec.inputs[SpectralNormGrad::kU].elements(),
                depth = spec.inputs[SpectralNormGrad::kV].elements();
  Workspace workspace;
  const Region row_sums = workspace.take(rows);
  return kernel("own", workspace, [=](const Arguments& a) {
    float* sums = row_sums.in(a.workspace);
    parallel_spans(rows, depth, [&](Span span) {
      for (int64_t k = span.begin; k < span.end; ++k) {
        sums[k] = dot(a.in(SpectralNormGrad::kDnormed) + k * depth,
                      a.in(SpectralNormGrad::kNormed) + k * depth, depth);
      }
    });
    double along = 0;
    for (int64_t k = 0; k < rows; ++k) along += sums[k];
    const float inverse = 1 / *a.in(SpectralNormGrad::kSigma);
    parallel_spans(rows, depth, [&](Span span) {
      for (int64_t k = span.begin; k < span.end; ++k) {
        float* row = a.out(SpectralNormGrad::kDfilter) + k * depth;
        scale(a.in(SpectralNormGrad::kDnormed) + k * depth, inverse, row, depth);
        add_scaled(a.in(SpectralNormGrad::kV),
                   static_cast<float>(-along * a.in(SpectralNormGrad::kU)[k] * inverse), row,
                   depth);
      }
    });
  });
}

KernelPtr make(const AdamRate& op, const KernelSpec&) {
  return kernel([=](const Arguments& a) {
    const int32_t t = ++*a.updated<int32_t>(AdamRate::kStep);
    *a.out(AdamRate::kRate) = static_cast<float>(
        op.learning_rate * std::sqrt(1 - std::pow(kAdamBeta2, t)) / (1 - std::pow(kAdamBeta1, t)));
  });
}

KernelPtr make(const Adam& op, const KernelSpec& spec) {
  return kernel([op, types = spec.inputs](const Arguments& a) {
    for (size_t tensor = 0; tensor < Adam::tensor_count(types.size()); ++tensor) {
      const int64_t count = types[Adam::slot(tensor, Adam::kWeight)].elements();
      parallel_spans(ceil_div(count, kLanes), kLanes,
                     [&](Span vectors) { adam(op, a, tensor, vectors, count); });
    }
  });
}

}  // namespace trainmark::cpu::TRAINMARK_ISA
HWY_AFTER_NAMESPACE();
