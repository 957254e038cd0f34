#pragma once

// These kernels are one step of GNMT's decoder. With parts[N,*] joined to x[N,D], weight[4H,D],
// query[N,C], and keys and memory both [N,T,C]:
//   dense_lstm_cell: h, c = lstm_cell(x weight' + bias, c), and sum = h + residual
//   attention: score[t] = tanh(keys[t] + query) . direction * gain / |direction|
//              context = sum over t of softmax(score)[t] * memory[t]
//   arg_max: index[n] = the first c at which x[n, c] is largest
// The plain versions are compute(DenseLstmCell), compute(Attention) and compute(ArgMax) in
// tests/support/reference/sequences.cpp.

#include "kernels/cuda/ops/lstm.cuh"
#include "kernels/cuda/ops/softmax.cuh"
#include "kernels/cuda/recurrent_params.h"

namespace trainmark::cuda {

/// A warp multiplies the four gates of one unit, for the sample blockIdx.y.
TRAINMARK_KERNEL dense_lstm_cell(const DenseLstmCellParams p) {
  const int lane = threadIdx.x % kWarp, unit = blockIdx.x * kLstmBlockUnits + threadIdx.x / kWarp;
  if (unit >= p.units) return;
  const int64_t sample = blockIdx.y, gate_pitch = int64_t{p.units} * p.depth;
  const float* weights = p.weight + int64_t{unit} * p.depth;
  Pack<4> sums = {};
  TRAINMARK_UNROLL(kMostCellParts)
  for (int part = 0; part < kMostCellParts; ++part) {
    const int width = p.widths[part];
    TRAINMARK_UNROLL(4)
    for (int i = lane * 4; i < width; i += kWarp * 4) {
      const Pack<4> x = load<4>(p.parts[part] + sample * width + i);
      for (int k = 0; k < 4; ++k)
        sums[k] = add_dot(sums[k], load<4>(weights + k * gate_pitch + i), x);
    }
    weights += width;
  }
  TRAINMARK_UNROLL(4)
  for (int k = 0; k < 4; ++k) sums[k] = warp_reduce(sums[k]) + p.bias[k * p.units + unit];
  if (lane != 0) return;
  const int64_t at = sample * p.units + unit;
  const Cell cell(sums, p.c_before[at]);
  p.c[at] = cell.c;
  p.h[at] = cell.h;
  if (p.sum != nullptr) p.sum[at] = cell.h + (p.residual != nullptr ? p.residual[at] : 0);
}

/// Each block takes one sample, and each of its warps takes one step's score at a time.
TRAINMARK_KERNEL attention(const AttentionParams p) {
  const int64_t sample = blockIdx.x, channels = p.channels;
  const int lane = threadIdx.x % kWarp, warp = threadIdx.x / kWarp, warps = blockDim.x / kWarp;
  const float* query = p.query + sample * channels;
  const float* keys = p.keys + sample * p.steps * channels;
  const float* memory = p.memory + sample * p.steps * channels;
  float* scores = p.scores + sample * p.steps;

  float squares = 0;
  for (int c = threadIdx.x; c < channels; c += blockDim.x)
    squares += p.direction[c] * p.direction[c];
  const float gain = *p.gain / sqrtf(block_reduce(squares));
  for (int t = warp; t < p.steps; t += warps) {
    float score = 0;
    TRAINMARK_UNROLL(8)
    for (int c = lane; c < channels; c += kWarp) {
      score += tanhf(keys[t * channels + c] + query[c]) * p.direction[c];
    }
    score = warp_reduce(score);
    if (lane == 0) scores[t] = score * gain;
  }
  __syncthreads();

  const SoftmaxScale scale = softmax_scale(scores, p.steps);
  for (int c = threadIdx.x; c < channels; c += blockDim.x) {
    float sum = 0;
    TRAINMARK_UNROLL(4)
    for (int t = 0; t < p.steps; ++t)
      sum += expf(scores[t] - scale.largest) * memory[t * channels + c];
    p.context[sample * channels + c] = sum / scale.total;
  }
}

struct Min {
  TRAINMARK_DEVICE double operator()(double a, double b) const { return a < b ? a : b; }
};

/// A block takes a row at a time. A row of NaNs gives 0.
TRAINMARK_KERNEL arg_max(const ArgMaxParams p) {
  const int64_t count = p.extent.channels;
  for (int64_t row = blockIdx.x; row < p.extent.rows; row += gridDim.x) {
    float best = -INFINITY;
    int64_t index = 0;
    TRAINMARK_UNROLL(8)
    for (int64_t i = threadIdx.x; i < count; i += blockDim.x) {
      const float x = p.x[row * count + i];
      index = x > best ? i : index;
      best = x > best ? x : best;
    }
    const bool leads = block_reduce(best, Max{}) == best;
    const double first = block_reduce(static_cast<double>(leads ? index : count), Min{});
    if (threadIdx.x == 0) p.index[row] = static_cast<int32_t>(first);
  }
}

}  // namespace trainmark::cuda
