// These are the pools and resizing, with their gradients, on images [N,H,W,C]. Each result pixel
// gathers from the source pixels that an ImageMap lists for it:
//
//   average pool, resize   y = sum of row weight * column weight * x
//   max pool               y = max(x), and winner = the number of that tap
//
// A gradient gathers through the transposed map. The plain versions are reference::compute, in
// windows.cpp and movement.cpp of tests/support/reference/.
#include "kernels/cpu/simd/image_rows.h"
#include "kernels/cpu/simd/kernel.h"

HWY_BEFORE_NAMESPACE();
namespace trainmark::cpu::TRAINMARK_ISA {
namespace {

using Integers = hn::RebindToSigned<Floats>;
using Bytes = hn::Rebind<uint8_t, Floats>;

/// Sets to[i] to the weighted sum over the taps of from[source * stride + i].
HWY_INLINE void blend(const std::vector<Tap>& taps, const float* from, int64_t stride, float* to,
                      int64_t count) {
  const Tap *first = taps.data(), *last = first + taps.size();
  for (int64_t i = 0; i < count; i += kLanes) {
    Vec sum = zero();
    for (const Tap* tap = first; tap != last; ++tap) {
      sum = hn::MulAdd(load(from + tap->source * stride + i), splat(tap->weight), sum);
    }
    store(sum, to + i, count - i);
  }
}

/// The weights are separable, so it blends whole rows first, and then the pixels of that row.
KernelPtr weighted_gather(const ImageMap& map) {
  const int64_t source_row = map.source_cols * map.channels;
  Workspace workspace;
  const ThreadRegion rows = workspace.take_per_thread(source_row);
  // A global pool has too few rows for the threads, so its channels are divided too.
  const int64_t height = std::ssize(map.rows), results = map.batch * height,
                channels = map.channels;
  const int64_t lines = ceil_div(channels, kLineFloats);
  const int64_t bands = std::clamp<int64_t>(2 * least_tasks() / results, 1, lines);
  const int64_t work = std::max(map.result_row_floats(), map.source_offset(1, 0) / height) / bands;
  return kernel("own", workspace, [=](const Arguments& a) {
    parallel_spans(results * bands, work, [&](Span tasks) {
      for (int64_t task = tasks.begin; task < tasks.end; ++task) {
        const int64_t row = task / bands;
        const Span own = line_floats(share(lines, bands, task % bands), channels);
        const float* from = a.in(kMainInput) + map.source_offset(row / height, 0) + own.begin;
        float *blended = rows.own(a),
              *to = a.out(kMainOutput) + row * map.result_row_floats() + own.begin;
        const int64_t run = bands == 1 ? source_row : own.size();
        for (int64_t i = 0; i < source_row; i += std::max(run, channels))
          blend(map.rows[row % height], from + i, source_row, blended + i, run);
        for (const std::vector<Tap>& cols : map.cols) {
          blend(cols, blended, channels, to, own.size());
          to += channels;
        }
      }
    });
  });
}

}  // namespace

KernelPtr make(const AvgPool& op, const KernelSpec& spec) {
  return weighted_gather(window_map(op.window, spec.inputs[AvgPool::kX].shape));
}

KernelPtr make(const AvgPoolGrad& op, const KernelSpec&) {
  return weighted_gather(transposed(window_map(op.window, op.x_shape)));
}

KernelPtr make(const Resize& op, const KernelSpec& spec) {
  return weighted_gather(
      resize_map(op.sampling, spec.inputs[Resize::kX].shape, spec.outputs[Resize::kY].shape));
}

KernelPtr make(const ResizeGrad& op, const KernelSpec& spec) {
  return weighted_gather(
      transposed(resize_map(op.sampling, op.x_shape, spec.inputs[ResizeGrad::kDy].shape)));
}

KernelPtr make(const MaxPool& op, const KernelSpec& spec) {
  return kernel(
      [op, map = window_map(op.window, spec.inputs[MaxPool::kX].shape)](const Arguments& a) {
        const int64_t channels = map.channels;
        const float* x = a.in(MaxPool::kX);
        float* y = a.out(MaxPool::kY);
        auto* winners = a.out<uint8_t>(MaxPool::kWinner);
        for_each_result_pixel(map, op.window.cols.size, [=](const PixelTaps& taps, int64_t offset) {
          for (int64_t c = 0; c < channels; c += kLanes) {
            Vec largest = splat(-INFINITY);
            auto winner = hn::Set(Integers(), taps.count > 0 ? taps.numbers[0] : 0);
            for (int t = 0; t < taps.count; ++t) {
              const Vec v = load(x + taps.offsets[t] + c);
              const auto wins = hn::Or(v > largest, hn::IsNaN(v));
              largest = hn::IfThenElse(wins, v, largest);
              winner = hn::IfThenElse(hn::RebindMask(Integers(), wins),
                                      hn::Set(Integers(), taps.numbers[t]), winner);
            }
            store(largest, y + offset + c, channels - c);
            if (winners == nullptr) continue;
            hn::StoreN(hn::DemoteTo(Bytes(), winner), Bytes(), winners + offset + c,
                       std::min(channels - c, kLanes));
          }
        });
      });
}

KernelPtr make(const MaxPoolGrad& op, const KernelSpec&) {
  return kernel([op, map = transposed(window_map(op.window, op.x_shape))](const Arguments& a) {
    const int64_t channels = map.channels;
    const float* dy = a.in(MaxPoolGrad::kDy);
    const auto* winners = a.in<uint8_t>(MaxPoolGrad::kWinner);
    float* dx = a.out(MaxPoolGrad::kDx);
    for_each_result_pixel(map, op.window.cols.size, [=](const PixelTaps& taps, int64_t offset) {
      for (int64_t c = 0; c < channels; c += kLanes) {
        Vec sum = zero();
        for (int t = 0; t < taps.count; ++t) {
          const auto winner =
              hn::PromoteTo(Integers(), hn::LoadU(Bytes(), winners + taps.offsets[t] + c));
          const auto won = hn::RebindMask(Floats(), winner == hn::Set(Integers(), taps.numbers[t]));
          sum += hn::IfThenElseZero(won, load(dy + taps.offsets[t] + c));
        }
        store(sum, dx + offset + c, channels - c);
      }
    });
  });
}

}  // namespace trainmark::cpu::TRAINMARK_ISA
HWY_AFTER_NAMESPACE();
