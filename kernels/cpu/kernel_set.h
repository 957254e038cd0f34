#pragma once

#include <memory>
#include <string_view>

#include "core/backend.h"

namespace trainmark::cpu {

/// Kernels read whole vectors, so up to this much past the end of an operand must be readable.
inline constexpr size_t kOverreadBytes = 256;

/// Holds our own kernels, built for one instruction set.
struct KernelSet {
  std::string_view name;
  /// It returns null for a dense convolution that is better left to oneDNN.
  std::unique_ptr<Kernel> (*make)(const KernelSpec& spec);
  /// Makes the kernel for such a convolution where there is no oneDNN.
  std::unique_ptr<Kernel> (*make_in_place_of_onednn)(const KernelSpec& spec);
  /// Makes a kernel that finishes a Conv or ConvDataGrad in place, once oneDNN has left the sums
  /// and the bias in its output.
  std::unique_ptr<Kernel> (*make_epilogue)(const KernelSpec& spec);
  /// Does nothing but independent multiply-adds on the calling thread, and returns their number.
  double (*spin_multiply_adds)();
};

namespace avx512 {
KernelSet kernel_set();
}
namespace avx2 {
KernelSet kernel_set();
}
namespace portable {
KernelSet kernel_set();
}

}  // namespace trainmark::cpu
