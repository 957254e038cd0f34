#pragma once

// These are the ops that a backend runs. Each comment opens with the op's signature, inputs ->
// outputs, and the `Input` and `Output` enums name the same slots in the same order. Always index
// operands by those names. An operand marked ? keeps its slot but may be absent, and a kernel then
// gets a null pointer. A kernel writes every element of every output that is present, and may
// assume nothing about what was there. Tensors are float32 unless a comment says otherwise, and C
// is the last axis. op_precision.cpp says which may have a half type instead.
//
// An "extended" op, flag or operand appears only with Capabilities::extended_fusion. The slots of
// extended operands exist only in nodes that use them, and come after those in the signature.
//
// A new op needs its struct, a place in `Op`, a rule in each of op_rules.cpp, gradients.cpp,
// op_precision.cpp and op_support.cpp, and a kernel in each backend. No visitor has a catch-all, so
// the compiler finds what is missing.

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <variant>

#include "core/ops/recurrent_ops.h"
#include "core/ops/training_ops.h"
#include "core/ops/transformer_ops.h"
#include "core/ops/window.h"
#include "core/shape.h"

namespace trainmark {

/// Every op's first operands have these slots. They are for code that works on any op, such as a
/// pass. Code that knows its op uses the op's own names.
inline constexpr size_t kMainInput = 0, kMainOutput = 0;

/// An activation's derivative is taken from its result y. ReLU's is 1 where y > 0, and ReLU6's is
/// 1 where 0 < y < 6. Switch over the kinds with no default, so that the compiler reports a new
/// one.
struct Activation {
  enum Kind : uint8_t { kNone, kRelu, kRelu6, kLeakyRelu, kTanh, kSigmoid };
  Kind kind = kNone;
  /// This is kLeakyRelu's slope below zero, and must be positive.
  float slope = 0;

  explicit operator bool() const { return kind != kNone; }
  bool operator==(const Activation&) const = default;
};

// These ops work element by element.

/// x, scale[C]?, shift[C]?, residual? -> activation(x * scale + shift + residual)
struct Pointwise {
  static constexpr std::string_view kName = "pointwise";
  enum Input : uint8_t { kX, kScale, kShift, kResidual };
  enum Output : uint8_t { kY };
  Activation activation;
};

/// dy, y?, x?, scale[C]?, accumulate? -> dx?, dscale[C]?, dshift[C]?
/// With dz = dy * activation'(y): dx = dz * scale + accumulate, dscale = sum(dz * x) and
/// dshift = sum(dz). y is present if there is an activation, and x if there is a dscale.
struct PointwiseGrad {
  static constexpr std::string_view kName = "pointwise_grad";
  enum Input : uint8_t { kDy, kY, kX, kScale, kAccumulate, kShiftInPlaceOfY = kY };
  enum Output : uint8_t { kDx, kDscale, kDshift, kDxSum };
  Activation activation;
  /// This extended flag puts shift[C]? in y's slot, and y is activation(x * scale + shift).
  bool recomputes_y = false;
  /// This extended flag adds the output kDxSum, which is sum(dx)[C]?.
  bool sums_dx = false;
};

/// a, b -> a * b
struct Multiply {
  static constexpr std::string_view kName = "multiply";
  enum Input : uint8_t { kA, kB };
  enum Output : uint8_t { kY };
};

/// x -> the same numbers in another type
/// One side is float32, and the other is a half type.
struct Cast {
  static constexpr std::string_view kName = "cast";
  enum Input : uint8_t { kX };
  enum Output : uint8_t { kY };
  DataType to = DataType::kFloat32;
};

// These are the convolutions. A dense filter is [K,R,S,C] and a depthwise one is [1,R,S,C]. With a
// 1x1 window, x may also be a matrix or a sequence, which is how dense layers run.

struct Convolution {
  Window window;
  bool depthwise = false;
  /// This extended flag makes a depthwise filter read min(x, 6) for x, which completes a ReLU6.
  bool caps_input = false;
};

/// x, filter, bias[K]?, residual? -> activation(correlate(x, filter) + bias + residual)
struct Conv {
  static constexpr std::string_view kName = "conv";
  enum Input : uint8_t { kX, kFilter, kBias, kResidual };
  enum Output : uint8_t { kY };
  Convolution conv;
  Activation activation;
};

/// dy, filter, accumulate?, x? -> (dx + accumulate) * activation'(x)
/// The activation belongs to the layer that made x. It and x come only with
/// Capabilities::fuse_into_conv_gradients or extended_fusion.
struct ConvDataGrad {
  static constexpr std::string_view kName = "conv_data_grad";
  enum Input : uint8_t { kDy, kFilter, kAccumulate, kX, kOwnY };
  enum Output : uint8_t { kDx, kDxSum, kDfilter, kDzSum };
  Convolution conv;
  Shape x_shape;
  Activation activation;
  /// This extended flag lets dx overwrite `accumulate`, and adds two outputs. kDxSum is
  /// sum(dx)[C]?, and kDfilter is ConvFilterGrad's dfilter?, which needs a depthwise filter and x.
  bool extended = false;
  /// This is extended, and needs a depthwise filter. If it is set, the input kOwnY is the
  /// convolution's own result, and dz = dy * own_activation'(y) takes the place of dy. The output
  /// kDzSum is sum(dz)[C]?.
  Activation own_activation;
};

/// dy, x -> dfilter, dbias[K]?
/// dbias = sum(dy) comes only with Capabilities::fuse_into_conv_gradients.
struct ConvFilterGrad {
  static constexpr std::string_view kName = "conv_filter_grad";
  enum Input : uint8_t { kDy, kX };
  enum Output : uint8_t { kDfilter, kDbias };
  Convolution conv;
};

// These ops work on weights.

/// scale[C]?, offset[C]?, mean[C], variance[C] -> a[C], b[C]
/// It writes a batch norm with fixed statistics as x * a + b, where
/// a = scale / sqrt(variance + epsilon) and b = offset - mean * a.
struct NormCoefficients {
  static constexpr std::string_view kName = "norm_coefficients";
  enum Input : uint8_t { kScale, kOffset, kMean, kVariance };
  enum Output : uint8_t { kA, kB };
  float epsilon = 0;
};

/// da[C], db[C], mean[C], variance[C] -> dscale = (da - db * mean) / sqrt(variance + epsilon)
struct NormCoefficientsGrad {
  static constexpr std::string_view kName = "norm_coefficients_grad";
  enum Input : uint8_t { kDa, kDb, kMean, kVariance };
  enum Output : uint8_t { kDscale };
  float epsilon = 0;
};

/// filter[K,R,S,C], factor[K] -> filter * factor
struct ScaleFilter {
  static constexpr std::string_view kName = "scale_filter";
  enum Input : uint8_t { kFilter, kFactor };
  enum Output : uint8_t { kScaled };
};

/// dscaled, filter, factor[K] -> dfilter = dscaled * factor, dfactor[K]? = sum(dscaled * filter)
struct ScaleFilterGrad {
  static constexpr std::string_view kName = "scale_filter_grad";
  enum Input : uint8_t { kDscaled, kFilter, kFactor };
  enum Output : uint8_t { kDfilter, kDfactor };
};

/// filter, u[K] -> filter / sigma, v[R*S*C], sigma[1]
/// It reads the filter as a matrix W[K, R*S*C], and sets v = unit(u W), then u = unit(W v)
/// **in place**, and sigma = u . (W v), where unit(a) = a / max(|a|, 1e-6).
struct SpectralNorm {
  static constexpr std::string_view kName = "spectral_norm";
  enum Input : uint8_t { kFilter, kU };
  enum Output : uint8_t { kNormed, kV, kSigma };
};

/// dnormed, normed, u, v, sigma -> (dnormed - sum(dnormed * normed) * outer(u, v)) / sigma
struct SpectralNormGrad {
  static constexpr std::string_view kName = "spectral_norm_grad";
  enum Input : uint8_t { kDnormed, kNormed, kU, kV, kSigma };
  enum Output : uint8_t { kDfilter };
};

// These ops normalise.

/// x[N,H,W,C], scale[C]?, offset[C]? -> activation((x - mean) * rstd * scale + offset), stats
/// stats[N,2,C] holds each sample's mean, then its rstd = 1 / sqrt(biased variance + epsilon).
/// The activation is kNone or kRelu. The extended input kAddend is added after the activation.
struct InstanceNorm {
  static constexpr std::string_view kName = "instance_norm";
  enum Input : uint8_t { kX, kScale, kOffset, kAddend };
  enum Output : uint8_t { kY, kStats };
  float epsilon = 0;
  Activation activation;
};

/// dy, x, stats, scale[C]?, offset[C]? -> dx, dscale[C]?, doffset[C]?
/// It computes y again for the activation's derivative.
struct InstanceNormGrad {
  static constexpr std::string_view kName = "instance_norm_grad";
  enum Input : uint8_t { kDy, kX, kStats, kScale, kOffset };
  enum Output : uint8_t { kDx, kDscale, kDoffset, kDxSum };
  Activation activation;
  /// This extended flag adds the output kDxSum, which is sum(dx)[C]?.
  bool sums_dx = false;
};

/// x, scale[C], offset[C], running_mean[C], running_variance[C], residual?
///   -> activation((x - mean) * rstd * scale + offset + residual), stats[2,C]
/// The statistics are InstanceNorm's, but over the whole batch. It moves the running ones **in
/// place** by `momentum` of the way to the mean and the unbiased variance. The activation is kNone
/// or kRelu.
struct BatchNorm {
  static constexpr std::string_view kName = "batch_norm";
  enum Input : uint8_t { kX, kScale, kOffset, kRunningMean, kRunningVariance, kResidual };
  enum Output : uint8_t { kY, kStats };
  float epsilon = 0;
  float momentum = 0;
  Activation activation;
};

/// dy, x, stats, scale[C], offset[C] -> dx, dscale[C], doffset[C]
/// It computes y again for the activation's derivative, so that needs a norm with no residual.
struct BatchNormGrad {
  static constexpr std::string_view kName = "batch_norm_grad";
  enum Input : uint8_t { kDy, kX, kStats, kScale, kOffset };
  enum Output : uint8_t { kDx, kDscale, kDoffset };
  Activation activation;
};

/// x -> softmax over C
struct Softmax {
  static constexpr std::string_view kName = "softmax";
  enum Input : uint8_t { kX };
  enum Output : uint8_t { kY };
};

/// dy, y -> y * (dy - sum over C of dy * y)
struct SoftmaxGrad {
  static constexpr std::string_view kName = "softmax_grad";
  enum Input : uint8_t { kDy, kY };
  enum Output : uint8_t { kDx };
};

// These ops pool and resize [N,H,W,C] images. Pools have no dilation, and never count padding.

/// x -> y, winner?
/// winner is uint8 and has y's shape. It holds the first largest tap, where taps are numbered row
/// by row through the whole window.
struct MaxPool {
  static constexpr std::string_view kName = "max_pool";
  enum Input : uint8_t { kX };
  enum Output : uint8_t { kY, kWinner };
  Window window;
};

/// dy, winner -> dx
/// The extended input kAddend is added to dx.
struct MaxPoolGrad {
  static constexpr std::string_view kName = "max_pool_grad";
  enum Input : uint8_t { kDy, kWinner, kAddend };
  enum Output : uint8_t { kDx };
  Window window;
  Shape x_shape;
};

/// x -> y
struct AvgPool {
  static constexpr std::string_view kName = "avg_pool";
  enum Input : uint8_t { kX };
  enum Output : uint8_t { kY };
  Window window;
};

/// dy -> dx
/// The extended input kAddend is added to dx.
struct AvgPoolGrad {
  static constexpr std::string_view kName = "avg_pool_grad";
  enum Input : uint8_t { kDy, kAddend };
  enum Output : uint8_t { kDx };
  Window window;
  Shape x_shape;
};

/// Says where output pixel i lies in the input. Bilinear modes clamp the second neighbour.
enum class Sampling : uint8_t {
  kNearest,          // floor(i * in / out)
  kBilinear,         // i * in / out
  kBilinearAligned,  // i * (in - 1) / (out - 1), or 0 if out is 1
};

/// x -> y[N,rows,cols,C]
/// The extended input kAddend is added to y.
struct Resize {
  static constexpr std::string_view kName = "resize";
  enum Input : uint8_t { kX, kAddend };
  enum Output : uint8_t { kY };
  Sampling sampling = Sampling::kNearest;
  int64_t rows = 0, cols = 0;
};

/// dy -> dx
struct ResizeGrad {
  static constexpr std::string_view kName = "resize_grad";
  enum Input : uint8_t { kDy };
  enum Output : uint8_t { kDx };
  Sampling sampling = Sampling::kNearest;
  Shape x_shape;
};

// These ops move data. Concat, Slice, ZeroPad and Reshape also take int32 tokens.

/// x -> y, with y[n, b*i + r, b*j + s, c] = x[n, i, j, (r*b + s) * C + c] for block b
struct DepthToSpace {
  static constexpr std::string_view kName = "depth_to_space";
  enum Input : uint8_t { kX };
  enum Output : uint8_t { kY };
  int block = 1;
};

/// x -> y
/// It is the inverse of DepthToSpace.
struct SpaceToDepth {
  static constexpr std::string_view kName = "space_to_depth";
  enum Input : uint8_t { kX };
  enum Output : uint8_t { kY };
  int block = 1;
};

/// any number of parts -> y
struct Concat {
  static constexpr std::string_view kName = "concat";
  enum Input : uint8_t { kFirstPart };
  enum Output : uint8_t { kY };
  size_t axis = 0;
};

/// x -> the `length` entries from `begin` on
struct Slice {
  static constexpr std::string_view kName = "slice";
  enum Input : uint8_t { kX };
  enum Output : uint8_t { kY };
  size_t axis = 0;
  int64_t begin = 0, length = 0;
};

/// x -> `length` entries of zeros, with x from `begin` on
struct ZeroPad {
  static constexpr std::string_view kName = "zero_pad";
  enum Input : uint8_t { kX };
  enum Output : uint8_t { kY };
  size_t axis = 0;
  int64_t begin = 0, length = 0;
};

/// x -> the same elements
/// There is nothing to do where the plan gives both one address.
struct Reshape {
  static constexpr std::string_view kName = "reshape";
  enum Input : uint8_t { kX };
  enum Output : uint8_t { kY };
  Shape shape;
};

// These ops work on tokens and sequences.

/// tokens (int32), table[V,C] -> the tokens' shape with C added
/// The table may also be [V,1,1,C], so that it can serve as a dense layer's weight too.
struct Embedding {
  static constexpr std::string_view kName = "embedding";
  enum Input : uint8_t { kTokens, kTable };
  enum Output : uint8_t { kY };
};

/// dy, tokens (int32), accumulate? -> dtable + accumulate
struct EmbeddingGrad {
  static constexpr std::string_view kName = "embedding_grad";
  enum Input : uint8_t { kDy, kTokens, kAccumulate };
  enum Output : uint8_t { kDtable };
  Shape table_shape;
};

/// query[N,C], keys[N,T,C], memory[N,T,C], direction[C], gain[1] -> context[N,C]
/// context = softmax over T of (tanh(keys + query) . direction * gain / |direction|), times memory.
/// It has no gradient.
struct Attention {
  static constexpr std::string_view kName = "attention";
  enum Input : uint8_t { kQuery, kKeys, kMemory, kDirection, kGain };
  enum Output : uint8_t { kContext };
};

/// x[N,C] -> the first index of each row's largest, as int32 [N,1]
/// The index is always from 0 to C - 1.
struct ArgMax {
  static constexpr std::string_view kName = "arg_max";
  enum Input : uint8_t { kX };
  enum Output : uint8_t { kIndex };
};

using Op = std::variant<
    Pointwise, PointwiseGrad, Multiply, Conv, ConvDataGrad, ConvFilterGrad, NormCoefficients,
    NormCoefficientsGrad, ScaleFilter, ScaleFilterGrad, SpectralNorm, SpectralNormGrad,
    InstanceNorm, InstanceNormGrad, Softmax, SoftmaxGrad, MaxPool, MaxPoolGrad, AvgPool,
    AvgPoolGrad, Resize, ResizeGrad, DepthToSpace, SpaceToDepth, Concat, Slice, ZeroPad, Reshape,
    Lstm, LstmGrad, LstmCell, DenseLstmCell, DiagonalLstm, DiagonalLstmGrad, Embedding, Attention,
    ArgMax, SquaredError, CrossEntropy, AdamRate, Adam, DenseAdam, ScaledAdam, SpectralAdam, Cast,
    BatchNorm, BatchNormGrad, LayerNorm, LayerNormGrad, Gelu, GeluGrad, SwiGlu, SwiGluGrad, Rotary,
    SelfAttention, SelfAttentionGrad, EmbeddingGrad, LabelCrossEntropy, AllReduce>;

}  // namespace trainmark
