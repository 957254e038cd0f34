#pragma once

#include "kernels/cpu/matmul/gemm.h"

HWY_BEFORE_NAMESPACE();
namespace trainmark::cpu::TRAINMARK_ISA {

/// Computes c[rows, cols] = epilogue(a[rows, depth] * b[depth, cols]) on all threads, for
/// operands that are long on every side.
class PackedGemm {
 public:
  /// Returns whether this is the fastest of our GEMMs.
  static bool suits(const GemmOperand& a, const GemmOperand& b);

  PackedGemm(const GemmOperand& a, const GemmOperand& b, Workspace& workspace);

  /// If `a_sums` is not null, it gets the sum of each of a's rows.
  void run(const float* a, const float* b, float* c, const Epilogue& epilogue, float* a_sums,
           const Arguments& memory) const;

 private:
  GemmOperand a_, b_;
  int64_t slab_rows_, slab_cols_, slab_depth_;
  Region packed_a_, packed_b_;
};

}  // namespace trainmark::cpu::TRAINMARK_ISA
HWY_AFTER_NAMESPACE();
