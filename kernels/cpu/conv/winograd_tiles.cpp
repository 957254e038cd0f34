#include "kernels/cpu/conv/winograd_tiles.h"

HWY_BEFORE_NAMESPACE();
namespace trainmark::cpu::TRAINMARK_ISA {
namespace {

/// A number's transform and its trip through the cache cost about this many multiply-adds.
constexpr int64_t kPerDatum = 12, kPerWeight = 10;

std::vector<int64_t> tile_starts(int64_t length, int64_t outputs, int64_t dilation) {
  std::vector<int64_t> starts;
  for (int64_t group = 0; group < length; group += outputs * dilation) {
    for (int64_t start = group; start < std::min(length, group + dilation); ++start)
      starts.push_back(start);
  }
  return starts;
}

using Sources = std::array<const float*, kMostPoints>;

Sources sources_at(const WinogradTiles::Offsets& offsets, int64_t count, const float* tensor,
                   const float* zeros) {
  Sources sources;
  for (int64_t i = 0; i < count; ++i) sources[i] = offsets[i] < 0 ? zeros : tensor + offsets[i];
  return sources;
}

/// Calls transform(tile, channels, their place) for each panel of each tile, on all threads.
template <class Transform>
void for_each_panel(const PointMatrices& layout, int64_t points, float* to,
                    const Transform& transform) {
  const int64_t panels = panel_count(layout.channels);
  parallel_spans(layout.items * panels, points * layout.width(), [&](Span span) {
    for (int64_t i = span.begin; i < span.end; ++i) {
      const int64_t tile = i / panels, panel = i % panels;
      transform(Span{tile, tile + 1}, block(layout.channels, kPanel, panel),
                to + panel * layout.panel_stride() + tile * layout.width());
    }
  });
}

}  // namespace

int64_t winograd_cost(int64_t tiles, int64_t ins, int64_t outs, int64_t passes_over_weights) {
  return tiles * (ins * outs + kPerDatum * (ins + outs)) +
         passes_over_weights * kPerWeight * ins * outs;
}

WinogradTiles::WinogradTiles(const WinogradForm& form, const WindowGeometry& g)
    : form_(&form),
      g_(g),
      tops_(tile_starts(g.out_rows, form.rows.outputs(), g.window.rows.dilation)),
      lefts_(tile_starts(g.out_cols, form.cols.outputs(), g.window.cols.dilation)) {}

std::optional<WinogradTiles> WinogradTiles::choose(const WindowGeometry& g) {
  if (g.window.rows.stride != 1 || g.window.cols.stride != 1 || g.in_channels < 16 ||
      g.out_channels < 16)
    return {};
  const int64_t pairs = g.in_channels * g.out_channels;
  int64_t best = (g.out_pixels() + kPerWeight) * g.window.taps() * pairs;
  std::optional<WinogradTiles> chosen;
  for (const WinogradForm& form : winograd_forms()) {
    if (form.rows.taps != g.window.rows.size || form.cols.taps != g.window.cols.size) continue;
    WinogradTiles tiles(form, g);
    const int64_t cost =
        form.points() * winograd_cost(tiles.count(), g.in_channels, g.out_channels, 1);
    if (cost >= best) continue;
    best = cost;
    chosen = std::move(tiles);
  }
  return chosen;
}

std::string WinogradTiles::name() const {
  return "winograd " + to_string({form_->rows.outputs(), form_->cols.outputs()});
}

WinogradTiles::Place WinogradTiles::place(int64_t tile) const {
  const int64_t row = tile / std::ssize(lefts_);
  return {row / std::ssize(tops_), tops_[row % std::ssize(tops_)],
          lefts_[tile % std::ssize(lefts_)]};
}

WinogradTiles::Grid WinogradTiles::input_grid() const {
  return {g_.in_rows,
          g_.in_cols,
          g_.in_channels,
          g_.window.rows.pad_before,
          g_.window.cols.pad_before,
          form_->rows.points,
          form_->cols.points};
}

WinogradTiles::Grid WinogradTiles::output_grid() const {
  return {g_.out_rows, g_.out_cols,           g_.out_channels,      0,
          0,           form_->rows.outputs(), form_->cols.outputs()};
}

WinogradTiles::Offsets WinogradTiles::offsets(const Grid& grid, int64_t tile) const {
  const Place p = place(tile);
  Offsets offsets;
  int64_t* next = offsets.data();
  for (int64_t r = 0, y = p.top - grid.up; r < grid.rows; ++r, y += g_.window.rows.dilation) {
    const int64_t row = (p.sample * grid.image_rows + y) * grid.image_cols;
    for (int64_t c = 0, x = p.left - grid.back; c < grid.cols; ++c, x += g_.window.cols.dilation) {
      const bool inside = y >= 0 && y < grid.image_rows && x >= 0 && x < grid.image_cols;
      *next++ = inside ? (row + x) * grid.channels : -1;
    }
  }
  return offsets;
}

WinogradTiles::Offsets WinogradTiles::output_offsets(int64_t tile) const {
  return offsets(output_grid(), tile);
}

void WinogradTiles::prefetch(const Grid& grid, Prefetcher& prefetcher, const float* tensor,
                             Span tiles) const {
  const int64_t down = g_.window.rows.dilation, along = g_.window.cols.dilation;
  const int64_t image_row = grid.image_cols * grid.channels, last = std::min(tiles.end, count());
  for (int64_t first = tiles.begin, end = 0; first < last; first = end) {
    end = std::min(last, round_up(first + 1, std::ssize(lefts_)));
    const Place p = place(first);
    const int64_t top = std::max<int64_t>(p.top - grid.up, 0);
    const int64_t left = std::max<int64_t>(p.left - grid.back, 0);
    const int64_t right =
        std::min(grid.image_cols, place(end - 1).left - grid.back + (grid.cols - 1) * along + 1);
    prefetcher.add(tensor, (p.sample * grid.image_rows + top) * image_row + left * grid.channels,
                   (right - left) * grid.channels,
                   std::min(grid.rows, ceil_div(grid.image_rows - top, down)), down * image_row);
  }
}

void WinogradTiles::prefetch_input(Prefetcher& prefetcher, const float* x, Span tiles) const {
  prefetch(input_grid(), prefetcher, x, tiles);
}

void WinogradTiles::prefetch_output(Prefetcher& prefetcher, const float* y, Span tiles) const {
  prefetch(output_grid(), prefetcher, y, tiles);
}

void WinogradTiles::transform_input(const float* x, const float* zeros, Span tiles, Span channels,
                                    const PointMatrices& layout, float* to) const {
  for (int64_t t = 0; t < tiles.size(); ++t) {
    const Sources sources =
        sources_at(offsets(input_grid(), tiles.begin + t), form_->points(), x, zeros);
    for (int64_t panel = 0; panel * kPanel < channels.size(); ++panel) {
      const Span own = block(channels.size(), kPanel, panel);
      form_->input(sources.data(), channels.begin + own.begin, own.size(),
                   to + panel * layout.panel_stride() + t * layout.width(), layout.point_stride());
    }
  }
}

void WinogradTiles::transform_output_gradient(const float* dy, const float* zeros, Span tiles,
                                              Span channels, const PointMatrices& layout,
                                              float* to) const {
  for (int64_t t = 0; t < tiles.size(); ++t) {
    const Sources sources = sources_at(output_offsets(tiles.begin + t), outputs(), dy, zeros);
    form_->output_gradient(sources.data(), channels.begin, channels.size(), to + t * layout.width(),
                           layout.point_stride());
  }
}

void WinogradTiles::transform_all_inputs(const float* x, const float* zeros,
                                         const PointMatrices& layout, float* to) const {
  for_each_panel(layout, form_->points(), to, [&](Span tile, Span channels, float* own) {
    transform_input(x, zeros, tile, channels, layout, own);
  });
}

void WinogradTiles::transform_all_output_gradients(const float* dy, const float* zeros,
                                                   const PointMatrices& layout, float* to) const {
  for_each_panel(layout, form_->points(), to, [&](Span tile, Span channels, float* own) {
    transform_output_gradient(dy, zeros, tile, channels, layout, own);
  });
}

}  // namespace trainmark::cpu::TRAINMARK_ISA
HWY_AFTER_NAMESPACE();
