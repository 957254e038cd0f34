#pragma once

// This folder has every op as plain loops in double, written from the comments in core/ops/ops.h.
// They share no code with a real backend. All outputs are present, and start as zeros.

#include "tests/support/array.h"

namespace trainmark::reference {

double sigmoid(double x);
double activate(Activation activation, double x);
/// Takes the derivative from the activation's result.
double derivative(Activation activation, double y);

/// Adds the input in that slot to the main output, if there is such an input.
void add_extra_input(const Arrays& in, size_t slot, Arrays& out);

// These are in elementwise.cpp.
void compute(const Pointwise& op, const Arrays& in, Arrays& out);
void compute(const PointwiseGrad& op, const Arrays& in, Arrays& out);
void compute(const Multiply& op, const Arrays& in, Arrays& out);
void compute(const Cast& op, const Arrays& in, Arrays& out);
void compute(const SquaredError& op, const Arrays& in, Arrays& out);
void compute(const AllReduce& op, Arrays& in, Arrays& out);
void compute(const AdamRate& op, Arrays& in, Arrays& out);
void compute(const Adam& op, Arrays& in, Arrays& out);
void compute(const DenseAdam& op, Arrays& in, Arrays& out);
void compute(const ScaledAdam& op, Arrays& in, Arrays& out);
void compute(const SpectralAdam& op, Arrays& in, Arrays& out);

// These are in norms.cpp.
void compute(const NormCoefficients& op, const Arrays& in, Arrays& out);
void compute(const NormCoefficientsGrad& op, const Arrays& in, Arrays& out);
void compute(const ScaleFilter& op, const Arrays& in, Arrays& out);
void compute(const ScaleFilterGrad& op, const Arrays& in, Arrays& out);
void compute(const SpectralNorm& op, Arrays& in, Arrays& out);
void compute(const SpectralNormGrad& op, const Arrays& in, Arrays& out);
void compute(const InstanceNorm& op, const Arrays& in, Arrays& out);
void compute(const InstanceNormGrad& op, const Arrays& in, Arrays& out);
void compute(const BatchNorm& op, Arrays& in, Arrays& out);
void compute(const BatchNormGrad& op, const Arrays& in, Arrays& out);
void compute(const Softmax& op, const Arrays& in, Arrays& out);
void compute(const SoftmaxGrad& op, const Arrays& in, Arrays& out);
void compute(const CrossEntropy& op, const Arrays& in, Arrays& out);
void compute(const LabelCrossEntropy& op, const Arrays& in, Arrays& out);

// These are in windows.cpp.
void compute(const Conv& op, const Arrays& in, Arrays& out);
void compute(const ConvDataGrad& op, const Arrays& in, Arrays& out);
void compute(const ConvFilterGrad& op, const Arrays& in, Arrays& out);
void compute(const MaxPool& op, const Arrays& in, Arrays& out);
void compute(const MaxPoolGrad& op, const Arrays& in, Arrays& out);
void compute(const AvgPool& op, const Arrays& in, Arrays& out);
void compute(const AvgPoolGrad& op, const Arrays& in, Arrays& out);

// These are in movement.cpp.
void compute(const Resize& op, const Arrays& in, Arrays& out);
void compute(const ResizeGrad& op, const Arrays& in, Arrays& out);
void compute(const DepthToSpace& op, const Arrays& in, Arrays& out);
void compute(const SpaceToDepth& op, const Arrays& in, Arrays& out);
void compute(const Concat& op, const Arrays& in, Arrays& out);
void compute(const Slice& op, const Arrays& in, Arrays& out);
void compute(const ZeroPad& op, const Arrays& in, Arrays& out);
void compute(const Reshape& op, const Arrays& in, Arrays& out);
void compute(const Embedding& op, const Arrays& in, Arrays& out);
void compute(const EmbeddingGrad& op, const Arrays& in, Arrays& out);

// These are in transformer.cpp.
void compute(const LayerNorm& op, const Arrays& in, Arrays& out);
void compute(const LayerNormGrad& op, const Arrays& in, Arrays& out);
void compute(const Gelu& op, const Arrays& in, Arrays& out);
void compute(const GeluGrad& op, const Arrays& in, Arrays& out);
void compute(const SwiGlu& op, const Arrays& in, Arrays& out);
void compute(const SwiGluGrad& op, const Arrays& in, Arrays& out);
void compute(const Rotary& op, const Arrays& in, Arrays& out);
void compute(const SelfAttention& op, const Arrays& in, Arrays& out);
void compute(const SelfAttentionGrad& op, const Arrays& in, Arrays& out);

// These are in sequences.cpp.
void compute(const Lstm& op, const Arrays& in, Arrays& out);
void compute(const LstmGrad& op, const Arrays& in, Arrays& out);
void compute(const LstmCell& op, const Arrays& in, Arrays& out);
void compute(const DenseLstmCell& op, const Arrays& in, Arrays& out);
void compute(const Attention& op, const Arrays& in, Arrays& out);
void compute(const ArgMax& op, const Arrays& in, Arrays& out);

// These are in diagonal_lstm.cpp.
void compute(const DiagonalLstm& op, const Arrays& in, Arrays& out);
void compute(const DiagonalLstmGrad& op, const Arrays& in, Arrays& out);

}  // namespace trainmark::reference
