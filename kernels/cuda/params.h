#pragma once

// Declares each kernel's parameters. core/ops/ops.h defines the maths. A pointer is null where the
// op's operand is absent, and every tensor is aligned for float4.

#include <cstdint>
#include <type_traits>

#ifdef __CUDACC__
#define TRAINMARK_HOST_DEVICE __host__ __device__ __forceinline__
#else
#define TRAINMARK_HOST_DEVICE inline
#endif

namespace trainmark::cuda {

inline constexpr int kWarp = 32;
inline constexpr int kBlockThreads = 256;

enum class ActivationKind : uint8_t { kNone, kRelu, kRelu6, kLeakyRelu, kTanh, kSigmoid };

struct ActivationParams {
  ActivationKind kind;
  float slope;
};

enum class Element : uint8_t { kFloat32, kBfloat16, kFloat16 };

/// Points into a tensor whose type is known only at run time, as in mixed precision. A kernel
/// computes in float whatever the type. All its threads take one branch, and memory sets its pace,
/// so one kernel serves every mix of types.
template <class Void>
struct MixedPointer {
  Void* data;
  Element element;

  TRAINMARK_HOST_DEVICE MixedPointer operator+(int64_t count) const {
    using Byte = std::conditional_t<std::is_const_v<Void>, const char, char>;
    return {static_cast<Byte*>(data) + count * (element == Element::kFloat32 ? 4 : 2), element};
  }
  TRAINMARK_HOST_DEVICE bool operator!=(decltype(nullptr)) const { return data != nullptr; }
};
using MixedIn = MixedPointer<const void>;
using MixedOut = MixedPointer<void>;

/// Views a tensor as rows of channels.
struct Extent {
  int64_t rows, channels;
};

/// Holds the memory through which a grid's blocks add up their sums. The counters are zero between
/// launches.
struct ReductionBuffers {
  void* partials;
  unsigned* arrivals;
};

struct Axis {
  int in, out;  // These are the input's and the output's lengths.
  int size, stride, dilation, pad;
};

/// Describes the N,H,W,C images on both sides of a window, each with fewer than 2^31 pixels in all.
struct Images {
  int batch, channels;
  Axis rows, cols;
};

// The element-wise kernels follow. A gap is the number of elements between the end of a row and the
// start of the next, in an operand that is a view.

struct FillParams {
  float* y;
  int64_t count;
  float value;
};

struct PointwiseParams {
  const float *x, *scale, *shift, *residual;
  float* y;
  Extent extent;
  ActivationParams activation;
  int x_gap, residual_gap, y_gap;
};

struct PointwiseGradParams {
  const float *dy, *y, *x, *scale, *accumulate;
  const float* shift;   // With an activation but no y, the kernel works y out from x and this.
  const float* addend;  // It is added to dy.
  float *dx, *dscale, *dshift, *dx_sum;
  Extent extent;
  ActivationParams activation;
  ReductionBuffers reduction;
  int dy_gap, y_gap;
};

// In these two, the pointers of `plain` lead to tensors of the types that follow it.

struct MixedPointwiseParams {
  PointwiseParams plain;
  Element x, shift, residual, y;
};

struct MixedPointwiseGradParams {
  PointwiseGradParams plain;
  Element dy, y, x, accumulate, addend, dx;
};

struct CastParams {
  MixedIn x;
  MixedOut y;
  Extent extent;
};

struct MultiplyParams {
  const float *a, *b;
  float* y;
  Extent extent;
};

// The kernels on weights follow. A filter's rows are its output channels.

struct AdamSettings {
  float beta1, one_minus_beta1, beta2, one_minus_beta2, epsilon;
};

enum class JobKind : uint8_t {
  kNormCoefficients,
  kNormCoefficientsGrad,
  kScaleRows,
  kScaledAdam,
  kAffine,
  kAffineGrad
};

// These name the operands of each kind of job, in that order.

/// scale?, offset?, mean, variance -> a, b
struct NormJob {
  enum Input : uint8_t { kScale, kOffset, kMean, kVariance };
  enum Output : uint8_t { kA, kB };
};

/// da, db, mean, variance -> dscale
struct NormGradJob {
  enum Input : uint8_t { kDa, kDb, kMean, kVariance };
  enum Output : uint8_t { kDscale };
};

/// x, factor[rows], other? -> x * factor, each row's x . other?
struct ScaleRowsJob {
  enum Input : uint8_t { kX, kFactor, kOther };
  enum Output : uint8_t { kScaled, kDots };
};

/// dscaled, factor[rows], rate -> w, m and v in place, each row's dscaled . w?
struct ScaledAdamJob {
  enum Input : uint8_t { kDscaled, kFactor, kRate };
  enum Output : uint8_t { kWeight, kFirstMoment, kSecondMoment, kDots };
};

/// x, scale[C]?, shift[C]?, residual? -> y
struct AffineJob {
  enum Input : uint8_t { kX, kScale, kShift, kResidual };
  enum Output : uint8_t { kY };
};

/// dy, x?, scale[C]?, accumulate? -> dx?, dscale[C]?, dshift[C]?
struct AffineGradJob {
  enum Input : uint8_t { kDy, kX, kScale, kAccumulate };
  enum Output : uint8_t { kDx, kDscale, kDshift };
};

/// Describes one block's share of a small op: some rows, or some channels, of its tensors.
struct WeightJob {
  static constexpr int kMostOperands = 4;
  const float* in[kMostOperands];
  float* out[kMostOperands];
  int rows, channels, pitch;
  float epsilon;
  JobKind kind;
};

struct WeightJobsParams {
  const WeightJob* jobs;
  AdamSettings adam;
};

struct SpectralNormParams {
  const float* filter;
  float *u, *normed, *v, *sigma;
  float* row_products;  // scratch [rows]
  Extent extent;
  ReductionBuffers reduction;
};

struct SpectralNormGradParams {
  const float *dnormed, *normed, *u, *v, *sigma;
  float* dfilter;
  float* overlap;  // scratch: sum(dnormed * normed)
  Extent extent;
  ReductionBuffers reduction;
};

struct SpectralAdamParams {
  SpectralNormGradParams gradient;  // Its dfilter is null.
  float *w, *m, *v;
  const float* rate;
  AdamSettings settings;
};

// The normalisation kernels follow.

struct InstanceNormParams {
  const float *x, *scale, *offset, *residual;
  float *y, *stats;
  Extent extent;        // It covers one sample.
  int64_t pivot_pixel;  // Its values are typical of the sample.
  float epsilon;
  bool relu;
  ReductionBuffers reduction;
  int y_gap;
};

struct InstanceNormGradParams {
  const float *dy, *x, *stats, *scale, *offset;
  float *dx, *dscale, *doffset;
  float* sums;     // This scratch [N,2,C] holds the sums of dz and of dz times the normalised x.
  float* dx_sums;  // Only instance_norm_grad_summed writes this [N,C].
  Extent extent;   // It covers one sample.
  bool relu;
  ReductionBuffers reduction;
};

struct BatchNormParams {
  MixedIn x, residual;
  const float *scale, *offset;
  MixedOut y;
  float *stats, *running_mean, *running_variance;
  Extent extent;
  float epsilon, momentum;
  bool relu;
  ReductionBuffers reduction;
};

struct BatchNormGradParams {
  MixedIn dy, x;
  const float *stats, *scale, *offset;
  MixedOut dx;
  float *dscale, *doffset;
  Extent extent;
  bool relu;
  ReductionBuffers reduction;
};

struct SoftmaxParams {
  const float* x;
  float* y;
  Extent extent;
};

struct SoftmaxGradParams {
  const float *dy, *y;
  float* dx;
  Extent extent;
};

// The kernels with a window follow. In a gradient, `from` is dy and `to` is dx.

struct DepthwiseParams {
  const float *from, *filter, *bias, *addend;
  float* to;
  Images images;
  ActivationParams activation;
  float cap;       // `from` counts as at most this.
  int strip_rows;  // A sliding window goes down this many rows.
};

/// One layer of blocks sums this many taps.
inline constexpr int kTapsPerPass = 9;
/// No thread has more sums than a sliding window's: one for each tap, and two for biases.
inline constexpr int kMostSums = kTapsPerPass + 2;

struct DepthwiseFilterGradParams {
  const float *dy, *x;
  float* dfilter;
  Images images;
  ReductionBuffers reduction;
  float cap;  // x counts as at most this.
};

struct DepthwiseGradsParams {
  const float *dy, *filter, *accumulate, *x, *y;
  float *dx, *dx_sum, *dfilter, *dy_sum;
  Images images;
  ActivationParams activation, own_activation;
  float cap;  // In dfilter, x counts as at most this.
  int strip_rows;
  ReductionBuffers reduction;
};

struct PoolParams {
  const float* from;
  float* to;
  uint8_t* winner;
  Images images;
  ReductionBuffers reduction;
  const float* addend;
  int from_gap, to_gap, addend_gap;
};

/// Output pixel i lies at i * numerator / denominator. Both lengths are below 2^15.
struct ResizeAxis {
  int in, out, numerator, denominator;
};

struct ResizeParams {
  const float* from;
  float* to;
  int batch, channels;
  ResizeAxis rows, cols;
  bool bilinear;
  ReductionBuffers reduction;
  const float* addend;
  int from_gap, to_gap;
};

// The kernels that move data follow.

struct RowCopy {
  const float* from;
  float* to;
  int64_t channels, from_pitch, to_pitch;
};

inline constexpr int kCopiesPerLaunch = 8;

struct CopyRowsParams {
  RowCopy copies[kCopiesPerLaunch];  // Each layer of blocks does one.
  int64_t rows;
  bool by_fours;  // Every address, width and pitch allows float4.
};

/// Sets to[n, i, j] = from[n, i - rows.pad, j - cols.pad], or zero outside. A negative pad crops.
struct ReframeParams {
  const float* from;
  float* to;
  Images images;
};

/// Sets to[outer, b, a, channels] = from[outer, a, b, channels].
struct SwapAxesParams {
  const float* from;
  float* to;
  int outer, a, b, channels;
  int run;  // A view has its gap after each run of this many channels.
  int from_gap, to_gap;
};

/// Copies between an image [lines, cols.in, C] and one [lines, cols.out, width] that has the taps
/// of a window along the columns side by side, and then zeros. A tap lies at column * stride - pad
/// + tap * dilation.
struct ColumnTapsParams {
  const float* from;
  float* to;
  int lines, channels, width;
  Axis cols;
};

/// Copies between an image and its phases, which a dilated filter never mixes. Pixel (i, j) of
/// sample (n * rows.dilation + a) * cols.dilation + b of the phases is the image's (i *
/// rows.dilation + a - rows.pad, j * cols.dilation + b - cols.pad), or zero outside it. An axis's
/// `in` is the image's length and its `out` that of a phase.
struct PhasesParams {
  const float* from;
  float* to;
  Images images;
};

struct EmbeddingParams {
  const int32_t* tokens;
  const float* table;
  float* y;
  Extent extent;
};

/// The extent is dy's.
struct EmbeddingGradParams {
  const int32_t* tokens;
  const float* dy;
  float* dtable;
  Extent extent;
};

// The losses and Adam follow.

struct LossParams {
  const float *y, *target;
  double* loss;
  float* dy;
  Extent extent;
  ReductionBuffers reduction;
};

struct LabelLossParams {
  MixedIn logits;
  const int32_t* labels;
  MixedOut dlogits;
  double* loss;
  Extent extent;
  int classes;
  float loss_scale;
  ReductionBuffers reduction;
};

struct AdamRateParams {
  int32_t* step;
  float* rate;
  double learning_rate, beta1, beta2;
};

/// Describes a piece of one tensor, for one block.
struct AdamChunk {
  float* w;
  const float* g;
  float *m, *v;
  int count;
};

struct AdamParams {
  const AdamChunk* chunks;
  const float* rate;
  AdamSettings settings;
};

/// The weight has `extent`, dy is [samples, rows] and x is [samples, channels].
struct DenseAdamParams {
  float *w, *m, *v;
  const float *dy, *x, *rate;
  Extent extent;
  int samples;
  AdamSettings settings;
};

}  // namespace trainmark::cuda
