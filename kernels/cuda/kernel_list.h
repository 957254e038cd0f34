#pragma once

// This lists all our kernels. Each is `extern "C" __global__ void name(Params)`, with one plain
// struct of namespace trainmark::cuda passed by value. kernels.cuh defines them all, and both nvcc
// and a host compiler compile it. Without nvcc, whoever includes it must first supply:
//
//   __global__  __device__  __forceinline__  __launch_bounds__(...)  __shared__ (static size only)
//   threadIdx  blockIdx  blockDim  gridDim (x, y and z)
//   float4, ushort4 and uchar4, aligned as in CUDA
//   the conversions of cuda_fp16.h and cuda_bf16.h that common/mixed.cuh uses
//   __syncthreads()  __threadfence()  __shfl_xor_sync(0xffffffff, float or double, int)
//   atomicAdd(unsigned*, unsigned)
//   __ldcg(const T*) for float, double and float4
//
// Maths comes from <math.h>. No block waits for another, so blocks may run one at a time, in any
// order. A kernel marked false uses no barrier, shuffle or shared memory.

#include "kernels/cuda/load_params.h"
#include "kernels/cuda/params.h"
#include "kernels/cuda/recurrent_params.h"
#include "kernels/cuda/transformer_params.h"
#include "kernels/cuda/tuning_params.h"

/// Calls X(name, parameter type, whether its threads synchronise) for each kernel.
#define TRAINMARK_CUDA_KERNELS(X)                                \
  X(fill, FillParams, false)                                     \
  X(pointwise, PointwiseParams, false)                           \
  X(pointwise_grad, PointwiseGradParams, false)                  \
  X(pointwise_grad_sums, PointwiseGradParams, true)              \
  X(mixed_pointwise, MixedPointwiseParams, false)                \
  X(mixed_pointwise_grad, MixedPointwiseGradParams, false)       \
  X(mixed_pointwise_grad_sums, MixedPointwiseGradParams, true)   \
  X(cast, CastParams, false)                                     \
  X(multiply, MultiplyParams, false)                             \
  X(weight_jobs, WeightJobsParams, true)                         \
  X(spectral_columns, SpectralNormParams, true)                  \
  X(spectral_rows, SpectralNormParams, true)                     \
  X(spectral_vectors, SpectralNormParams, true)                  \
  X(spectral_divide, SpectralNormParams, false)                  \
  X(spectral_overlap, SpectralNormGradParams, true)              \
  X(spectral_grad, SpectralNormGradParams, false)                \
  X(spectral_adam, SpectralAdamParams, false)                    \
  X(instance_norm_stats, InstanceNormParams, true)               \
  X(instance_norm, InstanceNormParams, false)                    \
  X(instance_norm_grad_sums, InstanceNormGradParams, true)       \
  X(instance_norm_grad, InstanceNormGradParams, false)           \
  X(instance_norm_grad_summed, InstanceNormGradParams, true)     \
  X(batch_norm_stats, BatchNormParams, true)                     \
  X(batch_norm, BatchNormParams, false)                          \
  X(batch_norm_grad_sums, BatchNormGradParams, true)             \
  X(batch_norm_grad, BatchNormGradParams, false)                 \
  X(softmax, SoftmaxParams, true)                                \
  X(softmax_grad, SoftmaxGradParams, true)                       \
  X(depthwise, DepthwiseParams, false)                           \
  X(depthwise_data_grad, DepthwiseParams, false)                 \
  X(depthwise_filter_grad, DepthwiseFilterGradParams, true)      \
  X(sliding_depthwise, DepthwiseParams, false)                   \
  X(sliding_depthwise_strided, DepthwiseParams, false)           \
  X(sliding_depthwise_grads, DepthwiseGradsParams, true)         \
  X(sliding_depthwise_grads_strided, DepthwiseGradsParams, true) \
  X(max_pool, PoolParams, false)                                 \
  X(max_pool_grad, PoolParams, false)                            \
  X(avg_pool, PoolParams, false)                                 \
  X(avg_pool_wide, PoolParams, true)                             \
  X(avg_pool_grad, PoolParams, false)                            \
  X(resize, ResizeParams, false)                                 \
  X(resize_grad, ResizeParams, false)                            \
  X(resize_grad_wide, ResizeParams, true)                        \
  X(copy_rows, CopyRowsParams, false)                            \
  X(reframe, ReframeParams, false)                               \
  X(swap_axes, SwapAxesParams, false)                            \
  X(spread_taps, ColumnTapsParams, false)                        \
  X(sum_taps, ColumnTapsParams, false)                           \
  X(space_to_batch, PhasesParams, false)                         \
  X(batch_to_space, PhasesParams, false)                         \
  X(embedding, EmbeddingParams, false)                           \
  X(embedding_grad, EmbeddingGradParams, true)                   \
  X(lstm_cell, LstmStepParams, false)                            \
  X(lstm_cell_grad, LstmStepGradParams, false)                   \
  X(lstm_step, LstmStepParams, true)                             \
  X(lstm_step_grad, LstmStepGradParams, true)                    \
  X(dense_lstm_cell, DenseLstmCellParams, true)                  \
  X(diagonal_lstm, DiagonalLstmParams, true)                     \
  X(diagonal_lstm_grad, DiagonalLstmGradParams, true)            \
  X(diagonal_operands, DiagonalOperandsParams, false)            \
  X(diagonal_unskew, DiagonalUnskewParams, false)                \
  X(attention, AttentionParams, true)                            \
  X(arg_max, ArgMaxParams, true)                                 \
  X(squared_error, LossParams, true)                             \
  X(cross_entropy, LossParams, true)                             \
  X(label_cross_entropy, LabelLossParams, true)                  \
  X(adam_rate, AdamRateParams, false)                            \
  X(adam, AdamParams, false)                                     \
  X(dense_adam, DenseAdamParams, false)                          \
  TRAINMARK_TRANSFORMER_KERNELS(X)                               \
  TRAINMARK_TUNING_KERNELS(X)                                    \
  TRAINMARK_LOAD_KERNELS(X)
