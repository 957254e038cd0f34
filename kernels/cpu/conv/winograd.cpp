// This is the forward pass and the data gradient by Winograd's algorithm. For each tile d of the
// input and each filter g, with the transforms of winograd_forms.h:
//
//   tile of y = A^T [sum over input channels of (G g G^T) . (B^T d B)] A
//
// At each point of a tile, that sum is a GEMM of [tiles, C] by [C, K]. The loops go by blocks of
// tiles, then by blocks of input channels, and then by panels of output channels. The plain
// versions are reference::compute for Conv and ConvDataGrad, in
// tests/support/reference/windows.cpp.
#include "kernels/cpu/conv/convolutions.h"
#include "kernels/cpu/conv/winograd_split.h"

HWY_BEFORE_NAMESPACE();
namespace trainmark::cpu::TRAINMARK_ISA {
namespace {

constexpr int64_t kMostBlockIns = 4 * kPanel;

/// Gives the channels of the weights that one round of GEMMs uses.
struct Weights {
  Span ins, outs;
};

/// Holds what both ways of dividing the work share.
class WinogradKernel : public WorkspaceKernel {
 protected:
  WinogradKernel(WinogradTiles tiles, Correlation correlation)
      : WorkspaceKernel(tiles.name()),
        tiles_(std::move(tiles)),
        c_(std::move(correlation)),
        in_(c_.geometry.in_channels),
        out_(c_.geometry.out_channels),
        points_(tiles_.form().points()),
        zeros_(workspace_.take(in_)),
        taps_(workspace_.take_per_thread(tiles_.form().taps() * kLineFloats * kPanel)) {}

  void transform_filter(const Arguments& a, Weights weights, const PointMatrices& layout,
                        float* to) const {
    const int64_t taps = tiles_.form().taps();
    const Span outs = weights.outs;
    for (int64_t first = weights.ins.begin; first < weights.ins.end; first += kLineFloats) {
      const int64_t count = std::min(kLineFloats, weights.ins.end - first);
      std::array<const float*, kMostPoints> sources;
      for (int64_t tap = 0; tap < taps; ++tap) {
        if (c_.flipped) {
          sources[tap] =
              a.in(Correlation::kFilter) + (first * taps + taps - 1 - tap) * out_ + outs.begin;
          continue;
        }
        float* transposed_taps = taps_.own(a) + tap * kLineFloats * kPanel;
        transpose(a.in(Correlation::kFilter) + (outs.begin * taps + tap) * in_ + first, taps * in_,
                  transposed_taps, kPanel, outs.size(), count);
        sources[tap] = transposed_taps;
      }
      for (int64_t i = 0; i < count; ++i, to += layout.width()) {
        tiles_.form().filter(sources.data(), i * (c_.flipped ? taps * out_ : kPanel), outs.size(),
                             to, layout.point_stride());
      }
    }
  }

  /// Transforms on all threads, into a copy of `panels` for each panel.
  void transform_whole_filter(const Arguments& a, const PointMatrices& layout,
                              const Region& panels) const {
    // A piece is a cache line of input channels, or a quarter of that if some threads would get
    // none.
    const bool has_few = panel_count(out_) * ceil_div(in_, kLineFloats) < least_tasks();
    const int64_t ins = has_few ? kLineFloats / 4 : kLineFloats, each = ceil_div(in_, ins);
    parallel_spans(panel_count(out_) * each, points_ * ins * kPanel, [&](Span pieces) {
      for (int64_t piece = pieces.begin; piece < pieces.end; ++piece) {
        const Weights weights{block(in_, ins, piece % each), block(out_, kPanel, piece / each)};
        transform_filter(a, weights, layout,
                         panels.in(a.workspace, piece / each) + weights.ins.begin * layout.width());
      }
    });
  }

  HWY_FLATTEN void write_tile(const float* products, int64_t stride, int64_t tile, Span outs,
                              const Epilogue epilogue, float* y) const {
    HWY_ALIGN float results[kMostPoints * kPanel];
    tiles_.form().output(products, stride, outs.size(), results);
    const WinogradTiles::Offsets offsets = tiles_.output_offsets(tile);
    const int64_t outputs = tiles_.outputs();
    for (int64_t i = 0; i < outputs; ++i) {
      if (offsets[i] < 0) continue;
      epilogue.write(results + i * kPanel, y, offsets[i] + outs.begin, outs.begin, outs.size());
    }
  }

  WinogradTiles tiles_;
  Correlation c_;
  int64_t in_, out_, points_;
  Region zeros_;
  ThreadRegion taps_;
};

class StagedCorrelation final : public WinogradKernel {
 public:
  StagedCorrelation(WinogradTiles tiles, Correlation correlation)
      : WinogradKernel(std::move(tiles), std::move(correlation)),
        inputs_{tiles_.count(), in_},
        products_{tiles_.count(), out_},
        filter_{in_, std::min(out_, kPanel)},
        input_region_(workspace_.take(points_ * inputs_.point_stride())),
        product_region_(workspace_.take(points_ * products_.point_stride())),
        filter_region_(workspace_.take(points_ * filter_.point_stride(), panel_count(out_))) {
    name_ += ", staged";
  }

  void run(const Arguments& a) override {
    clear(zeros_.in(a.workspace), zeros_.stride);
    const int64_t tiles = tiles_.count(), panels = panel_count(out_);
    transform_whole_filter(a, filter_, filter_region_);
    tiles_.transform_all_inputs(a.in(Correlation::kSource), zeros_.in(a.workspace), inputs_,
                                input_region_.in(a.workspace));
    share_products({points_, tiles, out_, in_, kMostTiles},
                   [&](int64_t point, Span own, int64_t panel) { multiply(a, point, panel, own); });
    const Epilogue epilogue = c_.epilogue(a);
    parallel_spans(panels * tiles, points_ * kPanel, [&](Span span) {
      for (int64_t i = span.begin; i < span.end; ++i) {
        write_tile(product_region_.in(a.workspace) + i * products_.width(),
                   products_.point_stride(), i % tiles, block(out_, kPanel, i / tiles), epilogue,
                   a.out(Correlation::kResult));
      }
    });
  }

 private:
  static constexpr int64_t kMostTiles = 48;

  void multiply(const Arguments& a, int64_t point, int64_t panel, Span tiles) const {
    const float* left = input_region_.in(a.workspace) + point * inputs_.point_stride() +
                        tiles.begin * inputs_.width();
    const float* right = filter_region_.in(a.workspace, panel) + point * filter_.point_stride();
    for (int64_t first = 0; first < in_; first += kMostBlockIns) {
      gemm({.m = tiles.size(),
            .n = block(out_, kPanel, panel).size(),
            .k = std::min(kMostBlockIns, in_ - first),
            .a = {left + first / kPanel * inputs_.panel_stride(), inputs_.width(), 1, kPanel,
                  inputs_.panel_stride()},
            .b = right + first * filter_.width(),
            .ldb = filter_.width(),
            .c = product_region_.in(a.workspace) + point * products_.point_stride() +
                 panel * products_.panel_stride() + tiles.begin * products_.width(),
            .ldc = products_.width(),
            .accumulate = first > 0,
            .next = right + (first + kMostBlockIns) * filter_.width(),
            .next_floats = kMostBlockIns * filter_.width()});
    }
  }

  PointMatrices inputs_, products_, filter_;
  Region input_region_, product_region_, filter_region_;
};

class WinogradCorrelation final : public WinogradKernel {
 public:
  WinogradCorrelation(WinogradTiles tiles, Correlation correlation, const WinogradSplit& split)
      : WinogradKernel(std::move(tiles), std::move(correlation)),
        split_(split),
        in_block_(split_.streams() ? in_ : std::min(split_.most_ins(), kMostBlockIns)),
        inputs_{split_.block_tiles(), in_block_},
        products_{split_.block_tiles(), std::min(out_, kPanel)},
        filter_{in_block_, products_.channels},
        in_place_(split_.streams() && out_ <= kPanel && out_ <= in_),
        product_stride_((in_place_ ? inputs_ : products_).point_stride()),
        open_panels_(in_block_ < split_.most_ins() ? panel_count(split_.most_outs()) : 1),
        whole_filter_(workspace_.take(points_ * filter_.point_stride(),
                                      split_.streams() ? panel_count(out_) : 0)),
        partial_(workspace_.take(c_.geometry.out_pixels() * out_,
                                 is_divided() ? split_.in_groups() : 0)),
        own_filter_(
            workspace_.take_per_thread(split_.streams() ? 0 : points_ * filter_.point_stride())),
        input_region_(workspace_.take_per_thread((points_ + 1) * inputs_.point_stride())),
        product_region_(
            workspace_.take_per_thread(in_place_ ? 0 : open_panels_ * points_ * product_stride_)) {
    if (is_divided()) name_ += ", by input channels";
  }

  void run(const Arguments& a) override {
    clear(zeros_.in(a.workspace), zeros_.stride);
    const Epilogue epilogue = c_.epilogue(a);
    float* y = a.out(Correlation::kResult);
    if (!split_.streams()) {
      parallel_for(split_.tasks(), [&](int64_t index) {
        const WinogradSplit::Task task = split_.task(index);
        if (is_divided()) {
          run_block(a, {}, task.tiles, {task.ins, task.outs},
                    partial_.in(a.workspace, task.in_group));
        } else {
          run_block(a, epilogue, task.tiles, {task.ins, task.outs}, y);
        }
      });
      if (is_divided()) add_groups(partial_.in(a.workspace), epilogue, y);
      return;
    }
    transform_whole_filter(a, filter_, whole_filter_);
    const int64_t blocks = ceil_div(tiles_.count(), split_.block_tiles());
    parallel_spans(blocks, points_ * inputs_.point_stride(), [&](Span span) {
      for (int64_t index = span.begin; index < span.end; ++index)
        run_block(a, epilogue, block(tiles_.count(), split_.block_tiles(), index),
                  {{0, in_}, {0, out_}}, y);
    });
  }

 private:
  bool is_divided() const { return split_.in_groups() > 1; }

  void add_groups(float* first, const Epilogue& epilogue, float* y) const {
    parallel_spans(c_.geometry.out_pixels(), split_.in_groups() * out_, [&](Span pixels) {
      float* own = first + pixels.begin * out_;
      add_rows(own + partial_.stride, partial_.stride, split_.in_groups() - 1, own,
               pixels.size() * out_);
      apply_epilogue(epilogue, first, y, out_, pixels, {0, out_});
    });
  }

  /// Prefetches one point's share of these weights, before their transform.
  void prefetch_filter(Prefetcher& prefetcher, const float* filter, Weights weights,
                       int64_t point) const {
    const auto [across, along] =
        c_.flipped ? std::pair(weights.ins, weights.outs) : std::pair(weights.outs, weights.ins);
    const int64_t taps = tiles_.form().taps(), stride = c_.flipped ? out_ : in_;
    const Span rows = share(across.size() * taps, points_, point);
    prefetcher.add(filter, (across.begin * taps + rows.begin) * stride + along.begin, along.size(),
                   rows.size(), stride);
  }

  /// Returns the weights from these channels on, among those of a task. Past its end they are
  /// empty.
  Weights weights_at(int64_t in, int64_t out, Weights task) const {
    const auto [ins, outs] = task;
    if (out >= outs.end) {
      in += in_block_;
      out = outs.begin;
    }
    return {{std::min(ins.end, in), std::min(ins.end, in + in_block_)},
            {out, std::min(outs.end, out + kPanel)}};
  }

  void run_block(const Arguments& a, const Epilogue& epilogue, Span tiles, Weights task,
                 float* y) const {
    float* inputs = input_region_.own(a) + inputs_.point_stride();
    // A short block would wait for pixels, and a long one for its inputs and the filter.
    Prefetcher pixels(points_ * tiles.size() * in_ * out_);
    if (split_.streams()) {
      for (const float* tensor : epilogue.tensors(y)) tiles_.prefetch_output(pixels, tensor, tiles);
      tiles_.prefetch_input(pixels, a.in(Correlation::kSource),
                            {tiles.end, tiles.end + split_.block_tiles()});
    }
    for (Weights now = weights_at(task.ins.begin, task.outs.begin, task), next; now.ins.size() > 0;
         now = next) {
      next = weights_at(now.ins.begin, now.outs.end, task);
      if (now.outs.begin == task.outs.begin)
        tiles_.transform_input(a.in(Correlation::kSource), zeros_.in(a.workspace), tiles, now.ins,
                               inputs_, inputs);
      const int64_t panel = now.outs.begin / kPanel;
      float* filter = split_.streams() ? whole_filter_.in(a.workspace, panel) : own_filter_.own(a);
      if (!split_.streams()) transform_filter(a, now, filter_, filter);
      float* products =
          in_place_ ? inputs - inputs_.point_stride()
                    : product_region_.own(a) + panel % open_panels_ * points_ * product_stride_;
      for (int64_t point = 0; point < points_; ++point) {
        GemmParams params = gemm_at_point(point, tiles.size(), now, inputs, filter, products);
        params.accumulate = now.ins.begin > task.ins.begin;
        Prefetcher operands(params.m * params.k * params.n);
        if (!split_.streams()) {
          operands.add(params.a.data, inputs_.point_stride(), tiles.size() * inputs_.width(),
                       panel_count(now.ins.size()), inputs_.panel_stride());
          prefetch_filter(operands, a.in(Correlation::kFilter), next, point);
        }
        params.prefetcher = split_.streams() ? &pixels : &operands;
        gemm(params);
      }
      if (now.ins.end < task.ins.end) continue;
      for (int64_t t = 0; t < tiles.size(); ++t)
        write_tile(products + t * products_.width(), product_stride_, tiles.begin + t, now.outs,
                   epilogue, y);
    }
  }

  GemmParams gemm_at_point(int64_t point, int64_t tiles, Weights weights, const float* inputs,
                           const float* filter, float* products) const {
    const float* right = filter + point * filter_.point_stride();
    return {.m = tiles,
            .n = weights.outs.size(),
            .k = weights.ins.size(),
            .a = {inputs + point * inputs_.point_stride(), inputs_.width(), 1, kPanel,
                  inputs_.panel_stride()},
            .b = right,
            .ldb = filter_.width(),
            .c = products + point * product_stride_,
            .ldc = products_.width(),
            .next = right + filter_.point_stride(),
            .next_floats = weights.ins.size() * filter_.width()};
  }

  WinogradSplit split_;
  int64_t in_block_;
  PointMatrices inputs_, products_, filter_;
  /// With one panel, each point's products replace the inputs of the point before, in the cache.
  bool in_place_;
  int64_t product_stride_;
  /// The products of this many panels wait for further blocks of input channels.
  int64_t open_panels_;
  Region whole_filter_, partial_;
  ThreadRegion own_filter_, input_region_, product_region_;
};

}  // namespace

KernelPtr winograd(const Correlation& c) {
  std::optional<WinogradTiles> tiles = WinogradTiles::choose(c.geometry);
  if (!tiles) return nullptr;
  const WinogradSplit split = WinogradSplit::of_correlation(*tiles);
  if (split.is_staged()) return std::make_unique<StagedCorrelation>(std::move(*tiles), c);
  return std::make_unique<WinogradCorrelation>(std::move(*tiles), c, split);
}

}  // namespace trainmark::cpu::TRAINMARK_ISA
HWY_AFTER_NAMESPACE();
