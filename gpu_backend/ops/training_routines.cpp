#include <algorithm>

#include "gpu_backend/communicator.h"
#include "gpu_backend/ops/routines.h"

namespace trainmark::gpu {
namespace {

/// A block's threads go over a chunk in four rounds of float4.
constexpr int64_t kAdamChunkFloats = int64_t{4} * 4 * cuda::kBlockThreads;

template <class Loss>
Routine loss(KernelId<cuda::LossParams> kernel, const Grid& grid, cuda::Extent extent,
             typename Loss::Output gradient) {
  return {.run = [=](const Stream& stream, const Arguments& a) {
    stream.launch(kernel, grid,
                  {a.in(kMainInput), a.in(Loss::kTarget), a.out<double>(Loss::kLoss),
                   a.out(gradient), extent, stream.reduction()});
  }};
}

/// Cuts the tensors into chunks. `counts` has the number of elements in each tensor.
std::vector<cuda::AdamChunk> adam_chunks(const std::vector<int64_t>& counts, const Arguments& a) {
  std::vector<cuda::AdamChunk> chunks;
  for (size_t tensor = 0; tensor < counts.size(); ++tensor) {
    const int64_t count = counts[tensor];
    const auto operand = [&](Adam::Role role) { return a.updated(Adam::slot(tensor, role)); };
    for (int64_t at = 0; at < count; at += kAdamChunkFloats) {
      chunks.push_back({operand(Adam::kWeight) + at, operand(Adam::kGradient) + at,
                        operand(Adam::kFirstMoment) + at, operand(Adam::kSecondMoment) + at,
                        narrow(std::min(kAdamChunkFloats, count - at))});
    }
  }
  return chunks;
}

}  // namespace

Routine routine(const SquaredError&, const Request& r) {
  const int64_t count = element_count(r.in(SquaredError::kY));
  return loss<SquaredError>(kernels::squared_error, r.grids().flat_sum(count), flat_extent(count),
                            SquaredError::kDy);
}

Routine routine(const CrossEntropy&, const Request& r) {
  const cuda::Extent extent = by_last_axis(r.in(CrossEntropy::kLogits));
  return loss<CrossEntropy>(kernels::cross_entropy, r.grids().block_per_row(extent), extent,
                            CrossEntropy::kDlogits);
}

Routine routine(const LabelCrossEntropy& op, const Request& r) {
  const cuda::Extent extent = by_last_axis(r.in(LabelCrossEntropy::kLogits));
  return {.run = [=, grid = r.grids().block_per_row(extent), mixed = MixedOperands(r.spec)](
                     const Stream& stream, const Arguments& a) {
    stream.launch(
        kernels::label_cross_entropy, grid,
        {mixed.in(a, LabelCrossEntropy::kLogits), a.in<int32_t>(LabelCrossEntropy::kLabels),
         mixed.out(a, LabelCrossEntropy::kDlogits), a.out<double>(LabelCrossEntropy::kLoss), extent,
         narrow(op.classes), op.loss_scale, stream.reduction()});
  }};
}

Routine routine(const AllReduce&, const Request& r) {
  if (r.communicator == nullptr) throw UnsupportedNode("an all-reduce needs Backend::join first");
  return r.communicator->all_reduce(r.spec.inputs);
}

Routine routine(const AdamRate& op, const Request&) {
  return {.run = [=](const Stream& stream, const Arguments& a) {
    stream.launch(kernels::adam_rate, Grid{},
                  {a.updated<int32_t>(AdamRate::kStep), a.out(AdamRate::kRate), op.learning_rate,
                   kAdamBeta1, kAdamBeta2});
  }};
}

// One launch updates all of a bucket's tensors. The state is the table that gives each block its
// chunk.
Routine routine(const Adam& op, const Request& r) {
  cuda::AdamSettings settings = kAdamSettings;
  settings.one_minus_beta1 /= op.loss_scale;
  settings.one_minus_beta2 /= op.loss_scale * op.loss_scale;
  std::vector<int64_t> counts;
  int64_t chunk_count = 0;
  for (size_t tensor = 0; tensor < Adam::tensor_count(r.spec.inputs.size()); ++tensor) {
    counts.push_back(element_count(r.in(Adam::slot(tensor, Adam::kWeight))));
    chunk_count += ceil_div(counts.back(), kAdamChunkFloats);
  }
  const size_t table_bytes = chunk_count * sizeof(cuda::AdamChunk);
  Routine result{.state_bytes = table_bytes};
  result.load = [=](const Stream& stream, const Arguments& a) {
    const std::vector<cuda::AdamChunk> chunks = adam_chunks(counts, a);
    stream.upload(a.state, chunks.data(), table_bytes);
    stream.synchronize();
  };
  result.run = [settings, grid = blocks(chunk_count)](const Stream& stream, const Arguments& a) {
    stream.launch(kernels::adam, grid,
                  {static_cast<const cuda::AdamChunk*>(a.state), a.in(Adam::kRate), settings});
  };
  return result;
}

Routine routine(const DenseAdam&, const Request& r) {
  const cuda::Extent extent = split_at(r.in(DenseAdam::kWeight), 1);
  const int samples = narrow(by_last_axis(r.in(DenseAdam::kDy)).rows);
  return {.run = [=, grid = r.grids().channels(extent)](const Stream& stream, const Arguments& a) {
    stream.launch(kernels::dense_adam, grid,
                  {a.updated(DenseAdam::kWeight), a.updated(DenseAdam::kFirstMoment),
                   a.updated(DenseAdam::kSecondMoment), a.in(DenseAdam::kDy), a.in(DenseAdam::kX),
                   a.in(DenseAdam::kRate), extent, samples, kAdamSettings});
  }};
}

}  // namespace trainmark::gpu
