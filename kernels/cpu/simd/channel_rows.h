#pragma once

#include "kernels/cpu/simd/kernel.h"

HWY_BEFORE_NAMESPACE();
namespace trainmark::cpu::TRAINMARK_ISA {

/// Holds per-channel numbers for a tensor so narrow that a pixel would leave most of a vector idle.
/// Such a tensor is read as rows of kLanes pixels instead, and the numbers are repeated to match.
class BroadcastRow {
 public:
  static int64_t width(int64_t channels) {
    return channels % kLanes != 0 && channels < kNarrow ? channels * kLanes : channels;
  }

  /// `numbers` may be null.
  BroadcastRow(const float* numbers, int64_t channels) : data_(numbers) {
    if (numbers == nullptr || width(channels) == channels) return;
    for (int64_t i = 0; i < kLanes; ++i) copy(numbers, repeated_ + i * channels, channels);
    data_ = repeated_;
  }
  BroadcastRow(const BroadcastRow&) = delete;
  BroadcastRow& operator=(const BroadcastRow&) = delete;

  const float* data() const { return data_; }

 private:
  static constexpr int64_t kNarrow = 32;
  const float* data_;
  float repeated_[kNarrow * kLanes];
};

/// Takes two sums per channel over a tensor's pixels, on all threads. The order never varies, so
/// the result repeats exactly.
class ChannelSums {
 public:
  ChannelSums(int64_t pixels, int64_t channels, Workspace& workspace)
      : elements_(pixels * channels),
        channels_(channels),
        width_(BroadcastRow::width(channels)),
        padded_(round_up(width_, kLineFloats)),
        rows_(ceil_div(elements_, width_)),
        tasks_(parts_for(elements_, least_tasks())),
        // Each part of the rows has sums of its own to clear and add, so few rows are cut
        // lengthwise.
        bands_(std::clamp<int64_t>(tasks_ * kLeastRows / rows_, 1,
                                   std::min(tasks_, ceil_div(width_, 4 * kLineFloats)))),
        parts_(rows_, std::max(4 * kLeastRows, kTaskFloats / width_), tasks_ / bands_),
        partial_(workspace.take(6 * padded_, parts_.count())) {}

  /// Calls terms(offset, column, count, first, second) for each vector, which sets the two terms.
  /// `column` indexes BroadcastRow's numbers, and only the first `count` lanes may be stored.
  template <class Terms>
  void add_up(void* workspace, const Terms& terms) const {
    parallel_for(parts_.count() * bands_, [&](int64_t task) {
      // Short runs are summed in float, and their total in double.
      constexpr int64_t kRun = 256;
      const Terms local = terms;
      const int64_t padded = padded_, part = task / bands_;
      const Span rows = parts_[part];
      const Span cols = line_floats(share(padded / kLineFloats, bands_, task % bands_), padded);
      float* run = partial_.in(workspace, part);
      double* total = totals(workspace, part);
      for (int64_t start = rows.begin; start < rows.end; start += kRun) {
        for (const int64_t half : {int64_t{0}, padded}) clear(run + half + cols.begin, cols.size());
        for (int64_t row = start; row < std::min(rows.end, start + kRun); ++row) {
          const int64_t offset = row * width_;
          const int64_t end = std::min({cols.end, width_, elements_ - offset});
          for (int64_t c = cols.begin; c < end; c += kLanes) {
            Vec first = zero(), second = zero();
            local(offset + c, c, end - c, first, second);
            store(load(run + c) + first, run + c, end - c);
            store(load(run + padded + c) + second, run + padded + c, end - c);
          }
        }
        for (const int64_t half : {int64_t{0}, padded}) {
          for (int64_t i = half + cols.begin; i < half + cols.end; ++i)
            total[i] = (start > rows.begin ? total[i] : 0) + run[i];
        }
      }
    });
  }

  /// Calls use(channel, first sum, second sum) for each channel of the last add_up, in parallel.
  template <class Use>
  void for_each_channel(void* workspace, const Use& use) const {
    // A channel's own arithmetic, such as a square root, counts as this many more numbers.
    constexpr int64_t kOwnCost = 16;
    const int64_t floats_each = kLineFloats * (4 * parts_.count() + kOwnCost);
    parallel_spans(ceil_div(channels_, kLineFloats), floats_each, [&](Span lines) {
      for (int64_t line = lines.begin; line < lines.end; ++line) {
        const Span own = block(channels_, kLineFloats, line);
        double sums[2][kLineFloats] = {};
        for (int64_t part = 0; part < parts_.count(); ++part) {
          for (int64_t first = own.begin; first < width_; first += channels_) {
            const double* total = totals(workspace, part) + first;
            for (int64_t i = 0; i < own.size(); ++i) {
              sums[0][i] += total[i];
              sums[1][i] += total[padded_ + i];
            }
          }
        }
        for (int64_t i = 0; i < own.size(); ++i) use(own.begin + i, sums[0][i], sums[1][i]);
      }
    });
  }

  /// Writes each channel's two sums. Either pointer may be null.
  void write(void* workspace, float* firsts, float* seconds) const {
    if (firsts == nullptr && seconds == nullptr) return;
    for_each_channel(workspace, [&](int64_t c, double first, double second) {
      if (firsts != nullptr) firsts[c] = static_cast<float>(first);
      if (seconds != nullptr) seconds[c] = static_cast<float>(second);
    });
  }

 private:
  static constexpr int64_t kLeastRows = 64;

  double* totals(void* workspace, int64_t part) const {
    return reinterpret_cast<double*>(partial_.in(workspace, part) + 2 * padded_);
  }

  int64_t elements_, channels_, width_, padded_, rows_, tasks_, bands_;
  Spans parts_;
  Region partial_;
};

}  // namespace trainmark::cpu::TRAINMARK_ISA
HWY_AFTER_NAMESPACE();
