// A depthwise convolution filters each channel on its own. With x[N,H,W,C] and filter[1,R,S,C]:
//
//   y[n,p,q,c] = sum over r, s of x[n,h,w,c] * filter[0,r,s,c]
//
// Here (h, w) is the input pixel under tap (r, s). The data gradient is the same gather through the
// transposed map. The plain versions are reference::compute for Conv, ConvDataGrad and
// ConvFilterGrad, in tests/support/reference/windows.cpp.
#include "kernels/cpu/conv/convolutions.h"
#include "kernels/cpu/simd/image_rows.h"

HWY_BEFORE_NAMESPACE();
namespace trainmark::cpu::TRAINMARK_ISA {
namespace {

/// This many pixels share one list of taps and each load of a weight.
constexpr int kPixels = 6;

/// Prefetches what the next row adds, in step with the work on this one. Runs jump about, which
/// hides the streams from the hardware's prefetcher.
struct NextRow {
  const float* source;
  /// The source has this many numbers for each vector of the result.
  int64_t source_step;
  /// Some of these may be null.
  std::array<const float*, 3> like_the_result;
  int64_t offset;

  template <int Vectors>
  HWY_INLINE void prefetch() {
    for (int64_t i = 0; i < Vectors * source_step; i += kLineFloats) prefetch_to_l2(source + i);
    HWY_UNROLL(3)
    for (const float* tensor : like_the_result) {
      if (tensor == nullptr) continue;
      HWY_UNROLL(6)
      for (int64_t i = 0; i < Vectors * kLanes; i += kLineFloats)
        prefetch_to_l2(tensor + offset + i);
    }
    source += Vectors * source_step;
    offset += Vectors * kLanes;
  }
};

/// For each run of N like pixels in a result row, calls body<N>(the first's taps, its offset, the
/// step to the next, the step between their sources, the next row).
template <class Body>
HWY_INLINE void for_each_run(const ImageMap& map, const std::vector<LikePositions>& runs,
                             int window_cols, int64_t row, const Body& body) {
  const int64_t rows = std::ssize(map.rows), sample = row / rows, floats = map.result_row_floats();
  const std::vector<Tap>& row_taps = map.rows[row % rows];
  const int64_t next_source = row_taps.empty() ? 0 : row_taps.back().source + 1;
  NextRow next{body.x + map.source_offset(sample, next_source),
               ceil_div(map.source_offset(1, 0) * kLanes, rows * floats), body.like_the_result(),
               (row + 1) * floats};
  for (const LikePositions& run : runs) {
    const PixelTaps taps(map, window_cols, sample, row_taps, map.cols[run.first]);
    const int64_t offset = row * floats + run.first * map.channels;
    const int64_t step = run.step * map.channels, source_step = run.source_step * map.channels;
    if (run.count == kPixels) {
      body.template operator()<kPixels>(taps, offset, step, source_step, next);
    } else {
      body.template operator()<1>(taps, offset, step, source_step, next);
    }
  }
}

struct Convolve {
  const float *x, *filter;
  float* y;
  int64_t channels;
  Epilogue epilogue;

  std::array<const float*, 3> like_the_result() const { return epilogue.tensors(y); }

  template <int Pixels>
  HWY_FLATTEN void operator()(const PixelTaps& taps, int64_t offset, int64_t step,
                              int64_t source_step, NextRow& next) const {
    const Convolve own = *this;
    for (int64_t c = 0; c < own.channels; c += kLanes) {
      next.prefetch<Pixels>();
      Vec sums[Pixels];
      HWY_UNROLL(6)
      for (Vec& sum : sums) sum = zero();
      for (int t = 0; t < taps.count; ++t) {
        const Vec weight = load(own.filter + taps.numbers[t] * own.channels + c);
        const float* from = own.x + taps.offsets[t] + c;
        HWY_UNROLL(6)
        for (int i = 0; i < Pixels; ++i) {
          sums[i] = hn::MulAdd(load(from + i * source_step), weight, sums[i]);
        }
      }
      own.epilogue.apply(sums, offset + c, step, c, 0);
      HWY_UNROLL(6)
      for (int i = 0; i < Pixels; ++i)
        store(sums[i], own.y + offset + i * step + c, own.channels - c);
    }
  }
};

/// Adds to sums[tap, padded], and to the bias's.
struct AddProducts {
  const float *dy, *x;
  float *sums, *bias;
  int64_t padded;

  std::array<const float*, 3> like_the_result() const { return {dy}; }

  template <int Pixels>
  void operator()(const PixelTaps& taps, int64_t offset, int64_t step, int64_t source_step,
                  NextRow& next) const {
    const AddProducts own = *this;
    for (int64_t c = 0; c < own.padded; c += kLanes) {
      next.prefetch<Pixels>();
      Vec gradients[Pixels], total = load(own.bias + c);
      HWY_UNROLL(6)
      for (int i = 0; i < Pixels; ++i) total += gradients[i] = load(own.dy + offset + i * step + c);
      store(total, own.bias + c);
      for (int t = 0; t < taps.count; ++t) {
        const float* from = own.x + taps.offsets[t] + c;
        float* to = own.sums + taps.numbers[t] * own.padded + c;
        Vec sum = zero();
        HWY_UNROLL(6)
        for (int i = 0; i < Pixels; ++i)
          sum = hn::MulAdd(load(from + i * source_step), gradients[i], sum);
        store(load(to) + sum, to);
      }
    }
  }
};

}  // namespace

KernelPtr depthwise_gather(const ImageMap& map, const Window& window,
                           const std::function<Epilogue(const Arguments&)>& epilogue) {
  return kernel("depthwise", {}, [=, runs = like_positions(map.cols, kPixels)](const Arguments& a) {
    const Convolve convolve{a.in(Correlation::kSource), a.in(Correlation::kFilter),
                            a.out(Correlation::kResult), map.channels, epilogue(a)};
    parallel_spans(map.batch * std::ssize(map.rows), map.result_row_floats(), [&](Span rows) {
      for (int64_t row = rows.begin; row < rows.end; ++row) {
        for_each_run(map, runs, window.cols.size, row, convolve);
      }
    });
  });
}

KernelPtr depthwise_filter_grad(const ImageMap& map, const Window& window) {
  const int64_t channels = map.channels, padded = round_up(channels, kLanes);
  const int64_t taps = window.taps(), rows = map.batch * std::ssize(map.rows);
  // Each part has sums of its own to clear and add, so only long images get further rounds.
  const Spans parts =
      Spans::of_floats(rows, map.result_row_floats(), ceil_div(64 * taps, std::ssize(map.cols)));
  const std::vector<LikePositions> runs = like_positions(map.cols, kPixels);
  Workspace workspace;
  const Region partial = workspace.take((taps + 1) * padded, parts.count());
  return kernel("depthwise", workspace, [=](const Arguments& a) {
    parallel_for(parts.count(), [&](int64_t part) {
      float* sums = partial.in(a.workspace, part);
      clear(sums, (taps + 1) * padded);
      const AddProducts add{a.in(ConvFilterGrad::kDy), a.in(ConvFilterGrad::kX), sums,
                            sums + taps * padded, padded};
      const Span span = parts[part];
      for (int64_t row = span.begin; row < span.end; ++row) {
        for_each_run(map, runs, window.cols.size, row, add);
      }
    });
    float* sums = partial.in(a.workspace);
    sum_parts(sums, partial.stride, parts.count(), sums, (taps + 1) * padded);
    for (int64_t t = 0; t < taps; ++t)
      copy(sums + t * padded, a.out(ConvFilterGrad::kDfilter) + t * channels, channels);
    if (a.out(ConvFilterGrad::kDbias) != nullptr)
      copy(sums + taps * padded, a.out(ConvFilterGrad::kDbias), channels);
  });
}

}  // namespace trainmark::cpu::TRAINMARK_ISA
HWY_AFTER_NAMESPACE();
