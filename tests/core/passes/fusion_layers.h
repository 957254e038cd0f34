#pragma once

#include "core/layers/layers.h"

namespace trainmark {

inline constexpr double kTolerance = 1e-4;

inline Tensor conv3(Tensor x) {
  return conv(x, {.out = 4, .kernel = 3, .pad = kSame, .bias = Bias::kPerChannel});
}

inline Tensor norm(Tensor x) { return batch_norm(x, {.epsilon = 1e-3}); }

}  // namespace trainmark
