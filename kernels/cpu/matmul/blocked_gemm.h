#pragma once

#include "kernels/cpu/matmul/gemm.h"

HWY_BEFORE_NAMESPACE();
namespace trainmark::cpu::TRAINMARK_ISA {

/// Computes c[rows, cols] = epilogue(a[rows, depth] * b[depth, cols]) on all threads, for operands
/// that are too large for the caches.
class BlockedGemm {
 public:
  /// A transposed b, or an a that is not, must be stored. A product with a transposed a takes no
  /// epilogue, since its threads may each sum a part of the depth.
  BlockedGemm(const GemmOperand& a, const GemmOperand& b, Workspace& workspace);

  /// If `a_sums` is not null, a must be transposed, and it gets the sum of each of a's rows.
  void run(const float* a, const float* b, float* c, const Epilogue& epilogue, float* a_sums,
           const Arguments& memory) const;

 private:
  struct Block;
  class Pipeline;

  int64_t task_count() const;
  void choose_smaller_blocks(int64_t row_unit);
  Block block_at(int64_t index) const;

  GemmOperand a_, b_;
  int64_t rows_, cols_, depth_;
  int64_t row_block_ = 0, col_block_ = 0, depth_blocks_ = 0, parts_ = 1, strip_floats_ = 0;
  int64_t whole_tasks_ = 0, sliced_tasks_ = 0;
  std::array<ThreadRegion, 2> packed_a_, packed_b_;
  Region partial_;
};

}  // namespace trainmark::cpu::TRAINMARK_ISA
HWY_AFTER_NAMESPACE();
