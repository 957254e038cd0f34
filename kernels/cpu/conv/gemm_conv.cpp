// These convolutions are GEMMs. With the im2col matrix X[N*P*Q, R*S*C] and the filter W[K, R*S*C]:
//
//   y = X * transposed(W)     dfilter = transposed(dy) * X
//
// The "thin" forms are for a K of only a few channels. The plain versions are reference::compute
// for Conv, ConvDataGrad and ConvFilterGrad, in tests/support/reference/windows.cpp.
#include "kernels/cpu/conv/convolutions.h"
#include "kernels/cpu/matmul/blocked_gemm.h"
#include "kernels/cpu/matmul/gemm.h"
#include "kernels/cpu/matmul/microkernel.h"
#include "kernels/cpu/matmul/packed_gemm.h"
#include "kernels/cpu/simd/channel_rows.h"
#include "kernels/cpu/simd/image_rows.h"

HWY_BEFORE_NAMESPACE();
namespace trainmark::cpu::TRAINMARK_ISA {
namespace {

std::string product_name(const Im2col& patches) {
  return patches.stored() ? "matrix product" : "patch product";
}

/// Smaller weights stay near the core while RowGemm streams the rows past all of them.
bool has_large_weights(const WindowGeometry& g) {
  return g.is_matrix_product() && g.window.taps() == 1 && g.out_pixels() >= 96 &&
         g.in_channels >= 768 && g.out_channels >= 512;
}

GemmOperand filter_operand(const Correlation& c) {
  const int64_t out = c.geometry.out_channels, depth = Im2col(c.geometry).depth();
  return {c.flipped ? Im2col(depth, out) : Im2col(out, depth), !c.flipped};
}

/// Returns the kernel that calls run(product, arguments), with the faster of the two large GEMMs.
template <class Run>
KernelPtr large_product(const GemmOperand& a, const GemmOperand& b, Run run) {
  Workspace workspace;
  const auto kernel_of = [&](const std::string& method, const auto& product) {
    return kernel(method + product_name(a.matrix.stored() ? b.matrix : a.matrix), workspace,
                  [=](const Arguments& arguments) { run(product, arguments); });
  };
  return PackedGemm::suits(a, b) ? kernel_of("packed ", PackedGemm(a, b, workspace))
                                 : kernel_of("blocked ", BlockedGemm(a, b, workspace));
}

/// Adds up the columns of the filter, which thin_conv's product leaves side by side.
void fold_columns(const WindowGeometry& g, const float* sums, int64_t stride, float* y) {
  const WindowAxis across = g.window.cols;
  const int64_t out = g.out_channels;
  for (int64_t col = 0; col < g.out_cols; ++col) {
    for (int64_t k = 0; k < out; k += kLanes) {
      Vec total = zero();
      for (int64_t s = 0; s < across.size; ++s) {
        const int64_t source = col - across.pad_before + s * across.dilation;
        if (source >= 0 && source < g.in_cols) total += load(sums + source * stride + s * out + k);
      }
      store(total, y + col * out + k, out - k);
    }
  }
}

}  // namespace

bool suits_packing(const Correlation& c) {
  // A flipped filter of several taps is no plain matrix.
  return (!c.flipped || c.geometry.window.taps() == 1) &&
         PackedGemm::suits({Im2col(c.geometry)}, filter_operand(c));
}

KernelPtr im2col_conv(const Correlation& c) {
  const Im2col patches(c.geometry);
  if (has_large_weights(c.geometry) || suits_packing(c)) {
    return large_product({patches}, filter_operand(c), [=](auto& product, const Arguments& a) {
      product.run(a.in(Correlation::kSource), a.in(Correlation::kFilter),
                  a.out(Correlation::kResult), c.epilogue(a), nullptr, a);
    });
  }
  Workspace workspace;
  const RowGemm product(patches, c.geometry.out_channels, {!c.flipped, c.geometry.window.taps()},
                        workspace);
  return kernel(product_name(patches), workspace, [=](const Arguments& a) {
    product.pack(a.in(Correlation::kFilter), a.workspace);
    product.run(a.in(Correlation::kSource), a.in(Correlation::kFilter), a.out(Correlation::kResult),
                c.epilogue(a), a);
  });
}

KernelPtr im2col_filter_grad(const WindowGeometry& g) {
  const Im2col patches(g);
  if (std::min({g.out_channels, patches.depth(), patches.rows()}) >= 2 * kPanel) {
    const GemmOperand dy{Im2col(patches.rows(), g.out_channels), true};
    return large_product(dy, {patches}, [](auto& product, const Arguments& a) {
      product.run(a.in(ConvFilterGrad::kDy), a.in(ConvFilterGrad::kX),
                  a.out(ConvFilterGrad::kDfilter), {}, a.out(ConvFilterGrad::kDbias), a);
    });
  }
  Workspace workspace;
  const ColumnGemm product(g.out_channels, patches, workspace);
  return kernel(product_name(patches), workspace, [=](const Arguments& a) {
    product.run(a.in(ConvFilterGrad::kDy), a.in(ConvFilterGrad::kX),
                a.out(ConvFilterGrad::kDfilter), a.out(ConvFilterGrad::kDbias), a);
  });
}

// The product gives the gradient of the im2col matrix. Each pixel of dx then gathers its entries.
KernelPtr col2im_data_grad(const WindowGeometry& g,
                           const std::function<Epilogue(const Arguments&)>& epilogue) {
  const int64_t in = g.in_channels, depth = Im2col(g).depth();
  const Correlation to_patches{window_geometry({}, {g.out_pixels(), g.out_channels}, depth), true,
                               [](const Arguments&) { return Epilogue(); }};
  Workspace workspace;
  InnerKernel product(im2col_conv(to_patches), workspace);
  const Region patches = workspace.take(g.out_pixels() * depth);
  const ImageMap map = transposed(window_map(g.window, {g.batch, g.in_rows, g.in_cols, in}));
  return kernel("col2im " + product.implementation(), workspace, [=](const Arguments& a) mutable {
    float *dpatches = patches.in(a.workspace), *dx = a.out(Correlation::kResult);
    product.run({a.inputs[Correlation::kSource], a.inputs[Correlation::kFilter]}, {dpatches}, a);
    const auto gather = [=, taps_per_pixel = g.window.taps(), finish = epilogue(a)](
                            const PixelTaps& taps, int64_t offset) {
      for (int64_t c = 0; c < in; c += kLanes) {
        Vec sum[] = {zero()};
        for (int t = 0; t < taps.count; ++t)
          sum[0] += load(dpatches + taps.offsets[t] * taps_per_pixel + taps.numbers[t] * in + c);
        finish.apply(sum, offset + c, 0, c, 0);
        store(sum[0], dx + offset + c, in - c);
      }
    };
    for_each_result_pixel(map, g.window.cols.size, gather);
  });
}

// Three channels would leave most of a vector idle, so the filter's columns join them: the product
// sums over the filter's rows and input channels only, for every input column.
KernelPtr thin_conv(const Correlation& c) {
  const WindowGeometry g = c.geometry;
  const WindowAxis down = g.window.rows;
  const int64_t in = g.in_channels, out = g.out_channels, taps_across = g.window.cols.size;
  const int64_t width = taps_across * out, stride = round_up(width, kLanes),
                image_row = g.in_cols * in;
  Workspace workspace;
  const Region packed = workspace.take(down.size * in * stride);
  const ThreadRegion row_sums = workspace.take_per_thread(g.in_cols * stride);
  return kernel("thin product", workspace, [=](const Arguments& a) {
    float* filter = packed.in(a.workspace);
    for (int64_t tap = 0; tap < g.window.taps(); ++tap) {
      transpose(a.in(Correlation::kFilter) + tap * in, g.window.taps() * in,
                filter + tap / taps_across * in * stride + tap % taps_across * out, stride, out,
                in);
    }
    const Epilogue epilogue = c.epilogue(a);
    parallel_spans(g.batch * g.out_rows, image_row, [&](Span rows) {
      float* sums = row_sums.own(a);
      for (int64_t row = rows.begin; row < rows.end; ++row) {
        const int64_t top = row % g.out_rows - down.pad_before;
        const int64_t first = ceil_div(std::max<int64_t>(-top, 0), down.dilation);
        const int64_t last = std::min<int64_t>(down.size, ceil_div(g.in_rows - top, down.dilation));
        const float* x =
            a.in(Correlation::kSource) + (row / g.out_rows * g.in_rows + top) * image_row;
        if (first >= last) {
          clear(sums, g.in_cols * stride);
        } else {
          gemm({.m = g.in_cols,
                .n = stride,
                .k = (last - first) * in,
                .a = {x + first * down.dilation * image_row, in, 1, in, down.dilation * image_row},
                .b = filter + first * in * stride,
                .ldb = stride,
                .c = sums,
                .ldc = stride,
                .next = x + down.span() * image_row,
                .next_floats = top + down.span() < g.in_rows ? image_row : 0});
        }
        fold_columns(g, sums, stride, a.out(Correlation::kResult) + row * g.out_cols * out);
        apply_epilogue(epilogue, a.out(Correlation::kResult), a.out(Correlation::kResult), out,
                       {row * g.out_cols, (row + 1) * g.out_cols}, {0, out});
      }
    });
  });
}

// The patches are those of the thin side, dy, so the result comes out flipped and transposed.
KernelPtr thin_filter_grad(const WindowGeometry& g) {
  const int64_t in = g.in_channels, out = g.out_channels, taps = g.window.taps();
  Workspace workspace;
  InnerKernel product(dense_filter_grad(data_grad_geometry(g)), workspace);
  const Region result = workspace.take(in * taps * out);
  const ChannelSums sums(g.out_pixels(), out, workspace);
  return kernel("thin " + product.implementation(), workspace, [=](const Arguments& a) mutable {
    const float* dy = a.in(ConvFilterGrad::kDy);
    float* flipped = result.in(a.workspace);
    product.run({a.inputs[ConvFilterGrad::kX], a.inputs[ConvFilterGrad::kDy]}, {flipped}, a);
    for (int64_t tap = 0; tap < taps; ++tap) {
      transpose(flipped + (taps - 1 - tap) * out, taps * out,
                a.out(ConvFilterGrad::kDfilter) + tap * in, taps * in, in, out);
    }
    if (a.out(ConvFilterGrad::kDbias) == nullptr) return;
    sums.add_up(a.workspace,
                [=](int64_t i, int64_t, int64_t, Vec& first, Vec&) { first = load(dy + i); });
    sums.write(a.workspace, a.out(ConvFilterGrad::kDbias), nullptr);
  });
}

}  // namespace trainmark::cpu::TRAINMARK_ISA
HWY_AFTER_NAMESPACE();
