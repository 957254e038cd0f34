// This file chooses a convolution's algorithm. It goes by the shape alone, never by timing, so that
// every run on a machine chooses alike and the choice adds no noise to a comparison.
#include "kernels/cpu/conv/convolutions.h"
#include "kernels/cpu/conv/im2col.h"

HWY_BEFORE_NAMESPACE();
namespace trainmark::cpu::TRAINMARK_ISA {
namespace {

/// With so few pixels, oneDNN's copy of the filter into its own layout outweighs the arithmetic.
constexpr int64_t kFewPixels = 64;

bool has_unit_stride(const Window& window) {
  return window.rows.stride == 1 && window.cols.stride == 1;
}

bool has_thin_output(const WindowGeometry& g) {
  return g.out_channels < kThinChannels && g.in_channels >= kThinChannels && g.window.taps() > 1 &&
         has_unit_stride(g.window) && !g.is_matrix_product();
}

bool suits_im2col(const WindowGeometry& g) {
  return g.is_matrix_product() || g.window.taps() == 1 || g.in_channels < kThinChannels ||
         g.out_pixels() <= kFewPixels;
}

KernelPtr correlate(const Correlation& c) {
  if (!c.flipped && has_thin_output(c.geometry)) return thin_conv(c);
  if (KernelPtr fast = winograd(c)) return fast;
  if (KernelPtr fast = nested_conv(c)) return fast;
  return suits_im2col(c.geometry) || suits_packing(c) ? im2col_conv(c) : nullptr;
}

}  // namespace

WindowGeometry data_grad_geometry(const WindowGeometry& g) {
  Window window = g.window;
  for (WindowAxis* axis : {&window.rows, &window.cols}) {
    axis->pad_before = axis->span() - 1 - axis->pad_before;
    axis->pad_after = axis->span() - 1 - axis->pad_after;
  }
  return window_geometry(window, {g.batch, g.out_rows, g.out_cols, g.out_channels}, g.in_channels);
}

KernelPtr dense_filter_grad(const WindowGeometry& g) {
  if (has_thin_output(g)) return thin_filter_grad(g);
  if (KernelPtr fast = winograd_filter_grad(g)) return fast;
  if (KernelPtr fast = nested_filter_grad(g)) return fast;
  return im2col_filter_grad(g);
}

KernelPtr make(const Conv& op, const KernelSpec& spec) {
  const auto epilogue = [op](const Arguments& a) { return epilogue_of(op, a); };
  if (op.conv.depthwise) {
    return depthwise_gather(window_map(op.conv.window, spec.inputs[Conv::kX].shape), op.conv.window,
                            epilogue);
  }
  return correlate({.geometry = geometry(op, spec.inputs), .epilogue = epilogue});
}

KernelPtr make(const ConvDataGrad& op, const KernelSpec& spec) {
  const auto epilogue = [op](const Arguments& a) { return epilogue_of(op, a); };
  if (op.conv.depthwise) {
    return depthwise_gather(transposed(window_map(op.conv.window, op.x_shape)), op.conv.window,
                            epilogue);
  }
  const WindowGeometry g = geometry(op, spec.inputs);
  if (g.is_matrix_product()) {
    const Shape dy{g.out_pixels(), g.out_channels};
    return correlate({window_geometry({}, dy, Im2col(g).depth()), true, epilogue});
  }
  return has_unit_stride(g.window) ? correlate({data_grad_geometry(g), true, epilogue}) : nullptr;
}

KernelPtr any_conv(const KernelSpec& spec) {
  if (const auto* op = std::get_if<Conv>(&spec.op)) {
    return im2col_conv({geometry(*op, spec.inputs), false,
                        [op = *op](const Arguments& a) { return epilogue_of(op, a); }});
  }
  const auto& op = std::get<ConvDataGrad>(spec.op);
  const auto epilogue = [op](const Arguments& a) { return epilogue_of(op, a); };
  const WindowGeometry g = geometry(op, spec.inputs);
  return has_unit_stride(g.window) ? im2col_conv({data_grad_geometry(g), true, epilogue})
                                   : col2im_data_grad(g, epilogue);
}

KernelPtr make(const ConvFilterGrad& op, const KernelSpec& spec) {
  if (op.conv.depthwise) {
    return depthwise_filter_grad(window_map(op.conv.window, spec.inputs[ConvFilterGrad::kX].shape),
                                 op.conv.window);
  }
  return dense_filter_grad(geometry(op, spec.inputs));
}

}  // namespace trainmark::cpu::TRAINMARK_ISA
HWY_AFTER_NAMESPACE();
