#pragma once

// This is the single-threaded GEMM behind all our matrix products and convolutions:
//
//   C[m, n] = A[m, k] * B[k, n], or C += A * B
//
// Its microkernel keeps a tile of C in registers. The plain version is a 1x1 convolution, which is
// reference::compute for Conv in tests/support/reference/windows.cpp.

#include "kernels/cpu/simd/vector.h"

HWY_BEFORE_NAMESPACE();
namespace trainmark::cpu::TRAINMARK_ISA {

/// Operands are packed in panels of this many columns.
inline constexpr int64_t kPanel = 64;
/// The microkernel keeps this many rows in registers. A block of rows is best a multiple of it.
inline constexpr int64_t kTileRows = 6;
/// With 32 registers a tile is four vectors wide, and with 16 it is two.
inline constexpr int kTileVectors = kRegisters / 8;
inline constexpr int64_t kTileCols = kTileVectors * kLanes;

/// Returns a * b + sum in the sum's own register. In an unrolled loop GCC would otherwise move the
/// sums from register to register, and with only sixteen it then spills some.
HWY_INLINE Vec multiply_add(Vec a, Vec b, Vec sum) {
#if HWY_TARGET == HWY_AVX2
  auto raw = sum.raw;
  asm("vfmadd231ps %2, %1, %0" : "+x"(raw) : "x"(a.raw), "x"(b.raw));
  return Vec{raw};
#else
  return hn::MulAdd(a, b, sum);
#endif
}

/// Keeps a tile of C in registers. Every microkernel is a loop around `add`.
template <int Rows, int Vectors = kTileVectors>
class TileSums {
 public:
  HWY_INLINE TileSums() {
    HWY_UNROLL(24)
    for (Vec& sum : sums_) sum = zero();
  }

  /// Adds the product of a column of A, whose numbers are `a_stride` apart, and a row of B.
  HWY_INLINE void add(const float* a, int64_t a_stride, const float* b) {
    Vec columns[Vectors];
    HWY_UNROLL(4)
    for (int v = 0; v < Vectors; ++v) columns[v] = load(b + v * kLanes);
    HWY_UNROLL(6)
    for (int r = 0; r < Rows; ++r) {
      const Vec factor = splat(a[r * a_stride]);
      HWY_UNROLL(4)
      for (int v = 0; v < Vectors; ++v)
        sums_[r * Vectors + v] = multiply_add(factor, columns[v], sums_[r * Vectors + v]);
    }
  }

  /// Stores the tile, or adds it to C. Of each row's last vector it stores `last_lanes` lanes.
  HWY_INLINE void write(float* c, int64_t ldc, bool accumulate, int64_t last_lanes = kLanes) {
    // The loads all come first: one that follows a store by a multiple of 4 KiB waits for it.
    if (accumulate) {
      HWY_UNROLL(24)
      for (int i = 0; i < Rows * Vectors; ++i)
        sums_[i] += load(c + i / Vectors * ldc + i % Vectors * kLanes);
    }
    HWY_UNROLL(24)
    for (int i = 0; i < Rows * Vectors; ++i) {
      store(sums_[i], c + i / Vectors * ldc + i % Vectors * kLanes,
            i % Vectors + 1 < Vectors ? kLanes : last_lanes);
    }
  }

 private:
  Vec sums_[Rows * Vectors];
};

inline int64_t panel_count(int64_t cols) { return ceil_div(cols, kPanel); }

/// Returns the columns of a run of panels, in a matrix that has `cols` columns.
inline Span panel_columns(Span panels, int64_t cols) {
  return {panels.begin * kPanel, std::min(cols, panels.end * kPanel)};
}

/// Returns the size that cuts `total` into the fewest equal blocks of at most `most`, rounded up to
/// a multiple of `unit`.
inline int64_t even_block(int64_t total, int64_t most, int64_t unit) {
  return round_up(ceil_div(total, ceil_div(total, most)), unit);
}

/// Returns the next part's size, which is at most `most` and does not leave the last part tiny.
inline int64_t next_part(int64_t rest, int64_t most) {
  if (rest <= most) return rest;
  return rest < 2 * most ? (rest + 1) / 2 : most;
}

struct ProductShape {
  int64_t count = 1, rows = 0, cols = 0, depth = 0;
  /// A block has at most this many rows, rounded up to whole tiles, and one panel of this width.
  int64_t most_rows = rows, width = kPanel;
};

/// Gives each thread an equal share of the arithmetic of `count` like products, even where they
/// have few blocks. Calls visit(product, rows, panel) for each block.
template <class Visit>
void share_products(const ProductShape& shape, const Visit& visit) {
  constexpr int64_t kLeastMultiplyAdds = 1 << 18, kLeastTiles = 2;
  // The tiles lie in one line, by product and then by panel. Each is as long as its panel is wide.
  const int64_t tiles = ceil_div(shape.rows, kTileRows), panels = ceil_div(shape.cols, shape.width);
  const int64_t each = tiles * shape.cols;
  const int64_t least = std::max(kLeastMultiplyAdds / (kTileRows * shape.depth),
                                 kLeastTiles * std::min(shape.width, shape.cols));
  parallel_spans(Spans(shape.count * each, least), [&](Span own) {
    for (int64_t product = own.begin / each; product * each < own.end; ++product) {
      for (int64_t panel = 0; panel < panels; ++panel) {
        const Span cols = block(shape.cols, shape.width, panel);
        const auto row_at = [&](int64_t place) {
          const int64_t inside = std::max<int64_t>(place - product * each - cols.begin * tiles, 0);
          return std::min(ceil_div(inside, cols.size()) * kTileRows, shape.rows);
        };
        const Span rows{row_at(own.begin), row_at(own.end)};
        if (rows.size() == 0) continue;
        const int64_t size = even_block(rows.size(), shape.most_rows, kTileRows);
        for (int64_t first = rows.begin; first < rows.end; first += size)
          visit(product, Span{first, std::min(rows.end, first + size)}, panel);
      }
    }
  });
}

/// Describes A. The microkernel reads it one number at a time, so it may have any layout.
struct StridedMatrix {
  const float* data = nullptr;
  int64_t row_stride = 0;
  int64_t depth_stride = 1;
  /// The depth may come in runs, each `run_stride` after the one before.
  int64_t run_length = INT64_MAX;
  int64_t run_stride = 0;
};

/// Queues memory that will be wanted soon. The microkernel prefetches up to a line of it in each
/// pass of its inner loop, where the wait costs nothing. These are only hints, so whatever finds
/// no room or no time is left out.
class Prefetcher {
 public:
  /// Says where one call of the microkernel starts to prefetch, and how far it moves each pass.
  struct Cursor {
    const float* data;
    int64_t step;
  };

  /// The prefetches are spread over this much arithmetic.
  explicit Prefetcher(int64_t multiply_adds) : multiply_adds_(multiply_adds) {}

  /// Queues `rows` rows of `floats` numbers, `stride` apart, from tensor[offset] on. `tensor` may
  /// be null.
  void add(const float* tensor, int64_t offset, int64_t floats, int64_t rows = 1,
           int64_t stride = 0);
  /// Returns the cursor for the next `passes` passes. If nothing is left, it stays on `idle`.
  Cursor take(int64_t passes, const float* idle);

 private:
  struct Rows {
    const float* data;
    int64_t floats, count, stride;
  };
  std::array<Rows, 24> queue_;
  int64_t multiply_adds_, floats_ = 0, step_ = 0, taken_ = 0;
  size_t first_ = 0, end_ = 0;
};

/// B and C are row-major, with rows `ldb` and `ldc` floats apart.
struct GemmParams {
  int64_t m = 0, n = 0, k = 0;
  StridedMatrix a;
  const float* b = nullptr;
  int64_t ldb = 0;
  float* c = nullptr;
  int64_t ldc = 0;
  bool accumulate = false;
  /// The microkernel prefetches as much of this as it has time for. It is usually the next call's
  /// B.
  const float* next = nullptr;
  int64_t next_floats = 0;
  Prefetcher* prefetcher = nullptr;
};

void gemm(const GemmParams& p);

/// Does as gemm for packed operands, and is faster since their strides are constants. A is one
/// strip of [k, kTileRows], and B is strips of [k, kTileCols], which are `b_stride` apart. So the
/// strides of A and B in `p` are not read. Only a strip of kTileRows rows prefetches `p.next`.
void multiply_strips(const GemmParams& p, int64_t b_stride);

/// Sets y[rows, cols] = x[rows, depth] * transposed(weights[cols, depth]), with no packing. The
/// numbers in a row of x must be adjacent.
void dot_products(const StridedMatrix& x, int64_t rows, const float* weights, int64_t depth,
                  int64_t cols, float* y, int64_t y_stride);

/// Sets to[c * to_stride + r] = from[r * from_stride + c].
void transpose(const float* from, int64_t from_stride, float* to, int64_t to_stride, int64_t rows,
               int64_t cols);

}  // namespace trainmark::cpu::TRAINMARK_ISA
HWY_AFTER_NAMESPACE();
