#pragma once

#include "kernels/cpu/conv/winograd_forms.h"
#include "kernels/cpu/matmul/microkernel.h"
#include "kernels/cpu/simd/kernel.h"

HWY_BEFORE_NAMESPACE();
namespace trainmark::cpu::TRAINMARK_ISA {

/// Lays out transformed data. Each point has a matrix of items by channels, stored in panels.
struct PointMatrices {
  int64_t items = 0, channels = 0;

  int64_t width() const { return std::min(kPanel, round_up(channels, kLanes)); }
  int64_t panel_stride() const { return items * width(); }
  /// This stride makes a tile's points fall into different sets of the cache.
  int64_t point_stride() const { return odd_line_stride(panel_count(channels) * panel_stride()); }
};

/// Estimates the work for one point, in multiply-adds.
int64_t winograd_cost(int64_t tiles, int64_t ins, int64_t outs, int64_t passes_over_weights);

/// Cuts a convolution's output into tiles. With dilation d, a tile takes every d-th pixel.
class WinogradTiles {
 public:
  /// Chooses the cheapest form. Returns nothing if the direct algorithm is cheaper still.
  static std::optional<WinogradTiles> choose(const WindowGeometry& g);

  const WinogradForm& form() const { return *form_; }
  const WindowGeometry& geometry() const { return g_; }
  int64_t count() const { return g_.batch * std::ssize(tops_) * std::ssize(lefts_); }
  std::string name() const;

  /// Holds the offset in the tensor of each pixel of a tile, row by row, or -1 outside the image.
  using Offsets = std::array<int64_t, kMostPoints>;
  int64_t outputs() const { return int64_t{form_->rows.outputs()} * form_->cols.outputs(); }
  Offsets output_offsets(int64_t tile) const;

  /// These two prefetch the pixels that these tiles read or write. Tiles past the last are ignored.
  void prefetch_input(Prefetcher& prefetcher, const float* x, Span tiles) const;
  void prefetch_output(Prefetcher& prefetcher, const float* y, Span tiles) const;

  /// Transforms the inputs of these tiles, in these channels. `zeros` holds a pixel of padding.
  void transform_input(const float* x, const float* zeros, Span tiles, Span channels,
                       const PointMatrices& layout, float* to) const;
  /// Does the same for one panel of the output's gradient.
  void transform_output_gradient(const float* dy, const float* zeros, Span tiles, Span channels,
                                 const PointMatrices& layout, float* to) const;
  /// These two transform all tiles and channels, on all threads.
  void transform_all_inputs(const float* x, const float* zeros, const PointMatrices& layout,
                            float* to) const;
  void transform_all_output_gradients(const float* dy, const float* zeros,
                                      const PointMatrices& layout, float* to) const;

 private:
  WinogradTiles(const WinogradForm& form, const WindowGeometry& g);

  struct Place {
    int64_t sample, top, left;
  };
  Place place(int64_t tile) const;
  /// Describes the pixels of a tile, in the input or in the output.
  struct Grid {
    int64_t image_rows, image_cols, channels;
    int64_t up, back;  // These lead from the tile's place to its first pixel.
    int64_t rows, cols;
  };
  Grid input_grid() const;
  Grid output_grid() const;
  Offsets offsets(const Grid& grid, int64_t tile) const;
  void prefetch(const Grid& grid, Prefetcher& prefetcher, const float* tensor, Span tiles) const;

  const WinogradForm* form_;
  WindowGeometry g_;
  std::vector<int64_t> tops_, lefts_;
};

}  // namespace trainmark::cpu::TRAINMARK_ISA
HWY_AFTER_NAMESPACE();
