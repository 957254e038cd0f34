#pragma once

// This is all that the backend asks of oneDNN. without_onednn.cpp answers in a build that has none.

#include <cstdint>
#include <memory>

#include "core/backend.h"
#include "kernels/cpu/kernel_set.h"

namespace trainmark::cpu {

/// The name of a kernel's implementation starts with this if it calls oneDNN.
inline constexpr const char* kOneDnn = "oneDNN ";

enum class Instructions : uint8_t { kBaseline, kAvx2, kAvx512, kAvx512Bf16 };

/// Returns the widest instructions that the processor has and ONEDNN_MAX_CPU_ISA allows.
Instructions usable_instructions();

/// Makes a oneDNN kernel for any pass of a dense convolution, from float32 or bfloat16 operands.
/// Activations stay [N,H,W,C], so only the filter changes layout. `own` supplies the epilogues that
/// oneDNN cannot fuse.
std::unique_ptr<Kernel> onednn_conv(const KernelSpec& spec, const KernelSet& own);

}  // namespace trainmark::cpu
