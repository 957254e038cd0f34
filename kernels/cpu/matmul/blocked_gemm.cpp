// A block of b is packed into the thread's own memory, where it stays in the second-level cache
// while tiles of a and c stream past it. That is Goto and van de Geijn's blocking (2008), except
// that nothing waits for memory: each call of the microkernel prefetches a small piece of what
// comes next, and that piece is packed two calls later. Prefetching further ahead would
// fail for rows that lie a power of two apart, since they evict each other.
//
// The plain versions are reference::compute for Conv and its gradients, in
// tests/support/reference/windows.cpp.
#include "kernels/cpu/matmul/blocked_gemm.h"

#include "kernels/cpu/matmul/microkernel.h"

HWY_BEFORE_NAMESPACE();
namespace trainmark::cpu::TRAINMARK_ISA {
namespace {

/// Two blocks of b must fit the second-level cache, which is 1 MiB or more beside AVX-512.
constexpr int64_t kBlockFloats = kLanes == 16 ? 72 << 10 : 48 << 10;
/// A block of c stays in the third-level cache, and has enough rows to repay packing b.
constexpr int64_t kMostBlockRows = 1584, kLeastBlockRows = 192;
constexpr int64_t kPieceRows = 16, kSlices = 4, kLinesInARun = kPanel / kLineFloats;
/// A packed panel is a few strips of [depth, kStrip], one after another. A strip is as wide as a
/// tile, so the microkernel reads consecutive lines, which fill all sets of the first-level cache.
constexpr int64_t kStrip = std::max(kTileCols, kLineFloats);

/// Lists what one call of the microkernel does on the side, a cache line in each round. A run is
/// kPanel numbers.
struct SideWork {
  std::array<const float*, 64> prefetches;
  int64_t prefetch_runs = 0;
  /// It copies this many runs, `from_stride` apart, to consecutive rows of a packed panel.
  int64_t copy_runs = 0, from_stride = 0;
  const float* from = nullptr;
  float* to = nullptr;

  HWY_INLINE void prefetch(const float* first, int64_t runs, int64_t stride) {
    runs = std::min(runs, std::ssize(prefetches) - prefetch_runs);
    for (int64_t run = 0; run < runs; ++run) prefetches[prefetch_runs + run] = first + run * stride;
    prefetch_runs += runs;
  }
};

/// Multiplies a few rows of a by a packed panel of b.
struct PanelProduct {
  const float* a;
  int64_t lda;
  const float* b;
  int64_t strip_floats;
  float* c;
  int64_t ldc, depth;
  bool accumulate;
};

/// A packed a is a strip like those of b, with the depth along its rows.
template <int Rows, bool kPackedA>
void multiply_panel(const PanelProduct& p, const SideWork& side) {
  const int64_t row_stride = kPackedA ? 1 : p.lda;
  int64_t next_run = 0, copies = side.copy_runs;
  for (int64_t col = 0; col < kPanel; col += kTileCols) {
    TileSums<Rows> sums;
    const float *a = p.a, *b = p.b + col / kStrip * p.strip_floats + col % kStrip;
    const float* const end = b + p.depth * kStrip;
    const auto round = [&]() HWY_ATTR __attribute__((always_inline)) {
      sums.add(a, row_stride, b);
      a += kPackedA ? kStrip : 1;
      b += kStrip;
    };
    const int64_t last = std::min(side.prefetch_runs, next_run + p.depth / kLinesInARun - copies);
    for (; next_run < last; ++next_run) {
      const float* run = side.prefetches[next_run];
      HWY_UNROLL(4)
      for (int64_t i = 0; i < kPanel; i += kLineFloats) {
        prefetch_to_l2(run + i);
        round();
      }
    }
    const float* from = side.from;
    for (float* to = side.to; copies > 0; --copies, from += side.from_stride, to += kStrip) {
      HWY_UNROLL(4)
      for (int64_t i = 0; i < kPanel; i += kLineFloats) {
        copy(from + i, to + i / kStrip * p.strip_floats + i % kStrip, kLineFloats);
        round();
      }
    }
    HWY_UNROLL(2)
    while (b != end) round();
    sums.write(p.c + col, p.ldc, p.accumulate);
  }
}

template <bool kPackedA>
constexpr std::array kPanelKernels{&multiply_panel<1, kPackedA>, &multiply_panel<2, kPackedA>,
                                   &multiply_panel<3, kPackedA>, &multiply_panel<4, kPackedA>,
                                   &multiply_panel<5, kPackedA>, &multiply_panel<6, kPackedA>};

/// Copies a block of a matrix into panels, a piece of kPieceRows by kPanel numbers at a time.
class Packer {
 public:
  Packer() = default;
  /// The panels' rows are the block's columns if `transposes` is set, and otherwise its rows.
  Packer(const Im2col& matrix, const float* data, Span rows, Span cols, bool transposes, float* to,
         int64_t strip_floats)
      : matrix_(&matrix),
        data_(data),
        stride_(matrix.stored() ? matrix.depth() : 0),
        rows_(rows),
        cols_(cols),
        transposes_(transposes),
        to_(to),
        strip_floats_(strip_floats),
        prefetched_{rows.begin, cols.begin},
        copied_(prefetched_) {}

  bool done() const { return copied_.row >= rows_.end; }

  /// Has the next piece prefetched, and copies the one of two calls ago, which has arrived. If
  /// `side_copies` is set, the microkernel has the time to do a plain copy.
  void step(SideWork& side, bool side_copies) {
    if (++steps_ > 2) copy_piece(side_copies ? &side : nullptr);
    if (prefetched_.row >= rows_.end) return;
    const auto [rows, cols] = take_piece(prefetched_);
    if (stride_ > 0) {
      side.prefetch(data_ + rows.begin * stride_ + cols.begin, rows.size(), stride_);
    } else {
      matrix_->locate(data_, rows, cols.begin, [&](const float* run) { side.prefetch(run, 1, 0); });
    }
  }

  void finish() {
    while (!done()) copy_piece(nullptr);
  }

 private:
  struct Cursor {
    int64_t row = 0, col = 0;
  };

  std::pair<Span, Span> take_piece(Cursor& at) const {
    const Span rows{at.row, std::min(rows_.end, at.row + kPieceRows)};
    const Span cols{at.col, std::min(cols_.end, at.col + kPanel)};
    at = cols.end < cols_.end ? Cursor{rows.begin, cols.end} : Cursor{rows.end, cols_.begin};
    return {rows, cols};
  }

  void copy_piece(SideWork* side) {
    const auto [rows, cols] = take_piece(copied_);
    const int64_t down = rows.begin - rows_.begin, across = cols.begin - cols_.begin;
    const float* from = data_ + rows.begin * stride_ + cols.begin;
    if (transposes_) {
      transpose(from, stride_,
                to_ + down / kStrip * strip_floats_ + across * kStrip + down % kStrip, kStrip,
                rows.size(), cols.size());
      return;
    }
    float* to = to_ + across / kStrip * strip_floats_ + down * kStrip;
    if (side == nullptr || stride_ == 0 || cols.size() < kPanel) {
      gather(rows, cols, to);
      return;
    }
    side->copy_runs = rows.size();
    side->from_stride = stride_;
    side->from = from;
    side->to = to;
  }

  // Finding a row's pixels costs more than copying it twice, so it is done once for all strips.
  void gather(Span rows, Span cols, float* to) const {
    if (cols.size() <= kStrip) {
      matrix_->gather(data_, rows, cols, to, kStrip);
      return;
    }
    alignas(64) float piece[kPieceRows * kPanel + kLanes];
    matrix_->gather(data_, rows, cols, piece, kPanel);
    for (int64_t col = 0; col < cols.size(); col += kStrip, to += strip_floats_) {
      for (int64_t row = 0; row < rows.size(); ++row)
        copy(piece + row * kPanel + col, to + row * kStrip, kStrip);
    }
  }

  const Im2col* matrix_ = nullptr;
  const float* data_ = nullptr;
  int64_t stride_ = 0;
  Span rows_, cols_;
  bool transposes_ = false;
  float* to_ = nullptr;
  int64_t strip_floats_ = 0, steps_ = 0;
  Cursor prefetched_, copied_;
};

}  // namespace

struct BlockedGemm::Block {
  Span rows, cols, depth;
  int64_t part = 0;
  /// These say whether it starts or ends the sum of its part of c.
  bool first = false, last = false;
};

/// Takes one thread through consecutive blocks.
class BlockedGemm::Pipeline {
 public:
  struct Tensors {
    const float *a, *b;
    float *c, *a_sums;
    Epilogue epilogue;
  };

  Pipeline(const BlockedGemm& plan, const Tensors& tensors, const Arguments& memory)
      : plan_(plan), t_(tensors), memory_(memory) {}

  void run(Span blocks) {
    next_ = plan_.block_at(blocks.begin);
    start_packing_b();
    start_packing_a(next_, next_.rows.begin);
    for (int64_t index = blocks.begin; index < blocks.end; ++index) {
      now_ = std::exchange(next_, index + 1 < blocks.end ? plan_.block_at(index + 1) : Block{});
      b_packer_.finish();
      b_ = plan_.packed_b_[b_side_].own(memory_);
      start_packing_b();
      const int64_t size = plan_.rows_ * plan_.cols_;
      c_ = now_.part == 0 ? t_.c : plan_.partial_.in(memory_.workspace, now_.part - 1);
      if (plan_.a_.transposed) {
        run_packed_rows(now_.part == 0 || t_.a_sums == nullptr ? t_.a_sums : c_ + size);
      } else {
        run_rows(now_.rows, t_.a + now_.rows.begin * plan_.depth_ + now_.depth.begin);
      }
    }
  }

 private:
  void start_packing_b() {
    b_side_ ^= 1U;
    const bool transposes = plan_.b_.transposed;
    b_packer_ = {plan_.b_.matrix,
                 t_.b,
                 transposes ? next_.cols : next_.depth,
                 transposes ? next_.depth : next_.cols,
                 transposes,
                 plan_.packed_b_[b_side_].own(memory_),
                 plan_.strip_floats_};
  }

  void start_packing_a(const Block& block, int64_t row) {
    if (!plan_.a_.transposed) return;
    a_side_ ^= 1U;
    a_packer_ = {plan_.a_.matrix,
                 t_.a,
                 block.depth,
                 {row, std::min(block.rows.end, row + kPanel)},
                 false,
                 plan_.packed_a_[a_side_].own(memory_),
                 plan_.strip_floats_};
  }

  void run_packed_rows(float* a_sums) {
    for (int64_t first = now_.rows.begin; first < now_.rows.end; first += kPanel) {
      const Span rows{first, std::min(now_.rows.end, first + kPanel)};
      a_packer_.finish();
      const float* a = plan_.packed_a_[a_side_].own(memory_);
      if (rows.end < now_.rows.end) {
        start_packing_a(now_, rows.end);
      } else {
        start_packing_a(next_, next_.rows.begin);
      }
      for (int64_t row = first; row < rows.end; row += kStrip, a += plan_.strip_floats_) {
        const Span strip{row, std::min(rows.end, row + kStrip)};
        run_rows(strip, a);
        if (a_sums == nullptr || now_.cols.begin > 0) continue;
        if (now_.first) clear(a_sums + row, strip.size());
        add_rows(a, kStrip, now_.depth.size(), a_sums + row, strip.size());
      }
    }
  }

  void run_rows(Span rows, const float* a) {
    const bool packed = plan_.a_.transposed, finishes = now_.last && !t_.epilogue.empty();
    const int64_t lda = plan_.depth_, ldc = plan_.cols_, panels = panel_count(now_.cols.size());
    const auto& kernels = packed ? kPanelKernels<true> : kPanelKernels<false>;
    for (Span tile{rows.begin, rows.begin}; tile.end < rows.end;) {
      tile = {tile.end, tile.end + next_part(rows.end - tile.end, kTileRows)};
      const float* own = a + (tile.begin - rows.begin) * (packed ? 1 : lda);
      for (int64_t panel = 0; panel < panels; ++panel) {
        const int64_t col = now_.cols.begin + panel * kPanel, at = tile.begin * ldc + col;
        const PanelProduct product{.a = own,
                                   .lda = lda,
                                   .b = b_ + panel * kPanel / kStrip * plan_.strip_floats_,
                                   .strip_floats = plan_.strip_floats_,
                                   .c = c_ + at,
                                   .ldc = ldc,
                                   .depth = now_.depth.size(),
                                   .accumulate = !now_.first};
        Packer& packer = a_packer_.done() ? b_packer_ : a_packer_;
        const bool whole = now_.cols.end - col >= kPanel;
        SideWork side;
        side.prefetch(product.c, tile.size(), ldc);
        if (!packer.done())
          packer.step(side, whole && product.depth >= 3 * kPieceRows * kLinesInARun);
        if (!packed) add_next_rows_of_a(tile, panel, panels, side);
        for (const float* tensor : {t_.epilogue.residual, t_.epilogue.activated}) {
          if (finishes && tensor != nullptr && tensor != c_)
            side.prefetch(tensor + at, tile.size(), ldc);
        }
        if (whole) {
          kernels[tile.size() - 1](product, side);
        } else {
          multiply_edge(product, tile.size(), now_.cols.end - col);
        }
      }
      if (finishes) apply_epilogue(t_.epilogue, c_, c_, ldc, tile, now_.cols);
    }
  }

  /// Adds one panel's share of the tile of a that follows this one.
  void add_next_rows_of_a(Span tile, int64_t panel, int64_t panels, SideWork& side) const {
    const Block& block = tile.end < now_.rows.end ? now_ : next_;
    const int64_t row = tile.end < now_.rows.end ? tile.end : next_.rows.begin;
    for (int64_t d = block.depth.begin + panel * kPanel; d < block.depth.end; d += panels * kPanel)
      side.prefetch(t_.a + row * plan_.depth_ + d, kTileRows, plan_.depth_);
  }

  void multiply_edge(const PanelProduct& p, int64_t rows, int64_t cols) const {
    for (int64_t col = 0; col < cols; col += kStrip) {
      gemm({.m = rows,
            .n = std::min(kStrip, cols - col),
            .k = p.depth,
            .a = plan_.a_.transposed ? StridedMatrix{p.a, 1, kStrip} : StridedMatrix{p.a, p.lda},
            .b = p.b + col / kStrip * p.strip_floats,
            .ldb = kStrip,
            .c = p.c + col,
            .ldc = p.ldc,
            .accumulate = p.accumulate});
    }
  }

  const BlockedGemm& plan_;
  Tensors t_;
  const Arguments& memory_;
  Block now_, next_;
  Packer a_packer_, b_packer_;
  /// These say which of the two buffers is being packed.
  size_t a_side_ = 0, b_side_ = 0;
  const float* b_ = nullptr;
  float* c_ = nullptr;
};

BlockedGemm::BlockedGemm(const GemmOperand& a, const GemmOperand& b, Workspace& workspace)
    : a_(a), b_(b), rows_(a.rows()), cols_(b.cols()), depth_(b.rows()) {
  // A packed a needs room in the cache too, and more columns to repay its packing.
  const int64_t most_depth = a.transposed ? 256 : 384;
  col_block_ = even_block(cols_, kBlockFloats / most_depth / kPanel * kPanel, kPanel);
  // Each thread should get several tasks. They come from shorter blocks of rows while those still
  // repay packing b, and then from parts of the depth.
  const int64_t wanted = ceil_div(6LL * thread_count(), ceil_div(cols_, col_block_));
  const int64_t unit = a.transposed ? kPanel : kTileRows;
  const int64_t row_blocks =
      std::max(ceil_div(rows_, kMostBlockRows),
               std::min(wanted, rows_ / (b.transposed ? 2 * kLeastBlockRows : kLeastBlockRows)));
  if (a.transposed) {
    parts_ = std::clamp<int64_t>(depth_ / (4 * most_depth), 1, ceil_div(wanted, row_blocks));
  }
  row_block_ = round_up(ceil_div(rows_, row_blocks), unit);
  const bool has_too_few = thread_count() >= kManyThreads && task_count() < 4LL * thread_count();
  if (has_too_few) choose_smaller_blocks(unit);
  depth_blocks_ = ceil_div(depth_, parts_ * most_depth);
  if (thread_count() > 1 && row_block_ >= kSlices * kPanel && !has_too_few)
    sliced_tasks_ = std::min<int64_t>(task_count(), thread_count());
  whole_tasks_ = task_count() - sliced_tasks_;
  // A gather may write a vector past a strip's end.
  strip_floats_ = ceil_div(depth_, parts_ * depth_blocks_) * kStrip + kLineFloats;
  for (ThreadRegion& region : packed_b_)
    region = workspace.take_per_thread(col_block_ / kStrip * strip_floats_);
  for (ThreadRegion& region : packed_a_)
    region = workspace.take_per_thread(a.transposed ? kPanel / kStrip * strip_floats_ : 0);
  partial_ = workspace.take(rows_ * cols_ + rows_, parts_ - 1);
}

int64_t BlockedGemm::task_count() const {
  return parts_ * ceil_div(rows_, row_block_) * ceil_div(cols_, col_block_);
}

// Smaller blocks pack more often, and parts of the depth must be added up afterwards.
void BlockedGemm::choose_smaller_blocks(int64_t row_unit) {
  constexpr int64_t kPackingCost = 16, kLeastDepth = 128;
  const int64_t threads = least_tasks(), most_cols = col_block_, most_rows = row_block_;
  const int64_t most_parts =
      a_.transposed ? std::clamp<int64_t>(depth_ / kLeastDepth, 1, threads) : 1;
  std::tuple best{INT64_MAX, row_block_, col_block_, parts_};
  for (col_block_ = kPanel; col_block_ <= most_cols; col_block_ += kPanel) {
    for (row_block_ = row_unit; row_block_ <= most_rows; row_block_ += row_unit) {
      const int64_t packed = col_block_ + (a_.transposed ? row_block_ : 0);
      for (parts_ = 1; parts_ <= most_parts; ++parts_) {
        const int64_t task =
            ceil_div(depth_, parts_) * (row_block_ * col_block_ + kPackingCost * packed);
        const int64_t sum =
            parts_ > 1 ? kLoopCost + kPassingCost * parts_ * rows_ * cols_ / threads : 0;
        best = std::min(
            best, {ceil_div(task_count(), threads) * task + sum, row_block_, col_block_, parts_});
      }
    }
  }
  std::tie(std::ignore, row_block_, col_block_, parts_) = best;
}

// The blocks of one task are consecutive, and neighbouring tasks read the same rows of a. The last
// tasks are cut into slices, so that the threads finish together.
BlockedGemm::Block BlockedGemm::block_at(int64_t index) const {
  const int64_t col_blocks = ceil_div(cols_, col_block_), row_blocks = ceil_div(rows_, row_block_);
  const int64_t step = index % depth_blocks_, slice = index / depth_blocks_ - whole_tasks_;
  const int64_t task = whole_tasks_ + (slice < 0 ? slice : slice / kSlices);
  const int64_t part = task / (col_blocks * row_blocks);
  Span rows = block(rows_, row_block_, task / col_blocks % row_blocks);
  if (slice >= 0) {
    const int64_t unit = a_.transposed ? kPanel : kTileRows;
    const Span units = share(ceil_div(rows.size(), unit), kSlices, slice % kSlices);
    rows = {rows.begin + units.begin * unit, std::min(rows.end, rows.begin + units.end * unit)};
  }
  return {rows,
          block(cols_, col_block_, task % col_blocks),
          share(depth_, parts_ * depth_blocks_, part * depth_blocks_ + step),
          part,
          step == 0,
          step + 1 == depth_blocks_};
}

void BlockedGemm::run(const float* a, const float* b, float* c, const Epilogue& epilogue,
                      float* a_sums, const Arguments& memory) const {
  // A thread's first block cannot be packed ahead, so it takes several whole tasks at a time.
  const int64_t spans = std::min<int64_t>(whole_tasks_, 32LL * thread_count());
  parallel_for(spans + sliced_tasks_ * kSlices, [&](int64_t index) {
    const int64_t slice = whole_tasks_ + index - spans;
    const Span own = index < spans ? share(whole_tasks_, spans, index) : Span{slice, slice + 1};
    const Span blocks{own.begin * depth_blocks_, own.end * depth_blocks_};
    if (block_at(blocks.begin).rows.size() > 0)
      Pipeline(*this, {a, b, c, a_sums, epilogue}, memory).run(blocks);
  });
  add_parts(partial_, parts_, rows_, cols_, c, a_sums, memory.workspace);
}

}  // namespace trainmark::cpu::TRAINMARK_ISA
HWY_AFTER_NAMESPACE();
