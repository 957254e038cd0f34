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

/// A task of the forward pass has this many units, whose four gates fill a panel.
constexpr int64_t kPanelUnits = kPanel / 4;

/// Holds one sample's operands for a step, from some unit on. Null stands for zeros, or for an
/// unwanted output. The gates are `units` apart, but those of `recurrent` are kPanelUnits apart.
struct Cell {
  const float* projected;
  const float* recurrent;
  const float* c_before;
  float* h;
  float* c;
  float* gates;
};

void cell_forward(const Cell cell, int64_t units, int64_t count) {
  for (int64_t u = 0; u < count; u += kLanes) {
    const auto gate = [&](int64_t index) {
      const Vec v = load(cell.projected + index * units + u);
      return cell.recurrent != nullptr ? v + load(cell.recurrent + index * kPanelUnits + u) : v;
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

/// Fetches a cell's gates while its product runs, since a step's rows of a tensor lie far apart.
void prefetch_gates(const float* tensor, const Sizes& s, int64_t step, Span units) {
  for (int64_t n = 0; n < s.batch; ++n) {
    for (int64_t gate = 0; gate < 4; ++gate) {
      for (int64_t u = units.begin; u < units.end; u += kLineFloats)
        prefetch_to_l2(tensor + 4 * s.offset(n, step) + gate * s.units + u);
    }
  }
}

class LstmForward final : public WorkspaceKernel {
 public:
  explicit LstmForward(const Sizes& s)
      : WorkspaceKernel("own"),
        s_(s),
        slices_(ceil_div(s.units, kPanelUnits)),
        h_stride_(odd_line_stride(s.units)),
        packs_(s.batch > 2),
        panels_(workspace_.take(s.units * kPanel, packs_ ? slices_ : 0)),
        h_(workspace_.take(s.batch * h_stride_, 2)),
        sums_(workspace_.take_per_thread(s.batch * kPanel)) {}

  void run(const Arguments& a) override {
    if (packs_) for_each_slice(slices_, panels_.stride, 0, [&](int64_t slice) { pack(a, slice); });
    for (int64_t step = 0; step < s_.steps; ++step) {
      for_each_slice(slices_, panels_.stride, step,
                     [&](int64_t slice) { run_slice(a, step, slice); });
    }
  }

 private:
  const float* weights_of(const Arguments& a, int64_t gate, Span units) const {
    return a.in(Lstm::kRecurrent) + (gate * s_.units + units.begin) * s_.units;
  }

  void pack(const Arguments& a, int64_t slice) const {
    const Span units = block(s_.units, kPanelUnits, slice);
    float* panel = panels_.in(a.workspace, slice);
    if (units.size() < kPanelUnits) clear(panel, panels_.stride);
    for (int64_t gate = 0; gate < 4; ++gate) {
      transpose(weights_of(a, gate, units), s_.units, panel + gate * kPanelUnits, kPanel,
                units.size(), s_.units);
    }
  }

  void multiply(const Arguments& a, int64_t step, int64_t slice, float* sums) const {
    const Span units = block(s_.units, kPanelUnits, slice);
    const StridedMatrix h{h_.in(a.workspace, (step - 1) % 2), h_stride_};
    if (!packs_) {
      for (int64_t gate = 0; gate < 4; ++gate) {
        dot_products(h, s_.batch, weights_of(a, gate, units), s_.units, units.size(),
                     sums + gate * kPanelUnits, kPanel);
      }
      return;
    }
    const float* panel = panels_.in(a.workspace, slice);
    gemm({.m = s_.batch,
          .n = kPanel,
          .k = s_.units,
          .a = h,
          .b = panel,
          .ldb = kPanel,
          .c = sums,
          .ldc = kPanel,
          .next = step % 2 == 0 ? panel + panels_.stride : panel - panels_.stride,
          .next_floats = panels_.stride});
  }

  void run_slice(const Arguments& a, int64_t step, int64_t slice) const {
    const Span units = block(s_.units, kPanelUnits, slice);
    float *sums = sums_.own(a), *gates = a.out(Lstm::kGates);
    prefetch_gates(a.in(Lstm::kProjected), s_, step, units);
    if (step > 0) multiply(a, step, slice, sums);
    for (int64_t n = 0; n < s_.batch; ++n) {
      const int64_t row = s_.offset(n, step), first = units.begin;
      float *h = h_.in(a.workspace, step % 2) + n * h_stride_ + first, *c = a.out(Lstm::kC) + first;
      cell_forward({.projected = a.in(Lstm::kProjected) + 4 * row + first,
                    .recurrent = step > 0 ? sums + n * kPanel : nullptr,
                    .c_before = step > 0 ? c + s_.offset(n, step - 1) : nullptr,
                    .h = h,
                    .c = c + row,
                    .gates = gates != nullptr ? gates + 4 * row + first : nullptr},
                   s_.units, units.size());
      copy(h, a.out(Lstm::kH) + row + first, units.size());
    }
  }

  Sizes s_;
  int64_t slices_, h_stride_;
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
        width_(std::min(kPanel, round_up(ceil_div(s.units, least_tasks()), kLineFloats))),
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
    prefetch_gates(a.in(LstmGrad::kGates), s_, step, units);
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
  /// A task multiplies for this many units at a time.
  int64_t width_;
  int64_t slices_, gate_stride_;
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
