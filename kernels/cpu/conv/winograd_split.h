#pragma once

// This class decides how the threads divide a Winograd convolution. As a rule a task transforms all
// that it multiplies, even if another transforms the same data. Passing transformed data between
// cores that share no cache costs far more than making it twice. Only where many threads would each
// make it again is the work done in stages.

#include "kernels/cpu/conv/winograd_tiles.h"

HWY_BEFORE_NAMESPACE();
namespace trainmark::cpu::TRAINMARK_ISA {

class WinogradSplit {
 public:
  struct Task {
    /// These number the task's share of the tiles, and of the input channels.
    int64_t part, in_group;
    Span tiles, ins, outs;
  };

  /// A task is one block of tiles, with all the input channels. Where many threads have few tiles
  /// it has a group of them, and the groups' results are added afterwards.
  static WinogradSplit of_correlation(const WinogradTiles& all);
  /// A task may have many blocks. Tasks of different parts sum to the same weights.
  static WinogradSplit of_filter_grad(const WinogradTiles& all);

  /// Returns whether the whole transformed filter fits the cache, so that short blocks of tiles
  /// stream past it. Otherwise blocks are long, to repay transforming the filter for each.
  bool streams() const { return streams_; }
  /// Returns whether the threads transform everything first, then multiply point by point, and then
  /// transform the results. There is then one block of all the tiles, and one task's channels.
  bool is_staged() const { return staged_; }
  int64_t block_tiles() const { return block_tiles_; }
  int64_t parts() const { return parts_; }
  int64_t in_groups() const { return in_groups_; }
  int64_t tasks() const { return parts_ * in_groups_ * out_groups_; }
  Task task(int64_t index) const;
  /// These two return the most channels that a task has.
  int64_t most_ins() const;
  int64_t most_outs() const;

 private:
  WinogradSplit(const WinogradTiles& all, int64_t short_block);
  int64_t long_block(int64_t ins) const;
  /// Estimates the busiest thread's work, in multiply-adds per point.
  int64_t cost(int64_t passes_over_weights) const;
  struct Cheapest;
  /// Returns this split in stages, unless the other costs less.
  WinogradSplit staged_or(const Cheapest& cheapest) const;
  /// Tries this split with every number of groups of output channels, each at an `extra` cost. Of
  /// equals, the first stays.
  void search_out_groups(int64_t passes_over_weights, int64_t extra, Cheapest& cheapest);

  int64_t tiles_, in_, out_, points_;
  /// Groups of input channels are multiples of this.
  int64_t in_unit_;
  int64_t block_tiles_;
  bool streams_, staged_ = false;
  int64_t parts_ = 1, in_groups_ = 1, out_groups_ = 1;
  /// A filter gradient that streams has these parts. Others are equal.
  std::optional<Spans> streamed_parts_;
};

}  // namespace trainmark::cpu::TRAINMARK_ISA
HWY_AFTER_NAMESPACE();
