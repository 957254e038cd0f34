// This GEMM applies weights to each row, as a forward pass and a data gradient do:
//
//   y[rows, cols] = epilogue(x[rows, depth] * weights[depth, cols])
//
// It packs the weights into panels, unless there are too few rows to repay that. The plain version
// is reference::compute for Conv, in tests/support/reference/windows.cpp.
#include "kernels/cpu/matmul/gemm.h"
#include "kernels/cpu/matmul/microkernel.h"

HWY_BEFORE_NAMESPACE();
namespace trainmark::cpu::TRAINMARK_ISA {
namespace {

/// With up to this many rows, packing the weights would cost more than it saves.
constexpr int64_t kFewRows = 24;
constexpr int64_t kMostDepth = 512, kMostRows = 144, kShortRows = 24, kSmallWeights = 1 << 16;
constexpr int64_t kPackedDepth = 256, kStreamedCols = 4096;

}  // namespace

RowGemm::RowGemm(const Im2col& x, int64_t cols, WeightLayout layout, Workspace& workspace)
    : x_(x),
      rows_(x.rows()),
      cols_(cols),
      depth_(x.depth()),
      layout_(layout),
      panel_width_(std::min(kPanel, round_up(cols, kLanes))) {
  if (rows_ <= kFewRows) {
    method_ = layout.transposed ? Method::kDots : Method::kStreamed;
    if (!x.stored()) few_rows_ = workspace.take(rows_ * gathered_stride(depth_));
    // Long runs of the weights stream best, so few columns leave the depth to be divided.
    const int64_t tasks = parts_for(cols * depth_, (layout.transposed ? 4 : 1) * least_tasks());
    col_groups_ = std::min(tasks, ceil_div(cols, layout.transposed ? kLineFloats : kStreamedCols));
    if (!layout.transposed) depth_parts_ = std::min(tasks / col_groups_, depth_ / layout.taps);
    partial_ = workspace.take(rows_ * cols, depth_parts_ - 1);
    return;
  }
  const int64_t panels = panel_count(cols), tasks = 8LL * thread_count();
  packed_ = workspace.take(panels * depth_ * panel_width_);
  depth_block_ = even_block(depth_, kMostDepth, 1);
  // Weights that stay in the second-level cache need no reuse, and short blocks stream best.
  const bool small = depth_ * cols <= kSmallWeights;
  row_block_ =
      even_block(rows_, small ? std::max<int64_t>(kShortRows, 2048 / cols) : kMostRows, kTileRows);
  col_groups_ = std::clamp<int64_t>(tasks / ceil_div(rows_, row_block_), 1, panels);
  if (!x.stored())
    gathered_ = workspace.take_per_thread(row_block_ * gathered_stride(depth_block_));
}

void RowGemm::pack(const float* weights, void* workspace) const {
  if (method_ != Method::kPacked) return;
  const int64_t panels = panel_count(cols_);
  float* packed = packed_.in(workspace);
  if (layout_.transposed) {
    const int64_t pieces = ceil_div(depth_, kPackedDepth);
    const int64_t floats_each = kLineFloats * std::min(depth_, kPackedDepth);
    parallel_spans(ceil_div(cols_, kLineFloats) * pieces, floats_each, [&](Span span) {
      for (int64_t i = span.begin; i < span.end; ++i) {
        const Span cols = block(cols_, kLineFloats, i / pieces),
                   depth = block(depth_, kPackedDepth, i % pieces);
        transpose(weights + cols.begin * depth_ + depth.begin, depth_,
                  packed + (cols.begin / kPanel * depth_ + depth.begin) * panel_width_ +
                      cols.begin % kPanel,
                  panel_width_, cols.size(), depth.size());
      }
    });
    return;
  }
  const int64_t taps = layout_.taps, channels = depth_ / taps;
  parallel_spans(depth_, cols_, [&](Span span) {
    for (int64_t stored = span.begin; stored < span.end; ++stored) {
      const int64_t d = (taps - 1 - stored % taps) * channels + stored / taps;
      for (int64_t panel = 0; panel < panels; ++panel) {
        const Span cols = block(cols_, kPanel, panel);
        copy(weights + stored * cols_ + cols.begin, packed + (panel * depth_ + d) * panel_width_,
             cols.size());
      }
    }
  });
}

void RowGemm::run(const float* x, const float* weights, float* y, const Epilogue& epilogue,
                  const Arguments& memory) const {
  if (method_ == Method::kPacked) {
    run_packed(x, y, epilogue, memory);
    return;
  }
  int64_t stride = depth_;
  if (!x_.stored()) {
    stride = gathered_stride(depth_);
    float* gathered = few_rows_.in(memory.workspace);
    parallel_spans(rows_, depth_, [&](Span rows) {
      x_.gather(x, rows, {0, depth_}, gathered + rows.begin * stride, stride);
    });
    x = gathered;
  }
  const bool finishes = depth_parts_ == 1 && !epilogue.empty();
  parallel_for(depth_parts_ * col_groups_, [&](int64_t task) {
    const int64_t part = task / col_groups_;
    const Span cols =
        line_floats(share(ceil_div(cols_, kLineFloats), col_groups_, task % col_groups_), cols_);
    if (method_ == Method::kDots) {
      dot_products({x, stride}, rows_, weights + cols.begin * depth_, depth_, cols.size(),
                   y + cols.begin, cols_);
    } else {
      run_streamed(x, stride, weights, part == 0 ? y : partial_.in(memory.workspace, part - 1),
                   share(depth_ / layout_.taps, depth_parts_, part), cols);
    }
    if (finishes) apply_epilogue(epilogue, y, y, cols_, {0, rows_}, cols);
  });
  if (depth_parts_ == 1) return;
  add_parts(partial_, depth_parts_, rows_, cols_, y, nullptr, memory.workspace);
  apply_epilogue(epilogue, y, y, cols_, {0, rows_}, {0, cols_});
}

void RowGemm::run_packed(const float* x, float* y, const Epilogue& epilogue,
                         const Arguments& memory) const {
  const int64_t panels = panel_count(cols_), row_blocks = ceil_div(rows_, row_block_);
  // Few blocks would not come out even among many threads.
  if (thread_count() >= kManyThreads && row_blocks < 32 * least_tasks()) {
    // Whole rows stream best, but a few would not repay reading all the weights.
    const int64_t group = rows_ >= kShortRows * least_tasks() ? panels : 1;
    const ProductShape shape{1, rows_, cols_, depth_, row_block_, group * kPanel};
    share_products(shape, [&](int64_t, Span rows, int64_t index) {
      run_block(x, y, epilogue, rows, block(panels, group, index), memory);
    });
    return;
  }
  const int64_t work = row_block_ * (depth_ + cols_);
  parallel_spans(row_blocks * col_groups_, work, [&](Span tasks) {
    for (int64_t task = tasks.begin; task < tasks.end; ++task) {
      run_block(x, y, epilogue, block(rows_, row_block_, task / col_groups_),
                share(panels, col_groups_, task % col_groups_), memory);
    }
  });
}

void RowGemm::run_block(const float* x, float* y, const Epilogue& epilogue, Span rows, Span group,
                        const Arguments& memory) const {
  const float* packed = packed_.in(memory.workspace);
  const Span group_cols = panel_columns(group, cols_);
  Prefetcher prefetcher(rows.size() * depth_ * group_cols.size());
  for (const float* tensor : epilogue.tensors(y)) {
    prefetcher.add(tensor, rows.begin * cols_ + group_cols.begin, group_cols.size(), rows.size(),
                   cols_);
  }
  x_.prefetch(prefetcher, x, {rows.end, std::min(rows_, rows.end + row_block_)}, {0, depth_});
  for (int64_t first = 0; first < depth_; first += depth_block_) {
    const Span depth{first, std::min(depth_, first + depth_block_)};
    StridedMatrix left{x + rows.begin * depth_ + first, depth_};
    if (!x_.stored()) {
      left = {gathered_.own(memory), gathered_stride(depth_block_)};
      x_.gather(x, rows, depth, gathered_.own(memory), left.row_stride);
    }
    for (int64_t panel = group.begin; panel < group.end; ++panel) {
      const Span cols = block(cols_, kPanel, panel);
      const float* right = packed + (panel * depth_ + first) * panel_width_;
      gemm({.m = rows.size(),
            .n = cols.size(),
            .k = depth.size(),
            .a = left,
            .b = right,
            .ldb = panel_width_,
            .c = y + rows.begin * cols_ + cols.begin,
            .ldc = cols_,
            .accumulate = first > 0,
            .next = right + depth_ * panel_width_,
            .next_floats = panel + 1 < group.end ? depth.size() * panel_width_ : 0,
            .prefetcher = &prefetcher});
    }
  }
  if (!epilogue.empty()) apply_epilogue(epilogue, y, y, cols_, rows, group_cols);
}

void RowGemm::run_streamed(const float* x, int64_t x_stride, const float* weights, float* y,
                           Span own_channels, Span cols) const {
  // This reads so few rows of the weights at a time that the hardware's prefetcher follows each.
  constexpr int64_t kStreams = 8;
  const int64_t taps = layout_.taps, channels = depth_ / taps;
  for (int64_t first = own_channels.begin; first < own_channels.end; first += kStreams) {
    for (int64_t tap = 0; tap < taps; ++tap) {
      gemm({.m = rows_,
            .n = cols.size(),
            .k = std::min(kStreams, own_channels.end - first),
            .a = {x + (taps - 1 - tap) * channels + first, x_stride},
            .b = weights + (first * taps + tap) * cols_ + cols.begin,
            .ldb = taps * cols_,
            .c = y + cols.begin,
            .ldc = cols_,
            .accumulate = first + tap > own_channels.begin});
    }
  }
}

}  // namespace trainmark::cpu::TRAINMARK_ISA
HWY_AFTER_NAMESPACE();
