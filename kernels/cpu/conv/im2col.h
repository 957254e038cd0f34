#pragma once

#include "kernels/cpu/matmul/microkernel.h"

HWY_BEFORE_NAMESPACE();
namespace trainmark::cpu::TRAINMARK_ISA {

/// Reads a batch of images as its im2col matrix, [N * out_rows * out_cols, R * S * C]. Each row is
/// the patch that the window covers at one output pixel. The whole matrix is never written out.
class Im2col {
 public:
  explicit Im2col(const WindowGeometry& geometry) : g_(geometry) {}
  /// Describes a plain matrix, which is stored as it is.
  Im2col(int64_t rows, int64_t depth) : g_(window_geometry({}, {rows, depth}, 0)) {}

  int64_t rows() const { return g_.out_pixels(); }
  int64_t depth() const { return g_.window.taps() * g_.in_channels; }
  /// Returns whether the tensor itself is the matrix, so that nothing need be gathered.
  bool stored() const { return g_.is_matrix_product(); }

  /// Copies a block of the matrix. It may write a vector past the end of each row.
  void gather(const float* x, Span rows, Span cols, float* to, int64_t to_stride) const;
  /// Prefetches such a block, if the matrix is stored. Otherwise the rows overlap in memory, and so
  /// are already in cache.
  void prefetch(Prefetcher& prefetcher, const float* x, Span rows, Span cols) const {
    if (stored())
      prefetcher.add(x, rows.begin * depth() + cols.begin, cols.size(), rows.size(), depth());
  }
  /// Calls visit(address) for column `col` of each of these rows. Where that is padding, the
  /// address is only near it, so it serves only for prefetching.
  template <class Visit>
  void locate(const float* x, Span rows, int64_t col, const Visit& visit) const {
    const WindowAxis &down = g_.window.rows, &across = g_.window.cols;
    const int64_t tap = col / g_.in_channels;
    const int64_t top = tap / across.size * down.dilation - down.pad_before;
    const int64_t left = tap % across.size * across.dilation - across.pad_before;
    int64_t line = rows.begin / g_.out_cols, q = rows.begin % g_.out_cols;
    for (int64_t rest = rows.size(); rest > 0; ++line, q = 0) {
      const int64_t h = line / g_.out_rows * g_.in_rows + line % g_.out_rows * down.stride + top;
      const float* first = x + (h * g_.in_cols + left) * g_.in_channels + col % g_.in_channels;
      for (; q < g_.out_cols && rest > 0; ++q, --rest)
        visit(first + q * across.stride * g_.in_channels);
    }
  }

 private:
  void gather_pixel(const float* image, int64_t top, int64_t left, Span cols, float* to) const;

  WindowGeometry g_;
};

/// Returns a stride for gathered rows, which leaves room for the vector that may spill over.
inline int64_t gathered_stride(int64_t cols) { return odd_line_stride(cols + kLanes); }

}  // namespace trainmark::cpu::TRAINMARK_ISA
HWY_AFTER_NAMESPACE();
