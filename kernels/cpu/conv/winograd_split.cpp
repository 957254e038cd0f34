#include "kernels/cpu/conv/winograd_split.h"

HWY_BEFORE_NAMESPACE();
namespace trainmark::cpu::TRAINMARK_ISA {
namespace {

constexpr int64_t kSmallFilterFloats = 1 << 20;
/// A short block stays in the second-level cache.
constexpr int64_t kShortTiles = 24, kShortGradientTiles = 32;
/// A long block has this many tiles or this many inputs.
constexpr int64_t kLongTiles = 128, kLongFloats = 1 << 19;
constexpr int64_t kLeastShortTiles = 12;
constexpr int64_t kMostGradientIns = 4 * kPanel;

Span channels_of(int64_t channels, int64_t unit, int64_t groups, int64_t group) {
  const Span units = share(ceil_div(channels, unit), groups, group);
  return {units.begin * unit, std::min(channels, units.end * unit)};
}

int64_t most_channels(int64_t channels, int64_t unit, int64_t groups) {
  return std::min(channels, ceil_div(ceil_div(channels, unit), groups) * unit);
}

}  // namespace

WinogradSplit::WinogradSplit(const WinogradTiles& all, int64_t short_block)
    : tiles_(all.count()),
      in_(all.geometry().in_channels),
      out_(all.geometry().out_channels),
      points_(all.form().points()),
      in_unit_(thread_count() >= kManyThreads && tiles_ <= kShortTiles ? kPanel / 2 : kPanel),
      block_tiles_(short_block),
      streams_(points_ * in_ * out_ <= kSmallFilterFloats &&
               tiles_ >= (thread_count() < kManyThreads ? 2 * short_block : kLeastShortTiles) *
                             thread_count()) {
  // Where a thread has few blocks, all should have equally many.
  if (streams_ && thread_count() >= kManyThreads)
    block_tiles_ = ceil_div(tiles_, round_up(ceil_div(tiles_, short_block), thread_count()));
}

struct WinogradSplit::Cheapest {
  WinogradSplit split;
  int64_t cost = INT64_MAX;
};

void WinogradSplit::search_out_groups(int64_t passes_over_weights, int64_t extra,
                                      Cheapest& cheapest) {
  for (out_groups_ = 1; out_groups_ <= panel_count(out_); ++out_groups_) {
    const int64_t own = cost(passes_over_weights) + extra;
    if (own < cheapest.cost) cheapest = {*this, own};
  }
}

WinogradSplit WinogradSplit::staged_or(const Cheapest& cheapest) const {
  constexpr int64_t kMostFloats = int64_t{1} << 28;
  const int64_t passed_on = tiles_ * (in_ + out_) + in_ * out_, threads = least_tasks();
  const int64_t own = (winograd_cost(tiles_, in_, out_, 1) + kPassingCost * passed_on) / threads +
                      2 * kLoopCost / points_;
  if (thread_count() < kManyThreads || points_ * passed_on > kMostFloats || own >= cheapest.cost)
    return cheapest.split;
  WinogradSplit staged = *this;
  staged.staged_ = true;
  staged.block_tiles_ = tiles_;
  staged.parts_ = staged.in_groups_ = staged.out_groups_ = 1;
  return staged;
}

WinogradSplit WinogradSplit::of_correlation(const WinogradTiles& all) {
  WinogradSplit split(all, kShortTiles);
  if (split.streams_) return split;
  Cheapest cheapest{split};
  const int64_t fewest = ceil_div(split.tiles_, split.long_block(split.in_));
  const int64_t most = std::min(split.tiles_, fewest + least_tasks() - 1);
  const int64_t most_in_groups =
      thread_count() < kManyThreads ? 1 : ceil_div(split.in_, split.in_unit_);
  for (split.parts_ = fewest; split.parts_ <= most; ++split.parts_) {
    split.block_tiles_ = ceil_div(split.tiles_, split.parts_);
    for (split.in_groups_ = 1; split.in_groups_ <= most_in_groups; ++split.in_groups_) {
      const int64_t results = split.in_groups_ * all.geometry().out_pixels() * split.out_;
      const int64_t adding = (kLoopCost + kPassingCost * results / least_tasks()) / split.points_;
      split.search_out_groups(1, split.in_groups_ > 1 ? adding : 0, cheapest);
    }
  }
  return split.staged_or(cheapest);
}

WinogradSplit WinogradSplit::of_filter_grad(const WinogradTiles& all) {
  WinogradSplit split(all, kShortGradientTiles);
  Cheapest cheapest{split};
  if (split.streams_) {
    // Each part has a whole gradient to transform and add, which a few tiles do not repay.
    split.streamed_parts_.emplace(split.tiles_, 2 * kLongTiles,
                                  std::min(least_tasks(), split.tiles_ / kLeastShortTiles));
    split.parts_ = split.streamed_parts_->count();
    if (thread_count() < kManyThreads || split.tiles_ >= kLongTiles * split.parts_) return split;
    cheapest = {split, split.cost(2)};
    split.streams_ = false;
    split.streamed_parts_.reset();
  }
  const int64_t most = std::min(split.tiles_, least_tasks());
  for (split.parts_ = 1; split.parts_ <= most; ++split.parts_) {
    split.in_groups_ = ceil_div(split.in_, kMostGradientIns);
    for (; split.in_groups_ <= ceil_div(split.in_, split.in_unit_); ++split.in_groups_) {
      const int64_t tiles = ceil_div(split.tiles_, split.parts_);
      const int64_t blocks = ceil_div(tiles, split.long_block(split.most_ins()));
      split.block_tiles_ = ceil_div(tiles, blocks);
      split.search_out_groups(blocks + (split.parts_ > 1 ? 1 : 0), 0, cheapest);
    }
  }
  return split.staged_or(cheapest);
}

WinogradSplit::Task WinogradSplit::task(int64_t index) const {
  const int64_t part = index / (in_groups_ * out_groups_);
  const int64_t in_group = index / out_groups_ % in_groups_;
  return {part, in_group, streamed_parts_ ? (*streamed_parts_)[part] : share(tiles_, parts_, part),
          channels_of(in_, in_unit_, in_groups_, in_group),
          channels_of(out_, kPanel, out_groups_, index % out_groups_)};
}

int64_t WinogradSplit::most_ins() const { return most_channels(in_, in_unit_, in_groups_); }

int64_t WinogradSplit::most_outs() const { return most_channels(out_, kPanel, out_groups_); }

int64_t WinogradSplit::long_block(int64_t ins) const {
  return std::max(kLongTiles, kLongFloats / (points_ * ins));
}

int64_t WinogradSplit::cost(int64_t passes_over_weights) const {
  // Weights that do not stream come from another core's cache, or from memory.
  constexpr int64_t kFarWeights = 3;
  return ceil_div(tasks(), least_tasks()) * winograd_cost(ceil_div(tiles_, parts_), most_ins(),
                                                          most_outs(),
                                                          kFarWeights * passes_over_weights);
}

}  // namespace trainmark::cpu::TRAINMARK_ISA
HWY_AFTER_NAMESPACE();
