#pragma once

#include "kernels/cpu/simd/vector.h"

HWY_BEFORE_NAMESPACE();
namespace trainmark::cpu::TRAINMARK_ISA {

/// Lists the source pixels of one result pixel, and their numbers in the window.
class PixelTaps {
 public:
  static constexpr int kMost = 256;

  PixelTaps(const ImageMap& map, int window_cols, int64_t sample, const std::vector<Tap>& rows,
            const std::vector<Tap>& cols) {
    for (const Tap& row : rows) {
      const int64_t start = map.source_offset(sample, row.source);
      for (const Tap& col : cols) {
        offsets[count] = start + col.source * map.channels;
        numbers[count++] = row.index * window_cols + col.index;
      }
    }
  }

  int count = 0;
  int64_t offsets[kMost];
  int numbers[kMost];
};

/// Calls body(taps, offset of the result pixel) for each result pixel, in parallel.
template <class Body>
void for_each_result_pixel(const ImageMap& map, int window_cols, const Body& body) {
  const int64_t rows = std::ssize(map.rows), floats = map.result_row_floats();
  parallel_spans(
      map.batch * rows, std::max(floats, map.source_offset(1, 0) / rows), [&](Span span) {
        const Body local = body;
        int64_t offset = span.begin * floats;
        for (int64_t row = span.begin; row < span.end; ++row) {
          for (const std::vector<Tap>& cols : map.cols) {
            local(PixelTaps(map, window_cols, row / rows, map.rows[row % rows], cols), offset);
            offset += map.channels;
          }
        }
      });
}

}  // namespace trainmark::cpu::TRAINMARK_ISA
HWY_AFTER_NAMESPACE();
