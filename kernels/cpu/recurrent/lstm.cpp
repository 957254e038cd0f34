// This is an LSTM with H units, over projected[N,T,4H] and recurrent[4H,H]. Each step is one
// parallel loop, in which a task multiplies for a few units of the whole batch, and applies their
// cell:
//
//   i, g, f, o = projected[:, t] + h * transposed(recurrent)
//   c = c * sigmoid(f + 1) + sigmoid(i) * tanh(g)
//   h = sigmoid(o) * tanh(c)
//
// The plain versions are reference::compute for Lstm, LstmGrad and LstmCell, in
// tests/support/reference/sequences.cpp.
#include "kernels/cpu/conv/convolutions.h"
#include "kernels/cpu/matmul/microkernel.h"

HWY_BEFORE_NAMESPACE();
namespace trainmark::cpu::TRAINMARK_ISA {
namespace {

struct Sizes {
  int64_t batch, steps, units;
  bool reverse;

  /// Returns the offset of sample n's step number `step`, in a tensor that is `units` wide.
  int64_t offset(int64_t n, int64_t step) const {
    return (n * steps + (reverse ? steps - 1 - step : step)) * units;
  }
};

/// Holds one sample's operands for a step, from some unit on. Null stands for zeros, or for an
/// unwanted output. The gates are `units` apart, but those of `recurrent` are `width` apart.
struct Cell {
  const float* projected;
  const float* recurrent;
  int64_t width;
  const float* c_before;
  float* h;
  float* c;
  float* gates;
};

void cell_forward(const Cell cell, int64_t units, int64_t count) {
  for (int64_t u = 0; u < count; u += kLanes) {
    const auto gate = [&](int64_t index) {
      const Vec v = load(cell.projected + index * units + u);
      return cell.recurrent != nullptr ? v + load(cell.recurrent + index * cell.width + u) : v;
    };
    const Vec gates[] = {sigmoid(gate(0)), tanh(gate(1)), sigmoid(gate(2) + splat(1)),
                         sigmoid(gate(3))};
    const Vec before = cell.c_before != nullptr ? load(cell.c_before + u) : zero();
    const Vec c = hn::MulAdd(before, gates[2], gates[0] * gates[1]);
    store(c, cell.c + u, count - u);
    store(gates[3] * tanh(c), cell.h + u, count - u);
    if (cell.gates == nullptr) continue;
    for (int64_t index = 0; index < 4; ++index)
      store(gates[index], cell.gates + index * units + u, count - u);
  }
}

/// Holds one sample's operands for a backward step. `dc` comes from the step after, and goes to the
/// one before.
struct CellGrad {
  const float* dh;
  const float* dh_after;
  const float* c;
  const float* c_before;
  const float* gates;
  float* dc;
  float* dgates;
};

void cell_backward(const CellGrad cell, int64_t units, int64_t count) {
  const Vec one = splat(1);
  for (int64_t u = 0; u < count; u += kLanes) {
    const float* gates = cell.gates + u;
    const Vec i = load(gates), g = load(gates + units), f = load(gates + 2 * units),
              o = load(gates + 3 * units);
    const Vec before = cell.c_before != nullptr ? load(cell.c_before + u) : zero();
    const Vec tanh_c = tanh(load(cell.c + u)), dh = load(cell.dh + u) + load(cell.dh_after + u);
    const Vec dc = hn::MulAdd(dh * o, one - tanh_c * tanh_c, load(cell.dc + u));
    store(dc * f, cell.dc + u, count - u);
    float* to = cell.dgates + u;
    store(dc * g * i * (one - i), to, count - u);
    store(dc * i * (one - g * g), to + units, count - u);
    store(dc * before * f * (one - f), to + 2 * units, count - u);
    store(dh * tanh_c * o * (one - o), to + 3 * units, count - u);
  }
}

/// Calls body(slice) for the slices of one step. Odd steps go backwards within a task, and so start
/// with the weights that are still in the cache.
template <class Body>
void for_each_slice(int64_t slices, int64_t floats_each, int64_t step, const Body& body) {
  const int64_t tasks = parts_for(slices * floats_each, std::min(slices, least_tasks()));
  parallel_for(tasks, [&](int64_t task) {
    const Span own = share(slices, tasks, task);
    for (int64_t i = 0; i < own.size(); ++i) body(step % 2 == 0 ? own.begin + i : own.end - 1 - i);
  });
}

/// Returns how many units a task multiplies for at a time.
int64_t slice_width(const Sizes& s) {
  return std::min(kPanel, round_up(ceil_div(s.units, least_tasks()), kLineFloats));
}

/// Fetches `count` units of one sample's gates. The samples of a step lie too far apart for the
/// hardware's prefetcher.
void prefetch_gates(const float* gates, int64_t units, int64_t count) {
  for (int64_t gate = 0; gate < 4; ++gate) {
    for (int64_t u = 0; u < count; u += kLineFloats) prefetch_to_l2(gates + gate * units + u);
  }
}

class LstmForward final : public WorkspaceKernel {
 public:
  explicit LstmForward(const Sizes& s)
      : WorkspaceKernel("own"),
        s_(s),
        width_(slice_width(s)),
        slices_(ceil_div(s.units, width_)),
        sums_stride_(odd_line_stride(4 * width_)),
        packs_(s.batch > 2),
        panels_(workspace_.take(s.units * 4 * width_, packs_ ? slices_ : 0)),
        h_(workspace_.take(s.units * kTileRows + kLineFloats, 2 * ceil_div(s.batch, kTileRows))),
        sums_(workspace_.take_per_thread(s.batch * sums_stride_)) {}

  void run(const Arguments& a) override {
    if (packs_) for_each_slice(slices_, panels_.stride, 0, [&](int64_t slice) { pack(a, slice); });
    for (int64_t step = 0; step < s_.steps; ++step) {
      for_each_slice(slices_, panels_.stride, step,
                     [&](int64_t slice) { run_slice(a, step, slice); });
    }
  }

 private:
  /// A piece of the weights has this depth and kPanel columns. It stays in the second-level cache,
  /// beside that depth of the whole batch's h, while the next piece is prefetched.
  static constexpr int64_t kStripDepth = 256;

  const float* weights_of(const Arguments& a, int64_t gate, int64_t unit) const {
    return a.in(Lstm::kRecurrent) + (gate * s_.units + unit) * s_.units;
  }

  /// Packs a slice's weights as strips of [depth, kTileCols], in the order in which they are read.
  void pack(const Arguments& a, int64_t slice) const {
    const Span units = block(s_.units, width_, slice);
    float* panel = panels_.in(a.workspace, slice);
    if (units.size() < width_) clear(panel, panels_.stride);
    for (int64_t gate = 0; gate < 4; ++gate) {
      for (int64_t u = 0; u < units.size(); u += kLanes) {
        const int64_t col = gate * width_ + u, lane = col % kTileCols;
        for (int64_t first = 0; first < s_.units; first += kStripDepth) {
          const int64_t depth = std::min(kStripDepth, s_.units - first);
          transpose(weights_of(a, gate, units.begin + u) + first, s_.units,
                    panel + first * 4 * width_ + (col - lane) * depth + lane, kTileCols,
                    std::min(kLanes, units.size() - u), depth);
        }
      }
    }
  }

  /// Returns the strip of [units, kTileRows] that holds a step's h, from sample `first` on.
  float* h_strip(const Arguments& a, int64_t step, int64_t first) const {
    return h_.in(a.workspace, first / kTileRows * 2 + step % 2);
  }

  void multiply(const Arguments& a, int64_t step, int64_t slice, float* sums) const {
    const Span units = block(s_.units, width_, slice);
    if (!packs_) {
      const StridedMatrix h{a.out(Lstm::kH) + s_.offset(0, step - 1), s_.steps * s_.units};
      for (int64_t gate = 0; gate < 4; ++gate) {
        dot_products(h, s_.batch, weights_of(a, gate, units.begin), s_.units, units.size(),
                     sums + gate * width_, sums_stride_);
      }
      return;
    }
    const float *panel = panels_.in(a.workspace, slice), *piece = panel;
    for (int64_t first = 0; first < s_.units; first += kStripDepth) {
      const int64_t depth = std::min(kStripDepth, s_.units - first), floats = depth * kPanel;
      const int64_t floats_each = ceil_div(floats, std::max<int64_t>(s_.batch / kTileRows, 1));
      for (int64_t col = 0; col < 4 * width_; col += kPanel, piece += floats) {
        const bool turns_back = step % 2 == 1 && piece + floats == panel + panels_.stride;
        const float* next = turns_back ? panel - panels_.stride : piece + floats;
        for (int64_t n = 0; n < s_.batch; n += kTileRows, next += floats_each) {
          multiply_strips({.m = std::min(kTileRows, s_.batch - n),
                           .n = kPanel,
                           .k = depth,
                           .a = {h_strip(a, step - 1, n) + first * kTileRows},
                           .b = piece,
                           .c = sums + n * sums_stride_ + col,
                           .ldc = sums_stride_,
                           .accumulate = first > 0,
                           .next = next,
                           .next_floats = floats_each},
                          depth * kTileCols);
        }
      }
    }
  }

  void run_slice(const Arguments& a, int64_t step, int64_t slice) const {
    constexpr int64_t kAhead = 2;
    const Span units = block(s_.units, width_, slice);
    float *sums = sums_.own(a), *gates = a.out(Lstm::kGates);
    float *h = a.out(Lstm::kH) + units.begin, *c = a.out(Lstm::kC) + units.begin;
    const float* projected = a.in(Lstm::kProjected) + units.begin;
    const auto prefetch_sample = [&](int64_t n) {
      if (n >= s_.batch) return;
      const int64_t row = s_.offset(n, step);
      prefetch_gates(projected + 4 * row, s_.units, units.size());
      for (int64_t u = 0; u < units.size(); u += kLineFloats) {
        prefetch_to_l2(h + row + u);
        prefetch_to_l2(c + row + u);
        if (step > 0) prefetch_to_l2(c + s_.offset(n, step - 1) + u);
      }
    };
    for (int64_t n = 0; n < kAhead; ++n) prefetch_sample(n);
    if (step > 0) multiply(a, step, slice, sums);
    for (int64_t first = 0; first < s_.batch; first += kTileRows) {
      const int64_t end = std::min(s_.batch, first + kTileRows);
      for (int64_t n = first; n < end; ++n) {
        const int64_t row = s_.offset(n, step);
        prefetch_sample(n + kAhead);
        cell_forward({.projected = projected + 4 * row,
                      .recurrent = step > 0 ? sums + n * sums_stride_ : nullptr,
                      .width = width_,
                      .c_before = step > 0 ? c + s_.offset(n, step - 1) : nullptr,
                      .h = h + row,
                      .c = c + row,
                      .gates = gates != nullptr ? gates + 4 * row + units.begin : nullptr},
                     s_.units, units.size());
      }
      if (!packs_) continue;
      transpose(h + s_.offset(first, step), s_.steps * s_.units,
                h_strip(a, step, first) + units.begin * kTileRows, kTileRows, end - first,
                units.size());
    }
  }

  Sizes s_;
  int64_t width_, slices_, sums_stride_;
  /// With one or two samples, packing the weights would cost more than it saves.
  bool packs_;
  Region panels_, h_;
  ThreadRegion sums_;
};

class LstmBackward final : public WorkspaceKernel {
 public:
  explicit LstmBackward(const Sizes& s)
      : WorkspaceKernel("own"),
        s_(s),
        width_(slice_width(s)),
        slices_(ceil_div(s.units, width_)),
        gate_stride_(odd_line_stride(4 * s.units)),
        weight_gradient_(
            im2col_filter_grad(window_geometry({}, {s.batch * s.steps, s.units}, 4 * s.units)),
            workspace_),
        panels_(workspace_.take(4 * s.units * width_, slices_)),
        dc_(workspace_.take(s.batch * width_, slices_)),
        dgates_(workspace_.take(s.batch * gate_stride_, 2)),
        h_before_(workspace_.take(s.batch * s.steps * s.units)),
        dh_(workspace_.take_per_thread(s.batch * width_)) {}

  void run(const Arguments& a) override {
    for_each_slice(slices_, panels_.stride, s_.steps, [&](int64_t slice) {
      const Span units = block(s_.units, width_, slice);
      for (int64_t row = 0; row < 4 * s_.units; ++row) {
        copy(a.in(LstmGrad::kRecurrent) + row * s_.units + units.begin,
             panels_.in(a.workspace, slice) + row * width_, units.size());
      }
      clear(dc_.in(a.workspace, slice), dc_.stride);
    });
    for (int64_t step = s_.steps - 1; step >= 0; --step) {
      for_each_slice(slices_, panels_.stride, step,
                     [&](int64_t slice) { run_slice(a, step, slice); });
    }
    weight_gradient_.run({a.outputs[LstmGrad::kDprojected], h_before_.in(a.workspace)},
                         {a.outputs[LstmGrad::kDrecurrent]}, a);
  }

 private:
  /// Sets dh to what the step after this one passes back to these units.
  void multiply(const Arguments& a, int64_t step, int64_t slice, float* dh) const {
    // A block of the panel stays in the cache for all the batch's tiles.
    constexpr int64_t kMostDepth = 512;
    const int64_t depth = 4 * s_.units;
    for (int64_t first = 0; first < depth; first += kMostDepth) {
      const float* weights = panels_.in(a.workspace, slice) + first * width_;
      gemm({.m = s_.batch,
            .n = block(s_.units, width_, slice).size(),
            .k = std::min(kMostDepth, depth - first),
            .a = {dgates_.in(a.workspace, (step + 1) % 2) + first, gate_stride_},
            .b = weights,
            .ldb = width_,
            .c = dh,
            .ldc = width_,
            .accumulate = first > 0,
            .next = weights + kMostDepth * width_,
            .next_floats = kMostDepth * width_});
    }
  }

  void run_slice(const Arguments& a, int64_t step, int64_t slice) const {
    const Span units = block(s_.units, width_, slice);
    float* dh = dh_.own(a);
    for (int64_t n = 0; n < s_.batch; ++n)
      prefetch_gates(a.in(LstmGrad::kGates) + 4 * s_.offset(n, step) + units.begin, s_.units,
                     units.size());
    if (step + 1 < s_.steps) {
      multiply(a, step, slice, dh);
    } else {
      clear(dh, s_.batch * width_);
    }
    for (int64_t n = 0; n < s_.batch; ++n) {
      const int64_t row = s_.offset(n, step), first = units.begin, count = units.size();
      const int64_t before = step > 0 ? s_.offset(n, step - 1) + first : 0;
      float* dgates = dgates_.in(a.workspace, step % 2) + n * gate_stride_ + first;
      cell_backward({.dh = a.in(LstmGrad::kDh) + row + first,
                     .dh_after = dh + n * width_,
                     .c = a.in(LstmGrad::kC) + row + first,
                     .c_before = step > 0 ? a.in(LstmGrad::kC) + before : nullptr,
                     .gates = a.in(LstmGrad::kGates) + 4 * row + first,
                     .dc = dc_.in(a.workspace, slice) + n * width_,
                     .dgates = dgates},
                    s_.units, count);
      for (int64_t gate = 0; gate < 4 * s_.units; gate += s_.units)
        copy(dgates + gate, a.out(LstmGrad::kDprojected) + 4 * row + first + gate, count);
      float* h_before = h_before_.in(a.workspace) + row + first;
      if (step > 0) {
        copy(a.in(LstmGrad::kH) + before, h_before, count);
      } else {
        clear(h_before, count);
      }
    }
  }

  Sizes s_;
  int64_t width_, slices_, gate_stride_;
  InnerKernel weight_gradient_;
  Region panels_, dc_, dgates_, h_before_;
  ThreadRegion dh_;
};

}  // namespace

KernelPtr make(const Lstm& op, const KernelSpec& spec) {
  const Shape& shape = spec.outputs[Lstm::kH].shape;
  return std::make_unique<LstmForward>(Sizes{shape[0], shape[1], shape[2], op.reverse});
}

KernelPtr make(const LstmGrad& op, const KernelSpec& spec) {
  const Shape& shape = spec.inputs[LstmGrad::kDh].shape;
  return std::make_unique<LstmBackward>(Sizes{shape[0], shape[1], shape[2], op.reverse});
}

KernelPtr make(const LstmCell&, const KernelSpec& spec) {
  const Shape& shape = spec.inputs[LstmCell::kC].shape;
  return kernel([batch = shape[0], units = shape[1]](const Arguments& a) {
    parallel_spans(batch, 8 * units, [&](Span samples) {
      for (int64_t at = samples.begin * units; at < samples.end * units; at += units) {
        cell_forward({.projected = a.in(LstmCell::kGates) + 4 * at,
                      .c_before = a.in(LstmCell::kC) + at,
                      .h = a.out(LstmCell::kNewH) + at,
                      .c = a.out(LstmCell::kNewC) + at},
                     units, units);
      }
    });
  });
}

}  // namespace trainmark::cpu::TRAINMARK_ISA
HWY_AFTER_NAMESPACE();
