#pragma once

// These kernels are one time step of an LSTM and of its gradient. With projected[N,4H],
// recurrent[4H,H], and h and c both [N,H]:
//   i, g, f, o = projected + h recurrent'
//   c = c * sigmoid(f + 1) + sigmoid(i) * tanh(g)
//   h = sigmoid(o) * tanh(c)
// The cell kernels follow a cuBLAS GEMM. The step kernels do that product themselves: with a small
// batch it is one read of the weight, and a launch costs as much as the work. The plain versions
// are compute(Lstm), compute(LstmGrad) and compute(LstmCell) in
// tests/support/reference/sequences.cpp.

#include "kernels/cuda/common/activation.cuh"
#include "kernels/cuda/common/indexing.cuh"
#include "kernels/cuda/recurrent_params.h"

namespace trainmark::cuda {

/// Holds one unit after a step.
struct Cell {
  Pack<4> gates;
  float c, h;

  /// `sums` are the gates i, g, f, o before their sigmoid or tanh.
  TRAINMARK_DEVICE Cell(Pack<4> sums, float c_before)
      : gates{{sigmoid(sums[0]), tanhf(sums[1]), sigmoid(sums[2] + 1), sigmoid(sums[3])}},
        c(c_before * gates[2] + gates[0] * gates[1]),
        h(gates[3] * tanhf(c)) {}
};

/// `sums` is the recurrent share of the gates i, g, f, o.
TRAINMARK_DEVICE void unit_forward(const LstmStepParams& p, int64_t sample, int64_t unit,
                                   Pack<4> sums) {
  const int64_t at = sample * p.pitch + unit, gate_at = sample * p.pitch * 4 + unit;
  for (int k = 0; k < 4; ++k) sums[k] += p.projected[gate_at + k * p.units];
  const Cell cell(sums, p.c_before != nullptr ? p.c_before[at] : 0);
  p.c[at] = cell.c;
  p.h[at] = cell.h;
  if (p.gates == nullptr) return;
  for (int k = 0; k < 4; ++k) p.gates[gate_at + k * p.units] = cell.gates[k];
}

/// `dh_later` is what the next step passes back to this h.
TRAINMARK_DEVICE void unit_backward(const LstmStepGradParams& p, int64_t sample, int64_t unit,
                                    float dh_later) {
  const int64_t at = sample * p.pitch + unit, gate_at = sample * p.pitch * 4 + unit;
  const float* gates = p.gates + gate_at;
  const float i = gates[0], g = gates[p.units], f = gates[2 * p.units], o = gates[3 * p.units];
  const float c_before = p.c_before != nullptr ? p.c_before[at] : 0;
  float* carried = p.dc + sample * p.units + unit;
  const float dh = p.dh[at] + dh_later, tanh_c = tanhf(p.c[at]);
  const float dc = (p.first ? 0 : *carried) + dh * o * (1 - tanh_c * tanh_c);
  float* d = p.dprojected + gate_at;
  d[0] = dc * g * i * (1 - i);
  d[p.units] = dc * i * (1 - g * g);
  d[2 * p.units] = dc * c_before * f * (1 - f);
  d[3 * p.units] = dh * tanh_c * o * (1 - o);
  *carried = dc * f;
}

TRAINMARK_KERNEL lstm_cell(const LstmStepParams p) {
  const int64_t unit = own_channel<1>();
  for_own_rows<1>({p.batch, p.units}, [&](int64_t sample, int64_t) {
    Pack<4> sums = {};
    if (p.product != nullptr) {
      for (int k = 0; k < 4; ++k) sums[k] = p.product[(sample * 4 + k) * p.units + unit];
    }
    unit_forward(p, sample, unit, sums);
  });
}

TRAINMARK_KERNEL lstm_cell_grad(const LstmStepGradParams p) {
  for_own_rows<1>({p.batch, p.units}, [&](int64_t sample, int64_t at) {
    unit_backward(p, sample, own_channel<1>(), p.first ? 0 : p.product[at]);
  });
}

/// Holds each lane's share of a warp's products of four weight rows with the block's samples.
using LaneSums = float[4][kLstmBlockSamples][kWarp + 1];

/// Rows and vectors have `length` entries, a multiple of four. Samples beyond the batch repeat the
/// last one, which keeps the loop free of branches.
TRAINMARK_DEVICE void dot_rows(const float* rows, int64_t row_pitch, const float* vectors,
                               int64_t vector_pitch, int length, int batch, LaneSums& result) {
  const int lane = threadIdx.x % kWarp, first_sample = blockIdx.y * kLstmBlockSamples;
  float sums[4][kLstmBlockSamples] = {};
  TRAINMARK_UNROLL(2)
  for (int i = lane * 4; i < length; i += kWarp * 4) {
    Pack<4> weights[4];
    for (int k = 0; k < 4; ++k) weights[k] = load<4>(rows + k * row_pitch + i);
    TRAINMARK_UNROLL(kLstmBlockSamples)
    for (int n = 0; n < kLstmBlockSamples; ++n) {
      const Pack<4> x = load<4>(vectors + min_of(first_sample + n, batch - 1) * vector_pitch + i);
      for (int k = 0; k < 4; ++k) sums[k][n] = add_dot(sums[k][n], weights[k], x);
    }
  }
  TRAINMARK_UNROLL(kLstmBlockSamples)
  for (int n = 0; n < kLstmBlockSamples; ++n) {
    for (int k = 0; k < 4; ++k) result[k][n][lane] = sums[k][n];
  }
}

TRAINMARK_DEVICE float sum_of_lanes(const float* lanes) {
  float sum = 0;
  for (int lane = 0; lane < kWarp; ++lane) sum += lanes[lane];
  return sum;
}

/// A warp multiplies the four gates of one unit. The units are a multiple of kLstmBlockUnits.
TRAINMARK_KERNEL lstm_step(const LstmStepParams p) {
  __shared__ LaneSums of_warp[kLstmBlockUnits];
  const int64_t units = p.units, first_unit = blockIdx.x * kLstmBlockUnits;
  const int warp = threadIdx.x / kWarp;
  dot_rows(p.recurrent + (first_unit + warp) * units, units * units, p.h_before, p.pitch, p.units,
           p.batch, of_warp[warp]);
  __syncthreads();

  const int unit = threadIdx.x % kLstmBlockUnits, n = threadIdx.x / kLstmBlockUnits;
  const int sample = blockIdx.y * kLstmBlockSamples + n;
  if (n >= kLstmBlockSamples || sample >= p.batch) return;
  Pack<4> sums;
  TRAINMARK_UNROLL(4)
  for (int k = 0; k < 4; ++k) sums[k] = sum_of_lanes(of_warp[unit][k][n]);
  unit_forward(p, sample, first_unit + unit, sums);
}

/// A warp multiplies one gate of four units.
TRAINMARK_KERNEL lstm_step_grad(const LstmStepGradParams p) {
  __shared__ LaneSums of_warp[kLstmBlockUnits];
  const int64_t units = p.units, first_unit = blockIdx.x * kLstmBlockUnits;
  const int warp = threadIdx.x / kWarp;
  const int64_t gate_start = warp % 4 * units;
  dot_rows(p.transposed_recurrent + (first_unit + warp / 4 * 4) * 4 * units + gate_start, 4 * units,
           p.dprojected_after + gate_start, 4 * p.pitch, p.units, p.batch, of_warp[warp]);
  __syncthreads();

  const int unit = threadIdx.x % kLstmBlockUnits, n = threadIdx.x / kLstmBlockUnits;
  const int sample = blockIdx.y * kLstmBlockSamples + n;
  if (n >= kLstmBlockSamples || sample >= p.batch) return;
  float dh = 0;
  for (int gate = 0; gate < 4; ++gate)
    dh += sum_of_lanes(of_warp[unit / 4 * 4 + gate][unit % 4][n]);
  unit_backward(p, sample, first_unit + unit, dh);
}

}  // namespace trainmark::cuda
