#pragma once

// Declares the parameters of the recurrent kernels and the decoder's. Pointers are at the current
// time step, and a pitch leads to the next sample.

#include "kernels/cuda/params.h"

namespace trainmark::cuda {

/// The fused steps take this many units and samples in a block.
inline constexpr int kLstmBlockUnits = kBlockThreads / kWarp;
inline constexpr int kLstmBlockSamples = 10;

struct LstmStepParams {
  const float *projected, *c_before;
  float *h, *c, *gates;
  int batch, units;
  /// This is the pitch of h and c. That of projected and gates is four times as much.
  int64_t pitch;
  const float* product;  // lstm_cell reads h_before times the weight from here, as a dense [N,4H].
  const float *h_before, *recurrent;  // Only lstm_step reads these.
};

struct LstmStepGradParams {
  const float *dh, *c, *c_before, *gates;
  float* dprojected;
  float* dc;   // This dense [N,H] is carried from step to step.
  bool first;  // The backward pass starts here, so dc holds nothing yet.
  int batch, units;
  int64_t pitch;
  /// lstm_cell_grad reads the later dprojected times the weight from here, as a dense [N,H].
  const float* product;
  const float *dprojected_after, *transposed_recurrent;  // Only lstm_step_grad reads these.
};

inline constexpr int kMostCellParts = 3;

/// A part that is absent has no width. Every width is a multiple of four.
struct DenseLstmCellParams {
  const float *weight, *bias, *c_before, *residual;
  const float* parts[kMostCellParts];
  float *h, *c, *sum;
  int widths[kMostCellParts];
  int units, depth;
};

struct DiagonalShape {
  int batch, rows, cols, channels, units;
  bool reverse;
};

/// A sample's state stays in shared memory if it has at most this many floats.
inline constexpr int kDiagonalSharedFloats = 11 * 1024;

/// `saved` holds, for each sample and step, the four gates, c and h, each as [R,H].
struct DiagonalLstmParams {
  const float *projected, *input_bias, *recurrent, *recurrent_bias;
  float *y, *saved;
  float* spill;  // It holds a state that is too large for shared memory, or is null.
  int64_t state_floats;
  DiagonalShape shape;
};

struct DiagonalLstmGradParams {
  const float *dy, *saved, *recurrent;
  float* dsums;  // [N,steps,R,4H]
  float* spill;
  int64_t state_floats;
  DiagonalShape shape;
};

/// Gathers what each step's rows were multiplied from into operands[N,steps,R,depth]. The C inputs
/// and 2H neighbours are followed by ones, which stand for the bias.
struct DiagonalOperandsParams {
  const float *x, *saved;
  float* operands;
  int depth;
  DiagonalShape shape;
};

/// Fills image[N,R,W,C] from skewed[N,steps,R,C].
struct DiagonalUnskewParams {
  const float* skewed;
  float* image;
  DiagonalShape shape;
};

struct AttentionParams {
  const float *query, *keys, *memory, *direction, *gain;
  float* context;
  float* scores;  // scratch [N,T]
  int steps, channels;
};

struct ArgMaxParams {
  const float* x;
  int32_t* index;
  Extent extent;
};

}  // namespace trainmark::cuda
