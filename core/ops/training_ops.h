#pragma once

// These are the losses, the sum over ranks and the optimiser. They follow the conventions of ops.h.

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace trainmark {

/// y, target -> loss[1] (float64) = sum((y - target)^2), dy = 2 * (y - target)
struct SquaredError {
  static constexpr std::string_view kName = "squared_error";
  enum Input : uint8_t { kY, kTarget };
  enum Output : uint8_t { kLoss, kDy };
};

/// logits[N,C], target[N,C] -> loss[1] (float64) = -sum(target * log(softmax(logits))) / N,
/// dlogits = (softmax(logits) - target) / N. Each row of the target sums to 1.
struct CrossEntropy {
  static constexpr std::string_view kName = "cross_entropy";
  enum Input : uint8_t { kLogits, kTarget };
  enum Output : uint8_t { kLoss, kDlogits };
};

/// logits[...,C], labels[...] (int32) -> dlogits, loss[1] (float64)
/// The loss is the mean over the rows of -log(softmax(logits))[label], and dlogits is its gradient
/// times `loss_scale`. The columns from `classes` on are padding, and get a gradient of 0.
struct LabelCrossEntropy {
  static constexpr std::string_view kName = "label_cross_entropy";
  enum Input : uint8_t { kLogits, kLabels };
  enum Output : uint8_t { kDlogits, kLoss };
  int64_t classes = 0;
  float loss_scale = 1;
};

/// any number of gradients -> nothing
/// It replaces each **in place** by its sum over all ranks, which must run the same buckets in the
/// same order. A backend with concurrent nodes does that in one node. Any other starts it in one
/// and finishes it in a later one, and nothing may touch the gradients in between.
struct AllReduce {
  static constexpr std::string_view kName = "all_reduce";
  enum Phase : uint8_t { kWhole, kStart, kFinish };
  Phase phase = kWhole;
  size_t bucket = 0;
};

inline constexpr double kAdamBeta1 = 0.9;
inline constexpr double kAdamBeta2 = 0.999;
inline constexpr double kAdamEpsilon = 1e-8;

/// t[1] (int32) -> rate[1] = learning_rate * sqrt(1 - beta2^t) / (1 - beta1^t), after adding 1 to
/// t **in place**.
struct AdamRate {
  static constexpr std::string_view kName = "adam_rate";
  enum Input : uint8_t { kStep };
  enum Output : uint8_t { kRate };
  double learning_rate = 0;
};

/// rate[1], then w, g, m, v for each of any number of tensors -> nothing
/// It updates these **in place**:
/// m = beta1 * m + (1 - beta1) * g, v = beta2 * v + (1 - beta2) * g^2 and
/// w -= rate * m / (sqrt(v) + epsilon).
struct Adam {
  static constexpr std::string_view kName = "adam";
  enum Input : uint8_t { kRate, kFirstTensor };
  enum Role : uint8_t { kWeight, kGradient, kFirstMoment, kSecondMoment, kRoles };
  /// The gradients are divided by this first. It undoes float16's scaling of the loss, and turns a
  /// sum over ranks into their mean.
  float loss_scale = 1;

  /// Returns the slot of that operand of the node's `tensor`th tensor.
  static constexpr size_t slot(size_t tensor, Role role) {
    return size_t{kFirstTensor} + tensor * kRoles + role;
  }
  static constexpr size_t tensor_count(size_t inputs) { return (inputs - kFirstTensor) / kRoles; }
};

/// rate[1], w[K,...], m, v, dy, x -> nothing
/// This extended op is Adam on a dense layer's weight, whose gradient is never stored. With dy as
/// [N,K] and x as [N,L], that gradient is g[k,l] = sum(dy[n,k] * x[n,l]).
struct DenseAdam {
  static constexpr std::string_view kName = "dense_adam";
  enum Input : uint8_t { kRate, kWeight, kFirstMoment, kSecondMoment, kDy, kX };
};

/// rate[1], w[K,R,S,C], m, v, dscaled, factor[K] -> dfactor[K]?
/// This extended op is ScaleFilterGrad and then Adam on the filter, whose gradient is never stored.
struct ScaledAdam {
  static constexpr std::string_view kName = "scaled_adam";
  enum Input : uint8_t { kRate, kWeight, kFirstMoment, kSecondMoment, kDscaled, kFactor };
  enum Output : uint8_t { kDfactor };
};

/// rate[1], w, m, v, then SpectralNormGrad's inputs -> nothing
/// This extended op is SpectralNormGrad and then Adam on the filter, whose gradient is never
/// stored.
struct SpectralAdam {
  static constexpr std::string_view kName = "spectral_adam";
  enum Input : uint8_t {
    kRate,
    kWeight,
    kFirstMoment,
    kSecondMoment,
    kDnormed,
    kNormed,
    kU,
    kV,
    kSigma
  };
};

}  // namespace trainmark
