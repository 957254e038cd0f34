// Instance norm normalises each channel of each sample of x[N,H,W,C] over its pixels, and batch
// norm over the pixels of the whole batch:
//
//   y = activation(xhat * scale + offset), with xhat = (x - mean) * rstd
//   dx = scale * rstd * (dz - mean(dz) - xhat * mean(dz * xhat)), with dz = dy * activation'(y)
//
// Instance norm goes sample by sample, so that the second pass finds the first one's data in cache.
// The plain versions are reference::compute, in tests/support/reference/norms.cpp.
#include "kernels/cpu/simd/channel_rows.h"
#include "kernels/cpu/simd/epilogue.h"

HWY_BEFORE_NAMESPACE();
namespace trainmark::cpu::TRAINMARK_ISA {
namespace {

/// Writes the norm before its activation as x * slope + intercept. The gradient uses the same
/// numbers, so that it finds the very same signs.
void fold_statistics(const float* stats, const float* scale, const float* offset, int64_t channels,
                     float* slope, float* intercept) {
  for (int64_t c = 0; c < channels; ++c) {
    slope[c] = stats[channels + c] * (scale != nullptr ? scale[c] : 1);
    intercept[c] = (offset != nullptr ? offset[c] : 0) - stats[c] * slope[c];
  }
}

/// Holds one sample's operands for the gradient.
struct Backprop {
  const float *dy, *x, *mean, *slope, *intercept;
  bool relu;

  HWY_INLINE Vec dz(int64_t i, int64_t c) const {
    if (!relu) return load_streaming(dy + i);
    return hn::IfThenElseZero(load(x + i) * load(slope + c) + load(intercept + c) > zero(),
                              load_streaming(dy + i));
  }
  HWY_INLINE Vec centred(int64_t i, int64_t c) const {
    return load_streaming(x + i) - load(mean + c);
  }
};

/// Normalises one matrix [pixels, C], and takes the gradient of that.
class ChannelNorm {
 public:
  ChannelNorm(int64_t pixels, int64_t channels, Workspace& workspace)
      : pixels_(pixels),
        channels_(channels),
        sums_(pixels, channels, workspace),
        coefficients_(workspace.take(channels, 4)) {}

  int64_t elements() const { return pixels_ * channels_; }

  /// Writes stats[2,C], and calls seen(channel, mean, biased variance).
  template <class Seen>
  void measure(const float* x, float epsilon, float* stats, void* workspace, Seen seen) const {
    // The two moments are taken about one of the pixels, so that they do not cancel.
    const float* middle = x + pixels_ / 2 * channels_;
    const BroadcastRow broadcast(middle, channels_);
    const float* origin = broadcast.data();
    sums_.add_up(workspace, [=](int64_t i, int64_t c, int64_t, Vec& first, Vec& second) {
      first = load_streaming(x + i) - load(origin + c);
      second = first * first;
    });
    sums_.for_each_channel(workspace, [&](int64_t c, double sum, double squares) {
      const double shift = sum / static_cast<double>(pixels_);
      const double square = squares / static_cast<double>(pixels_);
      const double variance = std::max(square - shift * shift, 0.0);
      stats[c] = static_cast<float>(middle[c] + shift);
      stats[channels_ + c] = static_cast<float>(1 / std::sqrt(variance + epsilon));
      seen(c, stats[c], variance);
    });
  }

  /// The epilogue's scale and bias are the norm's scale and offset.
  void apply(const float* x, const float* stats, Epilogue epilogue, float* y,
             void* workspace) const {
    float *slope = coefficients_.in(workspace, 0), *intercept = coefficients_.in(workspace, 1);
    fold_statistics(stats, epilogue.scale, epilogue.bias, channels_, slope, intercept);
    epilogue.scale = slope;
    epilogue.bias = intercept;
    parallel_spans(pixels_, channels_, [&](Span rows) {
      apply_epilogue(epilogue, x, y, channels_, rows, {0, channels_});
    });
  }

  /// Takes the gradient of the `sample`th matrix of an op's operands. It adds to the gradients of
  /// the scale and the offset, unless the sample is the first.
  template <class Gradient>
  void backward(const Gradient& op, const Arguments& a, int64_t sample) const {
    float *slope = coefficients_.in(a.workspace, 0), *intercept = coefficients_.in(a.workspace, 1);
    float *mean_dz = coefficients_.in(a.workspace, 2),
          *projection = coefficients_.in(a.workspace, 3);
    const float* stats = a.in(Gradient::kStats) + sample * 2 * channels_;
    fold_statistics(stats, a.in(Gradient::kScale), a.in(Gradient::kOffset), channels_, slope,
                    intercept);
    const BroadcastRow means(stats, channels_), slopes(slope, channels_),
        intercepts(intercept, channels_);
    const Backprop b{a.in(Gradient::kDy) + sample * elements(),
                     a.in(Gradient::kX) + sample * elements(),
                     means.data(),
                     slopes.data(),
                     intercepts.data(),
                     static_cast<bool>(op.activation)};
    sums_.add_up(a.workspace, [=](int64_t i, int64_t c, int64_t, Vec& first, Vec& second) {
      first = b.dz(i, c);
      second = first * b.centred(i, c);
    });
    const auto add = [sample](float* total, int64_t c, double term) {
      if (total != nullptr) total[c] = (sample > 0 ? total[c] : 0) + static_cast<float>(term);
    };
    sums_.for_each_channel(a.workspace, [&](int64_t c, double sum, double products) {
      const double rstd = stats[channels_ + c], along_x = products * rstd;
      add(a.out(Gradient::kDscale), c, along_x);
      add(a.out(Gradient::kDoffset), c, sum);
      mean_dz[c] = static_cast<float>(sum / static_cast<double>(pixels_));
      projection[c] = static_cast<float>(along_x * rstd / static_cast<double>(pixels_));
    });
    parallel_spans(pixels_, channels_, [&](Span rows) {
      const Backprop local = b;
      const int64_t channels = channels_;
      float* dx = a.out(Gradient::kDx) + sample * elements();
      for (int64_t row = rows.begin; row < rows.end; ++row) {
        for (int64_t c = 0, i = row * channels; c < channels; c += kLanes, i += kLanes) {
          const Vec v = local.dz(i, c) -
                        hn::MulAdd(local.centred(i, c), load(projection + c), load(mean_dz + c));
          store(v * load(local.slope + c), dx + i, channels - c);
        }
      }
    });
  }

 private:
  int64_t pixels_, channels_;
  ChannelSums sums_;
  Region coefficients_;
};

}  // namespace

KernelPtr make(const InstanceNorm& op, const KernelSpec& spec) {
  const Shape shape = spec.inputs[InstanceNorm::kX].shape;
  Workspace workspace;
  const ChannelNorm norm(shape[1] * shape[2], shape[3], workspace);
  return kernel("own", workspace, [=](const Arguments& a) {
    for (int64_t n = 0; n < shape[0]; ++n) {
      const float* x = a.in(InstanceNorm::kX) + n * norm.elements();
      float* stats = a.out(InstanceNorm::kStats) + n * 2 * shape[3];
      norm.measure(x, op.epsilon, stats, a.workspace, [](int64_t, float, double) {});
      norm.apply(x, stats,
                 {a.in(InstanceNorm::kScale), a.in(InstanceNorm::kOffset), nullptr, op.activation},
                 a.out(InstanceNorm::kY) + n * norm.elements(), a.workspace);
    }
  });
}

KernelPtr make(const InstanceNormGrad& op, const KernelSpec& spec) {
  const Shape shape = spec.inputs[InstanceNormGrad::kDy].shape;
  Workspace workspace;
  const ChannelNorm norm(shape[1] * shape[2], shape[3], workspace);
  return kernel("own", workspace, [=](const Arguments& a) {
    for (int64_t n = 0; n < shape[0]; ++n) norm.backward(op, a, n);
  });
}

KernelPtr make(const BatchNorm& op, const KernelSpec& spec) {
  const TensorType& type = spec.inputs[BatchNorm::kX];
  const int64_t pixels = type.elements() / type.shape.back();
  const double unbiasing = static_cast<double>(pixels) / static_cast<double>(pixels - 1);
  Workspace workspace;
  const ChannelNorm norm(pixels, type.shape.back(), workspace);
  return kernel("own", workspace, [=](const Arguments& a) {
    float *means = a.updated(BatchNorm::kRunningMean),
          *variances = a.updated(BatchNorm::kRunningVariance);
    norm.measure(a.in(BatchNorm::kX), op.epsilon, a.out(BatchNorm::kStats), a.workspace,
                 [&](int64_t c, float mean, double variance) {
                   means[c] += op.momentum * (mean - means[c]);
                   variances[c] +=
                       op.momentum * (static_cast<float>(variance * unbiasing) - variances[c]);
                 });
    norm.apply(a.in(BatchNorm::kX), a.out(BatchNorm::kStats),
               {a.in(BatchNorm::kScale), a.in(BatchNorm::kOffset), a.in(BatchNorm::kResidual),
                op.activation},
               a.out(BatchNorm::kY), a.workspace);
  });
}

KernelPtr make(const BatchNormGrad& op, const KernelSpec& spec) {
  const TensorType& type = spec.inputs[BatchNormGrad::kDy];
  Workspace workspace;
  const ChannelNorm norm(type.elements() / type.shape.back(), type.shape.back(), workspace);
  return kernel("own", workspace, [=](const Arguments& a) { norm.backward(op, a, 0); });
}

}  // namespace trainmark::cpu::TRAINMARK_ISA
HWY_AFTER_NAMESPACE();
