#pragma once

// These are the algorithms among which convolution.cpp chooses. With x[N,H,W,C], filter[K,R,S,C]
// and y[N,P,Q,K], each computes one of these sums, where (h, w) is the input pixel under tap (r, s)
// of output pixel (p, q):
//
//   forward           y[n,p,q,k]       = sum over r, s, c of x[n,h,w,c] * filter[k,r,s,c]
//   data gradient     dx[n,h,w,c]      = sum over r, s, k of dy[n,p,q,k] * filter[k,r,s,c]
//   filter gradient   dfilter[k,r,s,c] = sum over n, p, q of dy[n,p,q,k] * x[n,h,w,c]
//
// The plain versions are reference::compute for Conv, ConvDataGrad and ConvFilterGrad, in
// tests/support/reference/windows.cpp.

#include "kernels/cpu/simd/epilogue.h"
#include "kernels/cpu/simd/kernel.h"

HWY_BEFORE_NAMESPACE();
namespace trainmark::cpu::TRAINMARK_ISA {

/// Describes a forward convolution or a data gradient. At stride 1 the second is the first with the
/// filter flipped and its channels exchanged, so one algorithm serves both.
struct Correlation {
  /// Conv and ConvDataGrad agree on these slots. Only `epilogue` knows what the last two hold.
  enum Input : uint8_t { kSource, kFilter, kFirstEpilogueInput, kSecondEpilogueInput };
  enum Output : uint8_t { kResult };
  static_assert(size_t{Conv::kFilter} == kFilter && size_t{ConvDataGrad::kFilter} == kFilter);

  /// It leads from the tensor that is read to the one that is written.
  WindowGeometry geometry;
  /// The filter is stored as [in_channels, taps backwards, out_channels].
  bool flipped = false;
  std::function<Epilogue(const Arguments&)> epilogue;
};

/// Fewer channels than this leave vectors mostly idle.
inline constexpr int64_t kThinChannels = 8;

/// Runs a convolution as one stage of another, in a part of that one's workspace. It overwrites
/// the threads' own memory.
class InnerKernel {
 public:
  /// `kernel` may be null.
  InnerKernel(KernelPtr kernel, Workspace& workspace)
      : kernel_(std::move(kernel)),
        region_(workspace.take(kernel_ ? kernel_->workspace_bytes() / sizeof(float) : 0)) {
    if (kernel_)
      workspace.take_per_thread(kernel_->thread_memory_bytes() / sizeof(float) / thread_count());
  }

  explicit operator bool() const { return kernel_ != nullptr; }
  std::string implementation() const { return kernel_->implementation(); }

  void run(const std::array<void*, 4>& inputs, const std::array<void*, 2>& outputs,
           const Arguments& outer) {
    std::ranges::copy(inputs, arguments_.inputs.begin());
    std::ranges::copy(outputs, arguments_.outputs.begin());
    arguments_.workspace = region_.in(outer.workspace);
    arguments_.thread_memory = outer.thread_memory;
    kernel_->run(arguments_);
  }

 private:
  std::shared_ptr<Kernel> kernel_;
  Region region_;
  Arguments arguments_{std::vector<void*>(4), std::vector<void*>(2)};
};

/// Returns the geometry from dy to dx of a convolution at stride 1.
WindowGeometry data_grad_geometry(const WindowGeometry& g);

/// Chooses the best of the algorithms below for a dense filter's gradient.
KernelPtr dense_filter_grad(const WindowGeometry& g);

/// Takes any dense Conv or ConvDataGrad, those that `make` leaves to oneDNN included.
KernelPtr any_conv(const KernelSpec& spec);

KernelPtr depthwise_gather(const ImageMap& map, const Window& window,
                           const std::function<Epilogue(const Arguments&)>& epilogue);
KernelPtr depthwise_filter_grad(const ImageMap& map, const Window& window);

/// These two return null where Winograd's algorithm does not apply or would not pay.
KernelPtr winograd(const Correlation& c);
KernelPtr winograd_filter_grad(const WindowGeometry& g);

/// These two return null except for 9x9 filters over a handful of input channels.
KernelPtr nested_conv(const Correlation& c);
KernelPtr nested_filter_grad(const WindowGeometry& g);

/// Returns whether im2col_conv would take PackedGemm, which beats oneDNN.
bool suits_packing(const Correlation& c);
/// These two run a GEMM on the im2col matrix, and take any geometry.
KernelPtr im2col_conv(const Correlation& c);
KernelPtr im2col_filter_grad(const WindowGeometry& g);
/// This is the data gradient at any stride. `g` is the forward convolution's geometry.
KernelPtr col2im_data_grad(const WindowGeometry& g,
                           const std::function<Epilogue(const Arguments&)>& epilogue);

/// These two are for a handful of output channels, at stride 1.
KernelPtr thin_conv(const Correlation& c);
KernelPtr thin_filter_grad(const WindowGeometry& g);

}  // namespace trainmark::cpu::TRAINMARK_ISA
HWY_AFTER_NAMESPACE();
