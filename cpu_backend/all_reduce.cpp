#include "cpu_backend/all_reduce.h"

#include <algorithm>
#include <utility>

#include "kernels/cpu/threads.h"

namespace trainmark::cpu {
namespace {

void parallel_copy(const float* from, float* to, int64_t count) {
  parallel_spans(count, 1,
                 [&](Span span) { std::copy_n(from + span.begin, span.size(), to + span.begin); });
}

class AllReduceKernel final : public Kernel {
 public:
  AllReduceKernel(bool starts, TensorTypes gradients, std::shared_ptr<HostBucket> bucket)
      : starts_(starts), gradients_(std::move(gradients)), bucket_(std::move(bucket)) {}

  std::string implementation() const override { return starts_ ? "MPI, start" : "MPI, finish"; }

  void run(const Arguments& arguments) override {
    if (!starts_) bucket_->wait();
    float* place = bucket_->numbers().data();
    for (size_t slot = 0; slot < gradients_.size(); ++slot) {
      float* gradient = arguments.updated(slot);
      const int64_t count = gradients_[slot].elements();
      parallel_copy(starts_ ? gradient : place, starts_ ? place : gradient, count);
      place += count;
    }
    if (starts_) bucket_->start_all_reduce();
  }

 private:
  bool starts_;
  TensorTypes gradients_;
  std::shared_ptr<HostBucket> bucket_;
};

}  // namespace

std::unique_ptr<Kernel> AllReducer::prepare(const AllReduce& op, const TensorTypes& gradients) {
  const bool starts = op.phase == AllReduce::kStart;
  if (starts) {
    size_t floats = 0;
    for (const TensorType& type : gradients) floats += type.elements();
    buckets_[op.bucket] = ranks_.make_bucket(floats);
  }
  return std::make_unique<AllReduceKernel>(starts, gradients, buckets_.at(op.bucket));
}

}  // namespace trainmark::cpu
