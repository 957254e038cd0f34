// This is the filter gradient by Winograd's algorithm, which is the transpose of winograd.cpp. With
// d a tile of x and e the matching tile of dy:
//
//   dfilter = G^T [sum over tiles of (A e A^T) . (B^T d B)] G
//
// At each point of a tile, that sum is a GEMM of [K, tiles] by [tiles, C]. The plain version is
// reference::compute for ConvFilterGrad, in tests/support/reference/windows.cpp.
#include "kernels/cpu/conv/convolutions.h"
#include "kernels/cpu/conv/winograd_split.h"

HWY_BEFORE_NAMESPACE();
namespace trainmark::cpu::TRAINMARK_ISA {
namespace {

/// Transforms the sums of these channels back, into the filter's gradient.
void write_panel(const WinogradTiles& tiles, const PointMatrices& layout, const float* sums,
                 Span ins, Span outs, float* dfilter, bool accumulate) {
  HWY_ALIGN float results[kMostPoints * kPanel];
  const int64_t taps = tiles.form().taps(), channels = tiles.geometry().in_channels;
  for (int64_t in = ins.begin; in < ins.end; in += kPanel, sums += layout.panel_stride()) {
    const int64_t count = std::min(kPanel, ins.end - in);
    for (int64_t k = 0; k < outs.size(); ++k) {
      tiles.form().filter_gradient(sums + k * layout.width(), layout.point_stride(), count,
                                   results);
      for (int64_t tap = 0; tap < taps; ++tap) {
        float* to = dfilter + ((outs.begin + k) * taps + tap) * channels + in;
        if (accumulate) {
          add_scaled(results + tap * kPanel, 1, to, count);
        } else {
          copy(results + tap * kPanel, to, count);
        }
      }
    }
  }
}

class StagedFilterGrad final : public WorkspaceKernel {
 public:
  explicit StagedFilterGrad(WinogradTiles tiles)
      : WorkspaceKernel(tiles.name() + ", staged"),
        tiles_(std::move(tiles)),
        inputs_{tiles_.count(), tiles_.geometry().in_channels},
        gradients_{tiles_.count(), tiles_.geometry().out_channels},
        sums_{gradients_.channels, inputs_.channels},
        zeros_(workspace_.take(std::max(inputs_.channels, gradients_.channels))),
        input_region_(take_points(inputs_)),
        gradient_region_(take_points(gradients_)),
        sum_region_(take_points(sums_)) {}

  void run(const Arguments& a) override {
    const int64_t in = inputs_.channels, out = gradients_.channels, points = tiles_.form().points();
    float* zeros = zeros_.in(a.workspace);
    clear(zeros, zeros_.stride);
    tiles_.transform_all_inputs(a.in(ConvFilterGrad::kX), zeros, inputs_,
                                input_region_.in(a.workspace));
    tiles_.transform_all_output_gradients(a.in(ConvFilterGrad::kDy), zeros, gradients_,
                                          gradient_region_.in(a.workspace));
    share_products({points, out, in, tiles_.count()}, [&](int64_t point, Span outs, int64_t panel) {
      for (int64_t first = outs.begin, end = 0; first < outs.end; first = end) {
        end = std::min(outs.end, round_up(first + 1, kPanel));
        multiply(a, point, {first, end}, panel);
      }
    });
    parallel_spans(out, points * in, [&](Span outs) {
      write_panel(tiles_, sums_, sum_region_.in(a.workspace) + outs.begin * sums_.width(), {0, in},
                  outs, a.out(ConvFilterGrad::kDfilter), false);
    });
  }

 private:
  Region take_points(const PointMatrices& layout) {
    return workspace_.take(tiles_.form().points() * layout.point_stride());
  }

  /// `outs` lie in one panel.
  void multiply(const Arguments& a, int64_t point, Span outs, int64_t in_panel) const {
    const float* left = gradient_region_.in(a.workspace) + point * gradients_.point_stride() +
                        outs.begin / kPanel * gradients_.panel_stride() + outs.begin % kPanel;
    const float* right = input_region_.in(a.workspace) + point * inputs_.point_stride() +
                         in_panel * inputs_.panel_stride();
    // A block of tiles stays in the first-level cache, while the next is prefetched.
    constexpr int64_t kMostTiles = 96;
    const int64_t size = even_block(tiles_.count(), kMostTiles, 1);
    const int64_t ins = block(inputs_.channels, kPanel, in_panel).size();
    for (int64_t index = 0; index * size < tiles_.count(); ++index) {
      const Span tiles = block(tiles_.count(), size, index);
      Prefetcher prefetcher(outs.size() * ins * tiles.size());
      prefetcher.add(left, tiles.end * gradients_.width(), size * gradients_.width());
      gemm({.m = outs.size(),
            .n = ins,
            .k = tiles.size(),
            .a = {left + tiles.begin * gradients_.width(), 1, gradients_.width()},
            .b = right + tiles.begin * inputs_.width(),
            .ldb = inputs_.width(),
            .c = sum_region_.in(a.workspace) + point * sums_.point_stride() +
                 in_panel * sums_.panel_stride() + outs.begin * sums_.width(),
            .ldc = sums_.width(),
            .accumulate = index > 0,
            .next = right + tiles.end * inputs_.width(),
            .next_floats = size * inputs_.width(),
            .prefetcher = &prefetcher});
    }
    float* dbias = a.out(ConvFilterGrad::kDbias);
    if (dbias == nullptr || in_panel > 0 || point != tiles_.form().summing_point()) return;
    clear(dbias + outs.begin, outs.size());
    add_rows(left, gradients_.width(), tiles_.count(), dbias + outs.begin, outs.size());
  }

  WinogradTiles tiles_;
  PointMatrices inputs_, gradients_, sums_;
  Region zeros_, input_region_, gradient_region_, sum_region_;
};

class WinogradFilterGrad final : public WorkspaceKernel {
 public:
  WinogradFilterGrad(WinogradTiles tiles, const WinogradSplit& split)
      : WorkspaceKernel(tiles.name()),
        tiles_(std::move(tiles)),
        in_(tiles_.geometry().in_channels),
        out_(tiles_.geometry().out_channels),
        points_(tiles_.form().points()),
        depth_(tiles_.form().taps() * in_),
        split_(split),
        inputs_{split_.block_tiles(), split_.most_ins()},
        gradients_{split_.block_tiles(), std::min(out_, kPanel)},
        sums_{gradients_.channels, split_.most_ins()},
        open_panels_(split_.streams() ? panel_count(out_) : 1),
        zeros_(workspace_.take(std::max(in_, out_))),
        bias_region_(workspace_.take(out_, split_.parts())),
        partial_region_(workspace_.take(out_ * depth_, split_.parts() - 1)),
        sum_region_(workspace_.take_per_thread(open_panels_ * points_ * sums_.point_stride())),
        input_region_(workspace_.take_per_thread(points_ * inputs_.point_stride())),
        gradient_region_(workspace_.take_per_thread(points_ * gradients_.point_stride())) {}

  void run(const Arguments& a) override {
    const int64_t parts = split_.parts(), block_tiles = split_.block_tiles();
    clear(zeros_.in(a.workspace), zeros_.stride);
    clear(bias_region_.in(a.workspace), parts * bias_region_.stride);
    parallel_for(split_.tasks(), [&](int64_t index) {
      const WinogradSplit::Task task = split_.task(index);
      for (int64_t first = task.tiles.begin; first < task.tiles.end; first += block_tiles)
        run_block(a, task, {first, std::min(task.tiles.end, first + block_tiles)});
    });
    add_runs(partial_region_.in(a.workspace), partial_region_.stride, parts - 1,
             a.out(ConvFilterGrad::kDfilter), out_ * depth_);
    sum_parts(bias_region_.in(a.workspace), bias_region_.stride, parts,
              a.out(ConvFilterGrad::kDbias), out_);
  }

 private:
  void run_block(const Arguments& a, const WinogradSplit::Task& task, Span tiles) const {
    float *inputs = input_region_.own(a), *gradients = gradient_region_.own(a);
    float* dfilter = task.part == 0 ? a.out(ConvFilterGrad::kDfilter)
                                    : partial_region_.in(a.workspace, task.part - 1);
    const bool streams = split_.streams(), first = tiles.begin == task.tiles.begin;
    tiles_.transform_input(a.in(ConvFilterGrad::kX), zeros_.in(a.workspace), tiles, task.ins,
                           inputs_, inputs);
    const Span next{tiles.end, tiles.end + split_.block_tiles()};
    Prefetcher prefetcher(points_ * tiles.size() * in_ * out_);
    if (streams) {
      tiles_.prefetch_input(prefetcher, a.in(ConvFilterGrad::kX), next);
      tiles_.prefetch_output(prefetcher, a.in(ConvFilterGrad::kDy), next);
    }
    for (int64_t panel = task.outs.begin / kPanel; panel * kPanel < task.outs.end; ++panel) {
      const Span outs = block(out_, kPanel, panel);
      tiles_.transform_output_gradient(a.in(ConvFilterGrad::kDy), zeros_.in(a.workspace), tiles,
                                       outs, gradients_, gradients);
      if (task.ins.begin == 0) {
        add_rows(gradients + tiles_.form().summing_point() * gradients_.point_stride(),
                 gradients_.width(), tiles.size(),
                 bias_region_.in(a.workspace, task.part) + outs.begin, outs.size());
      }
      float* sums = sum_region_.own(a) + panel % open_panels_ * points_ * sums_.point_stride();
      for (int64_t p = 0; p < points_; ++p) {
        for (int64_t in_panel = 0; in_panel * kPanel < task.ins.size(); ++in_panel) {
          const float* right =
              inputs + p * inputs_.point_stride() + in_panel * inputs_.panel_stride();
          gemm({.m = outs.size(),
                .n = block(task.ins.size(), kPanel, in_panel).size(),
                .k = tiles.size(),
                .a = {gradients + p * gradients_.point_stride(), 1, gradients_.width()},
                .b = right,
                .ldb = inputs_.width(),
                .c = sums + p * sums_.point_stride() + in_panel * sums_.panel_stride(),
                .ldc = sums_.width(),
                .accumulate = streams && !first,
                .next = right + inputs_.panel_stride(),
                .next_floats = inputs_.panel_stride(),
                .prefetcher = &prefetcher});
        }
      }
      if (!streams || tiles.end == task.tiles.end)
        write_panel(tiles_, sums_, sums, task.ins, outs, dfilter, !streams && !first);
    }
  }

  WinogradTiles tiles_;
  int64_t in_, out_, points_, depth_;
  WinogradSplit split_;
  PointMatrices inputs_, gradients_, sums_;
  /// The sums of this many panels wait for further blocks.
  int64_t open_panels_;
  Region zeros_, bias_region_, partial_region_;
  ThreadRegion sum_region_, input_region_, gradient_region_;
};

}  // namespace

KernelPtr winograd_filter_grad(const WindowGeometry& g) {
  std::optional<WinogradTiles> tiles = WinogradTiles::choose(g);
  if (!tiles) return nullptr;
  const WinogradSplit split = WinogradSplit::of_filter_grad(*tiles);
  if (split.is_staged()) return std::make_unique<StagedFilterGrad>(std::move(*tiles));
  return std::make_unique<WinogradFilterGrad>(std::move(*tiles), split);
}

}  // namespace trainmark::cpu::TRAINMARK_ISA
HWY_AFTER_NAMESPACE();
