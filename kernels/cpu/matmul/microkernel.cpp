// A tile of C is up to kTileRows rows by kTileVectors vectors. Each round of the microkernel loads
// one row of B, broadcasts one column of A, and does one multiply-add for each vector of the tile.
#include "kernels/cpu/matmul/microkernel.h"

HWY_BEFORE_NAMESPACE();
namespace trainmark::cpu::TRAINMARK_ISA {
namespace {

/// The microkernel prefetches once in each pass of this many rounds. A round of narrow vectors is
/// short, and prefetching in each would take too many instructions.
constexpr int64_t kPassRounds = kLanes == 16 ? 1 : 2;

struct Tile {
  const float* a;
  const float* b;
  float* c;
  int64_t last_lanes;
  Prefetcher::Cursor next, queued;
};

HWY_INLINE void prefetch(Prefetcher::Cursor& cursor) {
  prefetch_to_l2(cursor.data);
  cursor.data += cursor.step;
}

template <int Rows, int Vectors>
void microkernel(const GemmParams& p, const Tile& tile) {
  TileSums<Rows, Vectors> sums;
  HWY_UNROLL(24)
  for (int i = 0; i < Rows * Vectors; ++i)
    hwy::Prefetch(tile.c + i / Vectors * p.ldc + i % Vectors * kLanes);
  const int64_t row_stride = p.a.row_stride, depth_stride = p.a.depth_stride;
  const int64_t ldb = p.ldb;
  const float *run = tile.a, *b = tile.b;
  Prefetcher::Cursor next = tile.next, queued = tile.queued;
  for (int64_t rest = p.k; rest > 0; rest -= p.a.run_length, run += p.a.run_stride) {
    const float* a = run;
    const int64_t rounds = std::min(rest, p.a.run_length);
    for (int64_t d = rounds % kPassRounds; d > 0; --d, a += depth_stride, b += ldb)
      sums.add(a, row_stride, b);
    for (int64_t passes = rounds / kPassRounds; passes > 0; --passes) {
      prefetch(next);
      prefetch(queued);
      HWY_UNROLL(4)
      for (int i = 0; i < kPassRounds; ++i, a += depth_stride, b += ldb) sums.add(a, row_stride, b);
    }
  }
  sums.write(tile.c, p.ldc, p.accumulate, tile.last_lanes);
}

using Microkernel = void (*)(const GemmParams&, const Tile&);

template <int... Index>
constexpr std::array<Microkernel, sizeof...(Index)> microkernels(
    std::integer_sequence<int, Index...>) {
  return {&microkernel<Index / kTileVectors + 1, Index % kTileVectors + 1>...};
}

constexpr auto kMicrokernels =
    microkernels(std::make_integer_sequence<int, kTileRows * kTileVectors>());

/// Takes whole tiles only. It also prefetches the next tile of C.
HWY_NOINLINE void multiply_whole_strips(const GemmParams& p, int64_t b_stride, int64_t cols) {
  constexpr int64_t kUnrolled = 4;
  const int64_t ldc = p.ldc, passes = p.k / kUnrolled;
  const int64_t pause = std::min<int64_t>(2, passes / (2 * kTileRows));
  const int64_t step =
      std::min(kLineFloats, ceil_div(p.next_floats * kUnrolled * kTileCols, cols * p.k));
  const float* next = p.next;
  for (int64_t col = 0; col < cols; col += kTileCols) {
    TileSums<kTileRows> sums;
    const float *a = p.a.data, *b = p.b + col / kTileCols * b_stride;
    const auto run_passes = [&](int64_t count) HWY_ATTR __attribute__((always_inline)) {
      for (; count > 0; --count, next += step) {
        prefetch_to_l2(next);
        HWY_UNROLL(4)
        for (int i = 0; i < kUnrolled; ++i, a += kTileRows, b += kTileCols) sums.add(a, 1, b);
      }
    };
    for (int64_t rest = p.k % kUnrolled; rest > 0; --rest, a += kTileRows, b += kTileCols)
      sums.add(a, 1, b);
    float* c = p.c + col;
    const float* next_c = col + kTileCols < cols ? c + kTileCols : p.c + kTileRows * ldc;
    for (int r = 0; r < kTileRows; ++r) {
      prefetch_to_l2(next_c + r * ldc + kTileCols - 1);
      run_passes(pause);
    }
    run_passes(passes - 2 * kTileRows * pause);
    for (int r = 0; r < kTileRows; ++r) {
      hwy::Prefetch(c + r * ldc + kTileCols - 1);
      run_passes(pause);
    }
    sums.write(c, ldc, p.accumulate);
  }
}

constexpr int64_t kDotCols = kRegisters / 8;

/// Sets y[Rows, count] to the dot products of Rows rows of x with `count` rows of the weights.
template <int Rows>
void dot_tile(const float* x, int64_t x_stride, const float* weights, int64_t depth, int64_t count,
              float* y, int64_t y_stride) {
  Vec sums[Rows][kDotCols];
  const float* columns[kDotCols];
  HWY_UNROLL(4)
  for (int c = 0; c < kDotCols; ++c) {
    columns[c] = weights + std::min<int64_t>(c, count - 1) * depth;
    HWY_UNROLL(4)
    for (int r = 0; r < Rows; ++r) sums[r][c] = zero();
  }
  const int64_t whole = depth / kLanes * kLanes;
  for (int64_t d = 0; d < whole; d += kLanes) {
    HWY_UNROLL(4)
    for (int c = 0; c < kDotCols; ++c) {
      const Vec w = load(columns[c] + d);
      HWY_UNROLL(4)
      for (int r = 0; r < Rows; ++r)
        sums[r][c] = hn::MulAdd(load(x + r * x_stride + d), w, sums[r][c]);
    }
  }
  HWY_UNROLL(4)
  for (int c = 0; c < kDotCols; ++c) {
    HWY_UNROLL(4)
    for (int r = 0; r < Rows; ++r) {
      const Vec rest = load(x + r * x_stride + whole) * load(columns[c] + whole);
      if (c < count) y[r * y_stride + c] = sum_lanes(sums[r][c] + first_lanes(rest, depth - whole));
    }
  }
}

/// Fills each block of four lanes from another row, `stride` apart.
template <class D>
HWY_INLINE hn::Vec<D> load_blocks(D d, const float* from, int64_t stride) {
  constexpr int64_t kBlocks = hn::MaxLanes(D()) / 4;
  if constexpr (kBlocks == 1) {
    return hn::LoadU(d, from);
  } else {
    const hn::Half<D> half;
    return hn::Combine(d, load_blocks(half, from + kBlocks / 2 * stride, stride),
                       load_blocks(half, from, stride));
  }
}

/// Transposes four columns of as many rows as a vector has lanes.
template <class D>
HWY_INLINE void transpose_four_columns(D d, const float* in, int64_t in_stride, float* out,
                                       int64_t out_stride) {
  const auto a = load_blocks(d, in, 4 * in_stride),
             b = load_blocks(d, in + in_stride, 4 * in_stride);
  const auto x = load_blocks(d, in + 2 * in_stride, 4 * in_stride),
             y = load_blocks(d, in + 3 * in_stride, 4 * in_stride);
  const auto low_ax = hn::InterleaveLower(d, a, x), high_ax = hn::InterleaveUpper(d, a, x);
  const auto low_by = hn::InterleaveLower(d, b, y), high_by = hn::InterleaveUpper(d, b, y);
  hn::StoreU(hn::InterleaveLower(d, low_ax, low_by), d, out);
  hn::StoreU(hn::InterleaveUpper(d, low_ax, low_by), d, out + out_stride);
  hn::StoreU(hn::InterleaveLower(d, high_ax, high_by), d, out + 2 * out_stride);
  hn::StoreU(hn::InterleaveUpper(d, high_ax, high_by), d, out + 3 * out_stride);
}

}  // namespace

void Prefetcher::add(const float* tensor, int64_t offset, int64_t floats, int64_t rows,
                     int64_t stride) {
  if (tensor == nullptr || floats <= 0 || rows <= 0 || end_ == queue_.size()) return;
  queue_[end_++] = floats == stride ? Rows{tensor + offset, floats * rows, 1, 0}
                                    : Rows{tensor + offset, floats, rows, stride};
  floats_ += floats * rows;
  const int64_t passes = ceil_div(multiply_adds_, kPassRounds * kTileRows * kTileCols);
  step_ = std::min(ceil_div(floats_, passes) + 1, kLineFloats);
}

Prefetcher::Cursor Prefetcher::take(int64_t passes, const float* idle) {
  if (first_ == end_ || passes == 0) return {idle, 0};
  Rows& rows = queue_[first_];
  const float* data = rows.data + taken_;
  const int64_t rest = rows.floats - taken_;
  // The end of a row goes with this call if it can, since the next would be mostly idle.
  if (rest > std::min(2 * step_, kLineFloats) * passes) {
    taken_ += step_ * passes;
    return {data, step_};
  }
  taken_ = 0;
  rows.data += rows.stride;
  if (--rows.count == 0) ++first_;
  return {data, ceil_div(rest, passes)};
}

void gemm(const GemmParams& p) {
  const int64_t all_vectors = ceil_div(p.n, kLanes), passes = p.k / kPassRounds;
  const Prefetcher::Cursor idle{p.b, 0};
  int64_t prefetched = 0;
  for (int64_t vector = 0; vector < all_vectors;) {
    const int64_t vectors = next_part(all_vectors - vector, kTileVectors), col = vector * kLanes;
    for (int64_t row = 0; row < p.m;) {
      const int64_t rows = next_part(p.m - row, kTileRows);
      const bool more = prefetched < p.next_floats;
      kMicrokernels[(rows - 1) * kTileVectors + vectors - 1](
          p, {p.a.data + row * p.a.row_stride, p.b + col, p.c + row * p.ldc + col,
              p.n - col - (vectors - 1) * kLanes,
              more ? Prefetcher::Cursor{p.next + prefetched, kLineFloats} : idle,
              p.prefetcher != nullptr ? p.prefetcher->take(passes, p.b) : idle});
      prefetched += kLineFloats * passes;
      row += rows;
    }
    vector += vectors;
  }
}

void multiply_strips(const GemmParams& p, int64_t b_stride) {
  const int64_t whole = p.m == kTileRows ? p.n / kTileCols * kTileCols : 0;
  if (whole > 0) multiply_whole_strips(p, b_stride, whole);
  for (int64_t col = whole; col < p.n; col += kTileCols) {
    gemm({.m = p.m,
          .n = std::min(kTileCols, p.n - col),
          .k = p.k,
          .a = {p.a.data, 1, kTileRows},
          .b = p.b + col / kTileCols * b_stride,
          .ldb = kTileCols,
          .c = p.c + col,
          .ldc = p.ldc,
          .accumulate = p.accumulate});
  }
}

void dot_products(const StridedMatrix& x, int64_t rows, const float* weights, int64_t depth,
                  int64_t cols, float* y, int64_t y_stride) {
  constexpr std::array kTiles{&dot_tile<1>, &dot_tile<2>, &dot_tile<3>, &dot_tile<4>};
  for (int64_t col = 0; col < cols; col += kDotCols) {
    for (int64_t row = 0; row < rows; row += std::ssize(kTiles)) {
      kTiles[std::min(rows - row, std::ssize(kTiles)) - 1](
          x.data + row * x.row_stride, x.row_stride, weights + col * depth, depth, cols - col,
          y + row * y_stride + col, y_stride);
    }
  }
}

void transpose(const float* from, int64_t from_stride, float* to, int64_t to_stride, int64_t rows,
               int64_t cols) {
  const int64_t wide_rows = rows / kLanes * kLanes, whole_rows = rows / 4 * 4;
  const int64_t whole_cols = cols / 4 * 4;
  // This reads one line of the source at a time, since rows a power of two apart evict each other.
  for (int64_t first = 0; first < whole_cols; first += kLineFloats) {
    const int64_t end = std::min(whole_cols, first + kLineFloats);
    for (int64_t r = 0; r < whole_rows; r += r < wide_rows ? kLanes : 4) {
      for (int64_t c = first; c < end; c += 4) {
        const float* in = from + r * from_stride + c;
        float* out = to + c * to_stride + r;
        if (r < wide_rows) {  // NOLINT(bugprone-branch-clone): alike only with 128-bit vectors
          transpose_four_columns(Floats(), in, from_stride, out, to_stride);
        } else {
          transpose_four_columns(hn::Full128<float>(), in, from_stride, out, to_stride);
        }
      }
    }
  }
  for (int64_t r = whole_cols < cols ? 0 : whole_rows; r < rows; ++r) {
    for (int64_t c = r < whole_rows ? whole_cols : 0; c < cols; ++c) {
      to[c * to_stride + r] = from[r * from_stride + c];
    }
  }
}

}  // namespace trainmark::cpu::TRAINMARK_ISA
HWY_AFTER_NAMESPACE();
