// This GEMM sums over the rows of both operands, as the gradient of a weight does:
//
//   result[a_cols, b_cols] = transposed(a[rows, a_cols]) * b[rows, b_cols]
//
// The plain version is reference::compute for ConvFilterGrad, in
// tests/support/reference/windows.cpp.
#include "kernels/cpu/matmul/gemm.h"
#include "kernels/cpu/matmul/microkernel.h"

HWY_BEFORE_NAMESPACE();
namespace trainmark::cpu::TRAINMARK_ISA {

void add_parts(Region partial, int64_t parts, int64_t rows, int64_t cols, float* result,
               float* row_sums, void* workspace) {
  if (parts == 1) return;
  const float* others = partial.in(workspace);
  add_runs(others, partial.stride, parts - 1, result, rows * cols);
  if (row_sums != nullptr)
    add_runs(others + rows * cols, partial.stride, parts - 1, row_sums, rows);
}

ColumnGemm::ColumnGemm(int64_t a_cols, const Im2col& b, Workspace& workspace)
    : a_(b.rows(), a_cols), b_(b) {
  // A block of the result stays in the second-level cache while the rows pass by.
  constexpr int64_t kMostA = 264, kMostB = 320, kMostRows = 128;
  const int64_t b_cols = b.depth(), rows = b.rows();
  b_block_ = even_block(b_cols, kMostB, kPanel);
  a_block_ = even_block(a_cols, kMostA, kTileRows);
  row_block_ = even_block(rows, kMostRows, 1);
  // Where those blocks are too few for the threads, parts of the rows are summed apart.
  const int64_t blocks = ceil_div(a_cols, a_block_) * ceil_div(b_cols, b_block_);
  const int64_t least = std::max(4 * row_block_, rows * blocks / (32 * least_tasks()));
  parts_ = Spans(rows, least, std::clamp<int64_t>(least_tasks() / blocks, 1, rows / row_block_));
  a_gathered_ = workspace.take_per_thread(row_block_ * gathered_stride(a_block_));
  b_gathered_ = workspace.take_per_thread(row_block_ * gathered_stride(b_block_));
  partial_ = workspace.take(a_cols * b_cols + a_cols, parts_.count() - 1);
}

void ColumnGemm::run(const float* a, const float* b, float* result, float* a_sums,
                     const Arguments& memory) const {
  const int64_t a_cols = a_.depth(), b_cols = b_.depth(), size = a_cols * b_cols;
  const int64_t a_blocks = ceil_div(a_cols, a_block_), b_blocks = ceil_div(b_cols, b_block_);
  parallel_for(parts_.count() * a_blocks * b_blocks, [&](int64_t task) {
    const int64_t part = task / (a_blocks * b_blocks), b_index = task % b_blocks;
    float* to = part == 0 ? result : partial_.in(memory.workspace, part - 1);
    float* sums = part == 0 ? a_sums : to + size;
    run_block(a, b, parts_[part], block(a_cols, a_block_, task / b_blocks % a_blocks),
              block(b_cols, b_block_, b_index), to,
              a_sums != nullptr && b_index == 0 ? sums : nullptr, memory);
  });
  add_parts(partial_, parts_.count(), a_cols, b_cols, result, a_sums, memory.workspace);
}

void ColumnGemm::run_block(const float* a, const float* b, Span rows, Span a_cols, Span b_cols,
                           float* result, float* a_sums, const Arguments& memory) const {
  float *left = a_gathered_.own(memory), *right = b_gathered_.own(memory);
  const int64_t left_stride = gathered_stride(a_cols.size()),
                right_stride = gathered_stride(b_cols.size());
  if (a_sums != nullptr) clear(a_sums + a_cols.begin, a_cols.size());
  for (int64_t first = rows.begin; first < rows.end; first += row_block_) {
    const Span span{first, std::min(rows.end, first + row_block_)};
    a_.gather(a, span, a_cols, left, left_stride);
    b_.gather(b, span, b_cols, right, right_stride);
    const Span next{span.end, std::min(rows.end, span.end + row_block_)};
    Prefetcher prefetcher(a_cols.size() * b_cols.size() * span.size());
    a_.prefetch(prefetcher, a, next, a_cols);
    b_.prefetch(prefetcher, b, next, b_cols);
    gemm({.m = a_cols.size(),
          .n = b_cols.size(),
          .k = span.size(),
          .a = {left, 1, left_stride},
          .b = right,
          .ldb = right_stride,
          .c = result + a_cols.begin * b_.depth() + b_cols.begin,
          .ldc = b_.depth(),
          .accumulate = first > rows.begin,
          .prefetcher = &prefetcher});
    if (a_sums != nullptr)
      add_rows(left, left_stride, span.size(), a_sums + a_cols.begin, a_cols.size());
  }
}

}  // namespace trainmark::cpu::TRAINMARK_ISA
HWY_AFTER_NAMESPACE();
