#pragma once

#include "kernels/cpu/simd/vector.h"

HWY_BEFORE_NAMESPACE();
namespace trainmark::cpu::TRAINMARK_ISA {

using KernelPtr = std::unique_ptr<Kernel>;

/// A region is a place in a kernel's workspace. It may have several copies, `stride` floats apart.
struct Region {
  int64_t offset = 0;
  int64_t stride = 0;

  float* in(void* workspace, int64_t copy = 0) const {
    return static_cast<float*>(workspace) + offset + copy * stride;
  }
};

/// This is a place in each thread's own memory. What a core writes there stays in its cache from
/// kernel to kernel, while a workspace's lines must first be taken from the core that had them
/// last.
struct ThreadRegion {
  int64_t offset = 0;

  float* own(const Arguments& a) const {
    void* start = a.thread_memory.data() + a.thread_memory.size() / thread_count() * thread_index();
    return static_cast<float*>(start) + offset;
  }
};

/// Hands out regions, in whole cache lines.
class Workspace {
 public:
  Region take(int64_t floats, int64_t copies = 1) {
    const Region region{floats_, round_up(floats, kLineFloats)};
    floats_ += region.stride * copies;
    return region;
  }
  ThreadRegion take_per_thread(int64_t floats) {
    const ThreadRegion region{thread_floats_};
    thread_floats_ += round_up(floats, kLineFloats);
    return region;
  }
  size_t bytes() const { return floats_ * sizeof(float); }
  size_t thread_memory_bytes() const { return thread_floats_ * thread_count() * sizeof(float); }

 private:
  int64_t floats_ = 0, thread_floats_ = 0;
};

/// Adds `runs` runs of `count` numbers, `stride` apart, to `total`, on all threads.
inline void add_runs(const float* first, int64_t stride, int64_t runs, float* total,
                     int64_t count) {
  if (runs == 0) return;
  parallel_spans(ceil_div(count, kLineFloats), (runs + 1) * kLineFloats, [&](Span lines) {
    const Span own = line_floats(lines, count);
    add_rows(first + own.begin, stride, runs, total + own.begin, own.size());
  });
}

/// Sets `total` to the sum of `parts` runs of `count` numbers, `stride` apart, on all threads. Does
/// nothing if `total` is null.
inline void sum_parts(const float* first, int64_t stride, int64_t parts, float* total,
                      int64_t count) {
  if (total == nullptr) return;
  parallel_spans(ceil_div(count, kLineFloats), parts * kLineFloats, [&](Span lines) {
    const Span own = line_floats(lines, count);
    copy(first + own.begin, total + own.begin, own.size());
    add_rows(first + stride + own.begin, stride, parts - 1, total + own.begin, own.size());
  });
}

/// This is the base of all our kernels. A derived class takes its regions from `workspace_` while
/// it is constructed, and this class reports their total.
class WorkspaceKernel : public Kernel {
 public:
  std::string implementation() const final { return name_; }
  size_t workspace_bytes() const final { return workspace_.bytes(); }
  size_t thread_memory_bytes() const final { return workspace_.thread_memory_bytes(); }

 protected:
  explicit WorkspaceKernel(std::string name, Workspace workspace = {})
      : name_(std::move(name)), workspace_(workspace) {}

  std::string name_;
  Workspace workspace_;
};

/// Runs the function `body` on the arguments.
template <class Body>
class FunctionKernel final : public WorkspaceKernel {
 public:
  FunctionKernel(std::string name, Workspace workspace, Body body)
      : WorkspaceKernel(std::move(name), workspace), body_(std::move(body)) {}
  void run(const Arguments& arguments) override { body_(arguments); }

 private:
  Body body_;
};

template <class Body>
KernelPtr kernel(std::string name, Workspace workspace, Body body) {
  return KernelPtr(new FunctionKernel<Body>(std::move(name), workspace, std::move(body)));
}

template <class Body>
KernelPtr kernel(Body body) {
  return kernel("own", {}, std::move(body));
}

/// Returns a kernel over `count` numbers. body(arguments) returns the function to call as
/// at(i, rest) for the vector at each i, of which only the first `rest` lanes may be stored.
template <class Body>
KernelPtr elementwise_kernel(int64_t count, Body body) {
  return kernel([=](const Arguments& a) {
    parallel_spans(ceil_div(count, kLanes), kLanes, [&](Span vectors) {
      const auto at = body(a);
      for (int64_t i = vectors.begin * kLanes; i < vectors.end * kLanes; i += kLanes) {
        at(i, count - i);
      }
    });
  });
}

// Each op has one overload, which makes its kernel.
KernelPtr make(const Pointwise& op, const KernelSpec& spec);
KernelPtr make(const PointwiseGrad& op, const KernelSpec& spec);
KernelPtr make(const Multiply& op, const KernelSpec& spec);
KernelPtr make(const Conv& op, const KernelSpec& spec);
KernelPtr make(const ConvDataGrad& op, const KernelSpec& spec);
KernelPtr make(const ConvFilterGrad& op, const KernelSpec& spec);
KernelPtr make(const NormCoefficients& op, const KernelSpec& spec);
KernelPtr make(const NormCoefficientsGrad& op, const KernelSpec& spec);
KernelPtr make(const ScaleFilter& op, const KernelSpec& spec);
KernelPtr make(const ScaleFilterGrad& op, const KernelSpec& spec);
KernelPtr make(const SpectralNorm& op, const KernelSpec& spec);
KernelPtr make(const SpectralNormGrad& op, const KernelSpec& spec);
KernelPtr make(const InstanceNorm& op, const KernelSpec& spec);
KernelPtr make(const InstanceNormGrad& op, const KernelSpec& spec);
KernelPtr make(const Softmax& op, const KernelSpec& spec);
KernelPtr make(const SoftmaxGrad& op, const KernelSpec& spec);
KernelPtr make(const MaxPool& op, const KernelSpec& spec);
KernelPtr make(const MaxPoolGrad& op, const KernelSpec& spec);
KernelPtr make(const AvgPool& op, const KernelSpec& spec);
KernelPtr make(const AvgPoolGrad& op, const KernelSpec& spec);
KernelPtr make(const Resize& op, const KernelSpec& spec);
KernelPtr make(const ResizeGrad& op, const KernelSpec& spec);
KernelPtr make(const DepthToSpace& op, const KernelSpec& spec);
KernelPtr make(const SpaceToDepth& op, const KernelSpec& spec);
KernelPtr make(const Concat& op, const KernelSpec& spec);
KernelPtr make(const Slice& op, const KernelSpec& spec);
KernelPtr make(const ZeroPad& op, const KernelSpec& spec);
KernelPtr make(const Reshape& op, const KernelSpec& spec);
KernelPtr make(const Lstm& op, const KernelSpec& spec);
KernelPtr make(const LstmGrad& op, const KernelSpec& spec);
KernelPtr make(const LstmCell& op, const KernelSpec& spec);
KernelPtr make(const DiagonalLstm& op, const KernelSpec& spec);
KernelPtr make(const DiagonalLstmGrad& op, const KernelSpec& spec);
KernelPtr make(const Embedding& op, const KernelSpec& spec);
KernelPtr make(const Attention& op, const KernelSpec& spec);
KernelPtr make(const ArgMax& op, const KernelSpec& spec);
KernelPtr make(const SquaredError& op, const KernelSpec& spec);
KernelPtr make(const CrossEntropy& op, const KernelSpec& spec);
KernelPtr make(const Cast& op, const KernelSpec& spec);
KernelPtr make(const BatchNorm& op, const KernelSpec& spec);
KernelPtr make(const BatchNormGrad& op, const KernelSpec& spec);
KernelPtr make(const LayerNorm& op, const KernelSpec& spec);
KernelPtr make(const LayerNormGrad& op, const KernelSpec& spec);
KernelPtr make(const Gelu& op, const KernelSpec& spec);
KernelPtr make(const GeluGrad& op, const KernelSpec& spec);
KernelPtr make(const SwiGlu& op, const KernelSpec& spec);
KernelPtr make(const SwiGluGrad& op, const KernelSpec& spec);
KernelPtr make(const Rotary& op, const KernelSpec& spec);
KernelPtr make(const SelfAttention& op, const KernelSpec& spec);
KernelPtr make(const SelfAttentionGrad& op, const KernelSpec& spec);
KernelPtr make(const EmbeddingGrad& op, const KernelSpec& spec);
KernelPtr make(const LabelCrossEntropy& op, const KernelSpec& spec);
KernelPtr make(const AdamRate& op, const KernelSpec& spec);
KernelPtr make(const Adam& op, const KernelSpec& spec);

/// The CPU does not declare extended fusion, so require_supported refuses these ops before here.
/// The backend itself runs an all-reduce.
template <OneOf<DenseLstmCell, DenseAdam, ScaledAdam, SpectralAdam, AllReduce> Other>
KernelPtr make(const Other& /*op*/, const KernelSpec& /*spec*/) {
  throw std::logic_error("the CPU has no kernel for " + std::string(Other::kName));
}

}  // namespace trainmark::cpu::TRAINMARK_ISA
HWY_AFTER_NAMESPACE();
