#pragma once

// These are whole GEMMs, blocked for the cache and shared among the threads. One operand may be an
// im2col matrix, which they gather block by block.

#include "kernels/cpu/conv/im2col.h"
#include "kernels/cpu/simd/epilogue.h"
#include "kernels/cpu/simd/kernel.h"

HWY_BEFORE_NAMESPACE();
namespace trainmark::cpu::TRAINMARK_ISA {

struct GemmOperand {
  Im2col matrix;
  /// The matrix is the operand's transpose.
  bool transposed = false;

  int64_t rows() const { return transposed ? matrix.depth() : matrix.rows(); }
  int64_t cols() const { return transposed ? matrix.rows() : matrix.depth(); }
};

/// Says how the weights of y[rows, cols] = x[rows, depth] * weights are stored.
struct WeightLayout {
  /// If this is set they are [cols, depth], as a filter is. Otherwise they are
  /// [depth / taps, taps backwards, cols].
  bool transposed = true;
  int64_t taps = 1;
};

/// Computes y = epilogue(x * weights).
class RowGemm {
 public:
  RowGemm(const Im2col& x, int64_t cols, WeightLayout layout, Workspace& workspace);

  void pack(const float* weights, void* workspace) const;
  void run(const float* x, const float* weights, float* y, const Epilogue& epilogue,
           const Arguments& memory) const;

 private:
  enum class Method : uint8_t {
    kPacked,
    kDots,      // With few rows, transposed weights are read once, as they are.
    kStreamed,  // With few rows, plain weights are read once, as they are.
  };

  void run_packed(const float* x, float* y, const Epilogue& epilogue,
                  const Arguments& memory) const;
  /// `group` is a run of panels.
  void run_block(const float* x, float* y, const Epilogue& epilogue, Span rows, Span group,
                 const Arguments& memory) const;
  void run_streamed(const float* x, int64_t x_stride, const float* weights, float* y,
                    Span own_channels, Span cols) const;

  Im2col x_;
  int64_t rows_, cols_, depth_;
  WeightLayout layout_;
  Method method_ = Method::kPacked;
  int64_t panel_width_, row_block_ = 0, depth_block_ = 0, col_groups_ = 1, depth_parts_ = 1;
  Region packed_, few_rows_, partial_;
  ThreadRegion gathered_;
};

/// Finishes a product whose depth was summed in parts. The first part is in `result` and
/// `row_sums`, which may be null, and each copy of `partial` holds another's [rows, cols] and then
/// its [rows].
void add_parts(Region partial, int64_t parts, int64_t rows, int64_t cols, float* result,
               float* row_sums, void* workspace);

/// Computes result = transposed(a) * b, which is a sum over rows, as a weight's gradient is.
class ColumnGemm {
 public:
  ColumnGemm(int64_t a_cols, const Im2col& b, Workspace& workspace);

  /// If `a_sums` is not null, it gets the sum of a's rows.
  void run(const float* a, const float* b, float* result, float* a_sums,
           const Arguments& memory) const;

 private:
  void run_block(const float* a, const float* b, Span rows, Span a_cols, Span b_cols, float* result,
                 float* a_sums, const Arguments& memory) const;

  Im2col a_, b_;
  int64_t a_block_, b_block_, row_block_;
  Spans parts_;
  ThreadRegion a_gathered_, b_gathered_;
  Region partial_;
};

}  // namespace trainmark::cpu::TRAINMARK_ISA
HWY_AFTER_NAMESPACE();
