#pragma once

// These kernels are Pixel-RNN's diagonal LSTM, from x[N,R,W,C] to y[N,R,W,H]. In step t of R + W -
// 1, each row r computes
//   sums[r] = sigmoid(x[r, t - r] input_weight + (h[r], h[r + 1]) recurrent_weight + biases)
// The R * 4H sums, read flat, are cut into quarters i, g, f and o. Then
//   c = f * c + i * g, h = o * tanh(c) and y[r, t - r] = h[r]
// One block takes one sample through all its steps, with the state in shared memory. GEMMs around
// the kernels do whatever does not depend on the step before. The plain versions are
// compute(DiagonalLstm) and compute(DiagonalLstmGrad) in tests/support/reference/diagonal_lstm.cpp.

#include "kernels/cuda/common/activation.cuh"
#include "kernels/cuda/common/indexing.cuh"
#include "kernels/cuda/recurrent_params.h"

namespace trainmark::cuda {

/// A thread works on this many rows at once, to use each weight several times.
inline constexpr int kDiagonalTile = 4;

TRAINMARK_DEVICE int step_count(const DiagonalShape& s) { return s.rows + s.cols - 1; }

/// Returns the pixel that `row` meets in step `t`, counted through the batch, or -1 outside the
/// image.
TRAINMARK_DEVICE int64_t pixel_met(const DiagonalShape& s, int sample, int t, int row) {
  const int col = t - row;
  if (col < 0 || col >= s.cols) return -1;
  return (sample * s.rows + row) * s.cols + (s.reverse ? s.cols - 1 - col : col);
}

TRAINMARK_DEVICE bool is_blanked(const DiagonalShape& s, int row) {
  return s.reverse && row == s.rows - 1;
}

/// Returns the offset of that step's planes [R,H], in a tensor that has `planes` for each step.
TRAINMARK_DEVICE int64_t step_start(const DiagonalShape& s, int sample, int t, int planes) {
  return (int64_t{sample} * step_count(s) + t) * planes * s.rows * s.units;
}

TRAINMARK_DEVICE float* shared_state() {
  __shared__ float4 shared[kDiagonalSharedFloats / 4];
  return reinterpret_cast<float*>(shared);
}

/// Calls run(state) on this block's state, zeroed. Each call is compiled apart, for its own kind of
/// memory: through one pointer that may be either, every access would be the slower generic kind.
template <class Run>
TRAINMARK_DEVICE void with_fresh_state(float* spill, int64_t floats, Run run) {
  const auto zero_and_run = [&](float* state) {
    for (int64_t i = threadIdx.x; i < floats; i += blockDim.x) state[i] = 0;
    __syncthreads();
    run(state);
  };
  if (spill != nullptr) {
    zero_and_run(spill + blockIdx.x * floats);
  } else {
    zero_and_run(shared_state());
  }
}

/// Calls visit(rows, column) for this thread's tiles of R rows by H columns. The rows of a tile lie
/// far apart, so that neighbouring threads use different memory banks; some may be R or more.
template <class Visit>
TRAINMARK_DEVICE void for_own_tiles(const DiagonalShape& s, Visit visit) {
  const int groups = (s.rows + kDiagonalTile - 1) / kDiagonalTile;
  for (int tile = threadIdx.x; tile < groups * s.units; tile += blockDim.x) {
    int rows[kDiagonalTile];
    for (int k = 0; k < kDiagonalTile; ++k) rows[k] = tile / s.units + k * groups;
    visit(rows, tile % s.units);
  }
}

/// `h` has a row of zeros after its last, so rows r and r + 1 are one run of 2H.
TRAINMARK_DEVICE void diagonal_gates(const DiagonalLstmParams& p, int t, const float* h,
                                     float* gates) {
  const DiagonalShape& s = p.shape;
  const int width = 4 * s.units;
  for_own_tiles(s, [&](const int (&rows)[kDiagonalTile], int quad) {
    const Pack<4> bias = load<4>(p.input_bias + 4 * quad) + load<4>(p.recurrent_bias + 4 * quad);
    Pack<4> projected[kDiagonalTile], sums[kDiagonalTile] = {};
    TRAINMARK_UNROLL(kDiagonalTile)
    for (int k = 0; k < kDiagonalTile; ++k) {
      const int64_t pixel = rows[k] < s.rows ? pixel_met(s, blockIdx.x, t, rows[k]) : -1;
      projected[k] = pixel < 0 ? splat<4>(0) : load<4>(p.projected + pixel * width + 4 * quad);
    }
    TRAINMARK_UNROLL(8)
    for (int i = 0; i < 2 * s.units; ++i) {
      const Pack<4> weights = load<4>(p.recurrent + i * width + 4 * quad);
      for (int k = 0; k < kDiagonalTile; ++k)
        sums[k] += weights * h[min_of(rows[k], s.rows - 1) * s.units + i];
    }
    TRAINMARK_UNROLL(kDiagonalTile)
    for (int k = 0; k < kDiagonalTile; ++k) {
      if (rows[k] >= s.rows) continue;
      store(gates + rows[k] * width + 4 * quad,
            activate({ActivationKind::kSigmoid, 0}, sums[k] + projected[k] + bias));
    }
  });
}

/// The state is the gates [4,R,H], c [R,H] and h [R+1,H].
TRAINMARK_DEVICE void diagonal_steps(const DiagonalLstmParams& p, float* gates) {
  const DiagonalShape& s = p.shape;
  const int plane = s.rows * s.units;
  float *c = gates + 4 * plane, *h = c + plane;
  for (int t = 0; t < step_count(s); ++t) {
    diagonal_gates(p, t, h, gates);
    __syncthreads();
    for (int e = threadIdx.x; e < plane; e += blockDim.x) {
      const float i = gates[e], g = gates[plane + e], f = gates[2 * plane + e],
                  o = gates[3 * plane + e];
      const float new_c = f * c[e] + i * g, new_h = o * tanhf(new_c);
      c[e] = new_c;
      h[e] = new_h;
      const int row = e / s.units;
      const int64_t pixel = pixel_met(s, blockIdx.x, t, row);
      if (pixel >= 0) p.y[pixel * s.units + e % s.units] = is_blanked(s, row) ? 0 : new_h;
      if (p.saved == nullptr) continue;
      const float kept[6] = {i, g, f, o, new_c, new_h};
      float* saved = p.saved + step_start(s, blockIdx.x, t, 6) + e;
      for (int k = 0; k < 6; ++k) saved[k * plane] = kept[k];
    }
    __syncthreads();
  }
}

TRAINMARK_KERNEL diagonal_lstm(const DiagonalLstmParams p) {
  with_fresh_state(p.spill, p.state_floats, [&](float* state) { diagonal_steps(p, state); });
}

/// Holds what the backward pass reads from device memory for one cell.
struct SavedCell {
  float i, g, f, o, c, c_before, dy;
};

TRAINMARK_DEVICE SavedCell saved_cell(const DiagonalLstmGradParams& p, int t, int e) {
  const DiagonalShape& s = p.shape;
  const int plane = s.rows * s.units, row = e / s.units;
  const float* saved = p.saved + step_start(s, blockIdx.x, t, 6) + e;
  const int64_t pixel = is_blanked(s, row) ? -1 : pixel_met(s, blockIdx.x, t, row);
  return {saved[0],
          saved[plane],
          saved[2 * plane],
          saved[3 * plane],
          saved[4 * plane],
          t == 0 ? 0 : saved[(4 - 6) * plane],
          pixel < 0 ? 0 : p.dy[pixel * s.units + e % s.units]};
}

/// Takes dh and dc back through step t's cells, to the sums before the sigmoid.
TRAINMARK_DEVICE void diagonal_cells_grad(const DiagonalLstmGradParams& p, int t, const float* dh,
                                          float* dc, float* dsums) {
  const int plane = p.shape.rows * p.shape.units, threads = blockDim.x;
  float* kept = p.dsums + step_start(p.shape, blockIdx.x, t, 4);
  for (int first = threadIdx.x; first < plane; first += kDiagonalTile * threads) {
    SavedCell cells[kDiagonalTile];  // They are loaded together, to wait for memory once.
    TRAINMARK_UNROLL(kDiagonalTile)
    for (int k = 0; k < kDiagonalTile; ++k)
      cells[k] = saved_cell(p, t, min_of(first + k * threads, plane - 1));
    TRAINMARK_UNROLL(kDiagonalTile)
    for (int k = 0; k < kDiagonalTile; ++k) {
      const int e = first + k * threads;
      if (e >= plane) continue;
      const SavedCell& v = cells[k];
      const float to_h = dh[e] + v.dy, tanh_c = tanhf(v.c);
      const float to_c = dc[e] + to_h * v.o * (1 - tanh_c * tanh_c);
      const float d[4] = {to_c * v.g * v.i * (1 - v.i), to_c * v.i * v.g * (1 - v.g),
                          to_c * v.c_before * v.f * (1 - v.f), to_h * tanh_c * v.o * (1 - v.o)};
      for (int gate = 0; gate < 4; ++gate)
        kept[gate * plane + e] = dsums[gate * plane + e] = d[gate];
      dc[e] = to_c * v.f;
    }
  }
}

/// Row r's h went into the sums of rows r and r - 1. `dsums` has a row of zeros before its first.
TRAINMARK_DEVICE void diagonal_gates_grad(const DiagonalLstmGradParams& p, const float* quads,
                                          const float* dsums, float* dh) {
  const DiagonalShape& s = p.shape;
  const int width = 4 * s.units;
  for_own_tiles(s, [&](const int (&rows)[kDiagonalTile], int unit) {
    float sums[kDiagonalTile] = {};
    TRAINMARK_UNROLL(2)
    for (int quad = 0; quad < s.units; ++quad) {
      const float* weights = quads + (quad * 2 * s.units + unit) * 4;
      const Pack<4> to_own = load<4>(weights), to_above = load<4>(weights + width);
      for (int k = 0; k < kDiagonalTile; ++k) {
        const float* d = dsums + min_of(rows[k], s.rows - 1) * width + 4 * quad;
        sums[k] = add_dot(add_dot(sums[k], to_own, load<4>(d)), to_above, load<4>(d - width));
      }
    }
    for (int k = 0; k < kDiagonalTile; ++k) {
      if (rows[k] < s.rows) dh[rows[k] * s.units + unit] = sums[k];
    }
  });
}

/// The state is the recurrent weight as quads [H,2H,4], dsums [1+R,4H], dh [R,H] and dc [R,H].
TRAINMARK_DEVICE void diagonal_steps_grad(const DiagonalLstmGradParams& p, float* quads) {
  const int units = p.shape.units, plane = p.shape.rows * units, weights = 2 * units * units;
  for (int i = threadIdx.x; i < weights; i += blockDim.x) {
    store(quads + (i % units * 2 * units + i / units) * 4, load<4>(p.recurrent + 4 * i));
  }
  float* dsums = quads + 4 * weights + 4 * units;
  float *dh = dsums + 4 * plane, *dc = dh + plane;
  for (int t = step_count(p.shape) - 1; t >= 0; --t) {
    diagonal_cells_grad(p, t, dh, dc, dsums);
    __syncthreads();
    diagonal_gates_grad(p, quads, dsums, dh);
    __syncthreads();
  }
}

TRAINMARK_KERNEL diagonal_lstm_grad(const DiagonalLstmGradParams p) {
  with_fresh_state(p.spill, p.state_floats, [&](float* state) { diagonal_steps_grad(p, state); });
}

TRAINMARK_KERNEL diagonal_operands(const DiagonalOperandsParams p) {
  const DiagonalShape& s = p.shape;
  const int plane = s.rows * s.units, column = static_cast<int>(own_channel<1>());
  for_own_pixels<1>({s.batch, step_count(s), s.rows, p.depth}, [&](Pixel place, int64_t at) {
    const int t = place.row, row = place.col;
    float value = 0;
    if (column >= s.channels + 2 * s.units) {
      value = 1;
    } else if (column < s.channels) {
      const int64_t pixel = pixel_met(s, place.sample, t, row);
      if (pixel >= 0) value = p.x[pixel * s.channels + column];
    } else if (const int e = row * s.units + column - s.channels; t > 0 && e < plane) {
      value = p.saved[step_start(s, place.sample, t - 1, 6) + 5 * plane + e];
    }
    p.operands[at] = value;
  });
}

template <int V>
TRAINMARK_DEVICE void diagonal_unskew_by(const DiagonalUnskewParams& p) {
  const DiagonalShape& s = p.shape;
  const Frame skewed{s.batch, step_count(s), s.rows, s.channels};
  for_own_pixels<V>({s.batch, s.rows, s.cols, s.channels}, [&](Pixel pixel, int64_t at) {
    const int t = pixel.row + (s.reverse ? s.cols - 1 - pixel.col : pixel.col);
    store(p.image + at, load<V>(p.skewed + skewed.offset<V>(pixel.sample, t, pixel.row)));
  });
}
TRAINMARK_PACKED_KERNEL(diagonal_unskew, DiagonalUnskewParams, p.shape.channels)

}  // namespace trainmark::cuda
