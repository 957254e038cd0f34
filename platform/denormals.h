#pragma once

#include <cstdint>

#ifndef __aarch64__
#include <xmmintrin.h>
#endif

namespace trainmark::platform {

/// Makes the calling thread take denormals for zero. They can cost a hundred times as much as other
/// numbers, and a recurrent network's gradients decay into them.
inline void flush_denormals() {
#ifdef __aarch64__
  constexpr uint64_t kFlushToZero = uint64_t{1} << 24U;
  uint64_t control = 0;
  asm volatile("mrs %0, fpcr" : "=r"(control));
  if ((control & kFlushToZero) == 0) asm volatile("msr fpcr, %0" : : "r"(control | kFlushToZero));
#else
  constexpr unsigned kFlushResultsAndInputs = 0x8040;
  _mm_setcsr(_mm_getcsr() | kFlushResultsAndInputs);
#endif
}

}  // namespace trainmark::platform
