#pragma once

// Every file in the subfolders of kernels/cpu starts from this header. Each is compiled once per
// instruction set, with its code between HWY_BEFORE_NAMESPACE and HWY_AFTER_NAMESPACE, in the
// namespace TRAINMARK_ISA. Standard headers belong here, before that, so that they keep to the
// baseline instructions.

#include <hwy/cache_control.h>
#include <hwy/highway.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "core/backend.h"
#include "kernels/cpu/axis_map.h"
#include "kernels/cpu/threads.h"

HWY_BEFORE_NAMESPACE();
namespace trainmark::cpu::TRAINMARK_ISA {

namespace hn = hwy::HWY_NAMESPACE;
using Floats = hn::ScalableTag<float>;
using Vec = hn::Vec<Floats>;
inline constexpr int64_t kLanes = hn::MaxLanes(Floats());
inline constexpr int64_t kLineFloats = 16;
inline constexpr int kRegisters = kLanes == 16 || HWY_ARCH_ARM ? 32 : 16;

/// Rounds up to an odd number of cache lines. Rows that lie so far apart fall into different sets.
inline int64_t odd_line_stride(int64_t floats) {
  return (ceil_div(floats, kLineFloats) | 1) * kLineFloats;
}

/// Returns the floats in a run of cache lines, of a row that has `count` in all.
inline Span line_floats(Span lines, int64_t count) {
  return {lines.begin * kLineFloats, std::min(count, lines.end * kLineFloats)};
}

HWY_INLINE Vec zero() { return hn::Zero(Floats()); }
HWY_INLINE Vec splat(float value) { return hn::Set(Floats(), value); }
/// Loads a whole vector, even at the end of an operand. kOverreadBytes makes that safe.
HWY_INLINE Vec load(const float* from) { return hn::LoadU(Floats(), from); }
HWY_INLINE void store(Vec v, float* to) { hn::StoreU(v, Floats(), to); }
/// Stores at most `count` lanes.
HWY_INLINE void store(Vec v, float* to, int64_t count) {
  if (HWY_LIKELY(count >= kLanes)) {
    store(v, to);
  } else {
    hn::StoreN(v, Floats(), to, count);
  }
}
/// Zeroes the lanes from `count` on.
HWY_INLINE Vec first_lanes(Vec v, int64_t count) {
  return hn::IfThenElseZero(hn::FirstN(Floats(), std::min(count, kLanes)), v);
}
HWY_INLINE float sum_lanes(Vec v) { return hn::ReduceSum(Floats(), v); }

/// These two keep a NaN in `x`. x86's minimum and maximum return their second operand for a NaN,
/// and those that Highway takes on Arm return the operand that is a number.
HWY_INLINE Vec at_least(Vec bound, Vec x) {
  return HWY_ARCH_X86 ? hn::Max(bound, x) : hn::IfThenElse(x < bound, bound, x);
}
HWY_INLINE Vec at_most(Vec bound, Vec x) {
  return HWY_ARCH_X86 ? hn::Min(bound, x) : hn::IfThenElse(x > bound, bound, x);
}

/// Asks for a line to be brought into the second-level cache. Any address will do.
HWY_INLINE void prefetch_to_l2(const float* line) { __builtin_prefetch(line, 0, 2); }

/// Loads a vector of a long run from main memory, and asks for one further on. The hardware's own
/// prefetcher starts afresh at each page.
HWY_INLINE Vec load_streaming(const float* from) {
  constexpr int64_t kAheadFloats = 1024;
  prefetch_to_l2(from + kAheadFloats);
  return load(from);
}

HWY_INLINE void copy(const float* from, float* to, int64_t count) {
  for (int64_t i = 0; i < count; i += kLanes) store(load(from + i), to + i, count - i);
}
HWY_INLINE void clear(float* to, int64_t count) {
  for (int64_t i = 0; i < count; i += kLanes) store(zero(), to + i, count - i);
}
/// Computes to += factor * from.
HWY_INLINE void add_scaled(const float* from, float factor, float* to, int64_t count) {
  for (int64_t i = 0; i < count; i += kLanes) {
    store(hn::MulAdd(load(from + i), splat(factor), load(to + i)), to + i, count - i);
  }
}
/// Adds the sum of `rows` rows to `to`.
inline void add_rows(const float* from, int64_t stride, int64_t rows, float* to, int64_t count) {
  for (int64_t i = 0; i < count; i += kLanes) {
    // Two sums hide the wait for each addition.
    Vec even = rows % 2 == 0 ? zero() : load(from + i), odd = zero();
    for (int64_t row = rows % 2; row < rows; row += 2) {
      even += load(from + row * stride + i);
      odd += load(from + (row + 1) * stride + i);
    }
    store(load(to + i) + (even + odd), to + i, count - i);
  }
}
inline float dot(const float* a, const float* b, int64_t count) {
  Vec even = zero(), odd = zero();
  int64_t i = 0;
  for (; i + 2 * kLanes <= count; i += 2 * kLanes) {
    even = hn::MulAdd(load(a + i), load(b + i), even);
    odd = hn::MulAdd(load(a + i + kLanes), load(b + i + kLanes), odd);
  }
  for (; i < count; i += kLanes) even += first_lanes(load(a + i) * load(b + i), count - i);
  return sum_lanes(even + odd);
}

/// It is accurate to two units in the last place from -87 to 87, and saturates beyond that range.
/// A NaN stays a NaN.
HWY_INLINE Vec exp(Vec x) {
  x = at_most(splat(87), at_least(splat(-87), x));
  const auto power = hn::NearestInt(x * splat(1.44269504F));
  const Vec n = hn::ConvertTo(Floats(), power);
  // This takes ln 2 in two parts, the first of which multiplies exactly.
  const Vec r = hn::NegMulAdd(n, splat(-2.12194440e-4F), hn::NegMulAdd(n, splat(0.693359375F), x));
  Vec series = splat(1.0F / 720);
  series = hn::MulAdd(series, r, splat(1.0F / 120));
  series = hn::MulAdd(series, r, splat(1.0F / 24));
  series = hn::MulAdd(series, r, splat(1.0F / 6));
  series = hn::MulAdd(series, r, splat(0.5F));
  series = hn::MulAdd(series, r, splat(1));
  series = hn::MulAdd(series, r, splat(1));
  const auto biased = power + hn::Set(hn::RebindToSigned<Floats>(), 127);
  return series * hn::BitCast(Floats(), hn::ShiftLeft<23>(biased));
}

HWY_INLINE Vec sigmoid(Vec x) { return splat(1) / (splat(1) + exp(hn::Neg(x))); }

HWY_INLINE Vec tanh(Vec x) {
  // Near zero the closed form cancels, and three terms of the series are exact.
  const Vec square = x * x;
  const Vec series =
      hn::MulAdd(x * square, hn::MulAdd(square, splat(2.0F / 15), splat(-1.0F / 3)), x);
  const Vec closed = splat(1) - splat(2) / (exp(x + x) + splat(1));
  return hn::IfThenElse(square < splat(0.01F), series, closed);
}

}  // namespace trainmark::cpu::TRAINMARK_ISA
HWY_AFTER_NAMESPACE();
