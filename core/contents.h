#pragma once

// These types say what a tensor holds before the first step. docs/workloads.md defines the streams.

#include <cstdint>
#include <variant>
#include <vector>

#include "core/shape.h"

namespace trainmark {

struct Zeros {};

/// Fills a tensor with seeded uniform numbers, or with their floors if it is int32. The element at
/// index (i, j, ...) is number first + i * strides[0] + j * strides[1] + ... of the stream. So a
/// tensor can be stored transposed or in parts and still hold the values that the workloads define.
struct Uniform {
  uint64_t stream = 0;
  double low = 0, high = 1;
  int64_t first = 0;
  /// These are the index's dimensions and strides. Both are empty for the plain order.
  Shape extents;
  std::vector<int64_t> strides;
};

/// Fills a matrix with zeros, except for a 1 in each row at a seeded uniform column.
struct OneHot {
  uint64_t stream = 0;
  /// The first row takes this number of the stream.
  int64_t first = 0;
};

/// Fills a tensor by repeating these numbers.
struct Repeated {
  std::vector<float> numbers;
};

/// Fills a matrix [T,D] for Rotary. Row t holds D/2 cosines and then D/2 sines, of the angles
/// t * base^(-2i/D).
struct RotaryAngles {
  double base = 0;
};

using Contents = std::variant<Zeros, Uniform, OneHot, Repeated, RotaryAngles>;

/// Returns number `index` of `stream`, which lies from `low` up to `high`.
float uniform(uint64_t stream, uint64_t index, double low, double high);

/// Returns what a larger batch would hold from sample `first` on. The first axis is the batch.
Contents from_sample(Contents contents, const TensorType& type, int64_t first);

/// Writes the tensor to host memory.
void generate(const Contents& contents, const TensorType& type, void* destination);

}  // namespace trainmark
