// All threads pack a slab of each operand into the order in which the microkernel reads it, and
// then multiply the slabs. A panel of b stays in the second-level cache while strips of a stream
// past it. The microkernel has no work on the side, for which AVX2's sixteen registers leave no
// room.
//
// The plain versions are reference::compute for Conv and its gradients, in
// tests/support/reference/windows.cpp.
#include "kernels/cpu/matmul/packed_gemm.h"

#include "kernels/cpu/matmul/microkernel.h"

HWY_BEFORE_NAMESPACE();
namespace trainmark::cpu::TRAINMARK_ISA {
namespace {

/// A panel of b takes half of a second-level cache of 512 KiB, and a slab about 16 MiB.
constexpr int64_t kSlabDepth = 1024, kSlabSide = 4224;
constexpr int64_t kMostTaskRows = 576, kLeastTaskRows = 48;

/// Reads up to kRows by kSlabDepth numbers of a matrix: in place if it is stored, else gathered.
template <int64_t kRows>
class Piece {
 public:
  Piece(const Im2col& matrix, const float* tensor) : matrix_(matrix), tensor_(tensor) {}

  int64_t pitch() const { return matrix_.stored() ? matrix_.depth() : kPitch; }
  const float* read(Span rows, Span cols) {
    if (matrix_.stored()) return tensor_ + rows.begin * pitch() + cols.begin;
    matrix_.gather(tensor_, rows, cols, gathered_, kPitch);
    return gathered_;
  }

 private:
  static constexpr int64_t kPitch = kSlabDepth + kLineFloats;
  const Im2col& matrix_;
  const float* tensor_;
  alignas(64) float gathered_[kRows * kPitch];
};

/// Holds a slab of an operand. Its side, which is a's rows or b's columns, is cut into strips of
/// [depth, kWidth].
template <int64_t kWidth>
struct Strips {
  float* data;
  Span side, depth;

  /// The gap between strips spreads them over the cache's sets, and takes what a store spills.
  int64_t stride() const { return round_up(depth.size() * kWidth, kLineFloats) + kLineFloats; }
  int64_t count() const { return ceil_div(side.size(), kWidth); }
  int64_t floats() const { return count() * stride(); }
  float* at(int64_t strip) const { return data + strip * stride(); }
  /// Returns the part of the operand's side that a run of strips holds.
  Span side_of(Span strips) const {
    return {side.begin + strips.begin * kWidth,
            std::min(side.end, side.begin + strips.end * kWidth)};
  }

  /// Packs a matrix of [side, depth].
  void pack_transposed(const Im2col& matrix, const float* tensor) const {
    // A narrow strip is transposed as a whole vector, whose last lanes the next store overwrites.
    constexpr int64_t kRead = std::max(kWidth, kLanes);
    parallel_spans(count(), kWidth * depth.size(), [&](Span strips) {
      Piece<kRead> piece(matrix, tensor);
      for (int64_t strip = strips.begin; strip < strips.end; ++strip) {
        const Span rows = side_of({strip, strip + 1});
        const bool is_whole = rows.begin + kRead <= side.end && depth.size() % 4 == 0;
        transpose(piece.read(rows, depth), piece.pitch(), at(strip), kWidth,
                  is_whole ? kRead : rows.size(), depth.size());
      }
    });
  }

  /// Packs a matrix of [depth, side].
  void pack(const Im2col& matrix, const float* tensor) const {
    constexpr int64_t kStreams = 8, kPieceStrips = kSlabDepth / kWidth;
    parallel_spans(ceil_div(depth.size(), kStreams), kStreams * side.size(), [&](Span groups) {
      Piece<kStreams> piece(matrix, tensor);
      for (int64_t group = groups.begin; group < groups.end; ++group) {
        const Span rows = block(depth.size(), kStreams, group);
        for (int64_t index = 0; index * kPieceStrips < count(); ++index) {
          const Span strips = block(count(), kPieceStrips, index);
          copy_rows(piece.read({depth.begin + rows.begin, depth.begin + rows.end}, side_of(strips)),
                    piece.pitch(), rows, strips);
        }
      }
    });
  }

  void copy_rows(const float* from, int64_t pitch, Span rows, Span strips) const {
    const int64_t step = stride();
    float* to = at(strips.begin) + rows.begin * kWidth;
    for (int64_t rest = strips.size(); rest > 0; --rest, from += kWidth, to += step) {
      for (int64_t i = 0; i < rows.size() * kWidth; i += kLineFloats)
        hwy::Prefetch(to + 2 * step + i);
      for (int64_t row = 0; row < rows.size(); ++row)
        std::memcpy(to + row * kWidth, from + row * pitch, kWidth * sizeof(float));
    }
  }
};

using RowStrips = Strips<kTileRows>;
using ColumnStrips = Strips<kTileCols>;

/// Multiplies two packed slabs.
struct SlabProduct {
  RowStrips a;
  ColumnStrips b;
  float* c;
  int64_t ldc;
  /// It is empty unless these slabs end the sum.
  Epilogue epilogue;
  float* a_sums;

  void run() const {
    constexpr int64_t kPanelStrips = kPanel / kTileCols;
    // A block of rows stays in the third-level cache while the panels pass by.
    const int64_t rows = even_block(a.side.size(), kMostTaskRows, kTileRows);
    const ProductShape shape{ceil_div(a.side.size(), rows), rows, b.side.size(), a.depth.size()};
    share_products(shape, [&](int64_t row_block, Span own, int64_t panel) {
      const int64_t end = std::min(a.side.size(), row_block * rows + own.end);
      for (int64_t row = row_block * rows + own.begin; row < end; row += kTileRows)
        run_strip(row / kTileRows, block(b.count(), kPanelStrips, panel));
    });
  }

  void run_strip(int64_t strip, Span b_strips) const {
    const Span rows = a.side_of({strip, strip + 1}), cols = b.side_of(b_strips);
    for (const float* tensor : {epilogue.residual, epilogue.activated}) {
      for (int64_t row = rows.begin; tensor != nullptr && row < rows.end; ++row) {
        for (int64_t col = cols.begin; col < cols.end; col += kLineFloats)
          prefetch_to_l2(tensor + row * ldc + col);
      }
    }
    const bool accumulates = a.depth.begin > 0;
    multiply_strips({.m = rows.size(),
                     .n = cols.size(),
                     .k = a.depth.size(),
                     .a = {a.at(strip)},
                     .b = b.at(b_strips.begin),
                     .c = c + rows.begin * ldc + cols.begin,
                     .ldc = ldc,
                     .accumulate = accumulates,
                     .next = a.at(strip + 1),
                     .next_floats = kTileRows * a.depth.size()},
                    b.stride());
    if (!epilogue.empty()) apply_epilogue(epilogue, c, c, ldc, rows, cols);
    if (a_sums == nullptr || cols.begin > 0) return;
    if (!accumulates) clear(a_sums + rows.begin, rows.size());
    add_rows(a.at(strip), kTileRows, a.depth.size(), a_sums + rows.begin, rows.size());
  }
};

}  // namespace

// Beside AVX-512 the arithmetic is twice as fast, so packing must overlap it.
bool PackedGemm::suits(const GemmOperand& a, const GemmOperand& b) {
  // Patches must be copied in any case, so they repay their packing sooner.
  const int64_t least_side = a.matrix.stored() && b.matrix.stored() ? 256 : 128;
  // The depth is not divided, so a small gradient would leave many threads idle.
  const bool fills_threads =
      !a.transposed || a.rows() * panel_count(b.cols()) >= kLeastTaskRows * least_tasks();
  return HWY_TARGET == HWY_AVX2 && fills_threads &&
         std::min({a.rows(), a.cols(), b.cols()}) >= least_side;
}

PackedGemm::PackedGemm(const GemmOperand& a, const GemmOperand& b, Workspace& workspace)
    : a_(a),
      b_(b),
      slab_rows_(even_block(a.rows(), kSlabSide, kTileRows)),
      slab_cols_(even_block(b.cols(), kSlabSide, kPanel)),
      slab_depth_(even_block(a.cols(), kSlabDepth, kLineFloats)),
      packed_a_(workspace.take(RowStrips{nullptr, {0, slab_rows_}, {0, slab_depth_}}.floats())),
      packed_b_(workspace.take(ColumnStrips{nullptr, {0, slab_cols_}, {0, slab_depth_}}.floats())) {
}

void PackedGemm::run(const float* a, const float* b, float* c, const Epilogue& epilogue,
                     float* a_sums, const Arguments& memory) const {
  const int64_t rows = a_.rows(), cols = b_.cols(), depth = a_.cols();
  for (int64_t k = 0; k * slab_depth_ < depth; ++k) {
    const Span part = block(depth, slab_depth_, k);
    for (int64_t i = 0; i * slab_rows_ < rows; ++i) {
      const RowStrips left{packed_a_.in(memory.workspace), block(rows, slab_rows_, i), part};
      a_.transposed ? left.pack(a_.matrix, a) : left.pack_transposed(a_.matrix, a);
      for (int64_t j = 0; j * slab_cols_ < cols; ++j) {
        const ColumnStrips right{packed_b_.in(memory.workspace), block(cols, slab_cols_, j), part};
        const bool is_packed = i > 0 && slab_cols_ >= cols;
        if (!is_packed)
          b_.transposed ? right.pack_transposed(b_.matrix, b) : right.pack(b_.matrix, b);
        SlabProduct{left, right, c, cols, part.end == depth ? epilogue : Epilogue(), a_sums}.run();
      }
    }
  }
}

}  // namespace trainmark::cpu::TRAINMARK_ISA
HWY_AFTER_NAMESPACE();
