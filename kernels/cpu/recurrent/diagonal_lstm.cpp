// This is Pixel-RNN's cell, over x[N,R,W,C] with H units. Step t takes one diagonal of the image:
//
//   sums[r] = x[r, t - r] * input_weight[C,4H] + (h[r], h[r + 1]) * recurrent_weight[2H,4H] +
//   biases i, g, f, o = the quarters of sigmoid(sums), read flat c = f * c + i * g, h = o * tanh(c)
//
// A thread takes one sample through all its steps, within its own cache. Where that leaves most
// threads idle, the gradients that no later step needs are taken afterwards, by all of them. The
// plain versions are reference::compute, in tests/support/reference/diagonal_lstm.cpp.
#include "kernels/cpu/matmul/microkernel.h"
#include "kernels/cpu/simd/kernel.h"

HWY_BEFORE_NAMESPACE();
namespace trainmark::cpu::TRAINMARK_ISA {
namespace {

/// Holds one sample's sizes. A saved step is its gates, then its c, then its h.
struct Diagonals {
  int64_t rows, cols, channels, units;
  bool reverse;

  Diagonals(const Shape& x, int64_t unit_count, bool reversed)
      : rows(x[1]), cols(x[2]), channels(x[3]), units(unit_count), reverse(reversed) {}

  int64_t steps() const { return rows + cols - 1; }
  int64_t gates() const { return 4 * units; }
  int64_t cells() const { return rows * units; }
  int64_t saved_step() const { return 6 * cells(); }
  /// Returns the rows whose pixel of step t lies in the image.
  Span inside(int64_t t) const {
    return {std::max<int64_t>(t - cols + 1, 0), std::min(t + 1, rows)};
  }
  int64_t pixel(int64_t t, int64_t row) const {
    return row * cols + (reverse ? cols - 1 - (t - row) : t - row);
  }
  /// Returns the distance in pixels from one row's pixel to the next row's.
  int64_t pixel_stride() const { return reverse ? cols + 1 : cols - 1; }
  bool reaches_output(int64_t row) const { return !reverse || row + 1 < rows; }
};

/// Turns the sums in `step` into all that a step saves. `c_before` is null at the first step.
void cell_forward(float* step, const float* c_before, int64_t cells) {
  for (int64_t j = 0; j < 4 * cells; j += kLanes)
    store(sigmoid(load(step + j)), step + j, 4 * cells - j);
  for (int64_t j = 0; j < cells; j += kLanes) {
    const float* gate = step + j;
    Vec c = load(gate) * load(gate + cells);
    if (c_before != nullptr) c = hn::MulAdd(load(gate + 2 * cells), load(c_before + j), c);
    store(c, step + 4 * cells + j, cells - j);
    store(load(gate + 3 * cells) * tanh(c), step + 5 * cells + j, cells - j);
  }
}

void cell_backward(const float* step, const float* c_before, const float* dh, float* dc,
                   float* dgates, int64_t cells) {
  const Vec one = splat(1);
  for (int64_t j = 0; j < cells; j += kLanes) {
    const float* gate = step + j;
    const Vec i = load(gate), g = load(gate + cells), f = load(gate + 2 * cells),
              o = load(gate + 3 * cells);
    const Vec tanh_c = tanh(load(gate + 4 * cells)), from_h = load(dh + j) * o;
    const Vec total = hn::MulAdd(from_h, one - tanh_c * tanh_c, load(dc + j));
    const Vec before = c_before != nullptr ? load(c_before + j) : zero();
    store(total * f, dc + j, cells - j);
    store(total * g * i * (one - i), dgates + j, cells - j);
    store(total * i * g * (one - g), dgates + cells + j, cells - j);
    store(total * before * f * (one - f), dgates + 2 * cells + j, cells - j);
    store(from_h * tanh_c * (one - o), dgates + 3 * cells + j, cells - j);
  }
}

class DiagonalForward final : public WorkspaceKernel {
 public:
  DiagonalForward(const DiagonalLstm& op, const KernelSpec& spec)
      : WorkspaceKernel("own"),
        d_(spec.inputs[DiagonalLstm::kX].shape, spec.outputs[DiagonalLstm::kY].shape[3],
           op.reverse),
        batch_(spec.inputs[DiagonalLstm::kX].shape[0]),
        bias_(workspace_.take(d_.gates())),
        h_(workspace_.take_per_thread(d_.cells() + d_.units)),
        unsaved_(workspace_.take_per_thread(2 * d_.saved_step())) {}

  void run(const Arguments& a) override {
    copy(a.in(DiagonalLstm::kInputBias), bias_.in(a.workspace), d_.gates());
    add_scaled(a.in(DiagonalLstm::kRecurrentBias), 1, bias_.in(a.workspace), d_.gates());
    parallel_for(batch_, [&](int64_t n) { run_sample(a, n); });
  }

 private:
  void run_sample(const Arguments& a, int64_t n) const {
    const Diagonals d = d_;
    const float* x = a.in(DiagonalLstm::kX) + n * d.rows * d.cols * d.channels;
    float* y = a.out(DiagonalLstm::kY) + n * d.rows * d.cols * d.units;
    // A row of zeros follows, and each row's h with the next one's is 2 * units adjacent numbers.
    float* h = h_.own(a);
    clear(h, d.cells() + d.units);
    const float* c_before = nullptr;
    for (int64_t t = 0; t < d.steps(); ++t) {
      const bool saving = a.out(DiagonalLstm::kSaved) != nullptr;
      float* step = saving ? a.out(DiagonalLstm::kSaved) + (n * d.steps() + t) * d.saved_step()
                           : unsaved_.own(a) + t % 2 * d.saved_step();
      for (int64_t r = 0; r < d.rows; ++r)
        copy(bias_.in(a.workspace), step + r * d.gates(), d.gates());
      const Span inside = d.inside(t);
      gemm({.m = inside.size(),
            .n = d.gates(),
            .k = d.channels,
            .a = {x + d.pixel(t, inside.begin) * d.channels, d.pixel_stride() * d.channels},
            .b = a.in(DiagonalLstm::kInputWeight),
            .ldb = d.gates(),
            .c = step + inside.begin * d.gates(),
            .ldc = d.gates(),
            .accumulate = true});
      gemm({.m = d.rows,
            .n = d.gates(),
            .k = 2 * d.units,
            .a = {h, d.units},
            .b = a.in(DiagonalLstm::kRecurrentWeight),
            .ldb = d.gates(),
            .c = step,
            .ldc = d.gates(),
            .accumulate = true,
            .next = step + d.saved_step(),
            .next_floats = saving ? d.saved_step() : 0});
      cell_forward(step, c_before, d.cells());
      c_before = step + 4 * d.cells();
      copy(step + 5 * d.cells(), h, d.cells());
      for (int64_t r = inside.begin; r < inside.end; ++r)
        copy(h + r * d.units, y + d.pixel(t, r) * d.units, d.units);
    }
    if (d.reverse) clear(y + (d.rows - 1) * d.cols * d.units, d.cols * d.units);
  }

  Diagonals d_;
  int64_t batch_;
  Region bias_;
  ThreadRegion h_, unsaved_;
};

class DiagonalBackward final : public WorkspaceKernel {
 public:
  DiagonalBackward(const DiagonalLstmGrad& op, const KernelSpec& spec)
      : WorkspaceKernel("own"),
        d_(spec.inputs[DiagonalLstmGrad::kX].shape, spec.inputs[DiagonalLstmGrad::kDy].shape[3],
           op.reverse),
        batch_(spec.inputs[DiagonalLstmGrad::kX].shape[0]),
        input_weight_(workspace_.take(d_.gates() * d_.channels)),
        recurrent_weight_(workspace_.take(d_.gates() * 2 * d_.units)),
        parts_(std::clamp<int64_t>(least_tasks() / batch_, 1, d_.steps())),
        sums_(workspace_.take(sum_floats(), batch_ * parts_)),
        all_dgates_(workspace_.take(4 * d_.cells(), parts_ > 1 ? batch_ * d_.steps() : 0)),
        h_(workspace_.take_per_thread(d_.cells() + d_.units)),
        dh_(workspace_.take_per_thread(d_.cells())),
        dc_(workspace_.take_per_thread(d_.cells())),
        dpairs_(workspace_.take_per_thread(2 * d_.cells())),
        dgates_(workspace_.take_per_thread(4 * d_.cells())) {}

  void run(const Arguments& a) override {
    const int64_t gates = d_.gates(), pair = 2 * d_.units;
    transpose(a.in(DiagonalLstmGrad::kInputWeight), gates, input_weight_.in(a.workspace),
              d_.channels, d_.channels, gates);
    transpose(a.in(DiagonalLstmGrad::kRecurrentWeight), gates, recurrent_weight_.in(a.workspace),
              pair, pair, gates);
    parallel_for(batch_, [&](int64_t n) { run_sample(a, n); });
    if (parts_ > 1) {
      parallel_for(batch_ * parts_, [&](int64_t task) {
        const int64_t n = task / parts_;
        const Span steps = share(d_.steps(), parts_, task % parts_);
        float* sums = cleared_sums(a, task);
        for (int64_t t = steps.begin; t < steps.end; ++t)
          add_step(a, n, t, all_dgates_.in(a.workspace, n * d_.steps() + t), sums);
      });
    }
    float* sums = sums_.in(a.workspace);
    sum_parts(sums, sums_.stride, batch_ * parts_, sums, sum_floats());
    copy(sums, a.out(DiagonalLstmGrad::kDinputWeight), d_.channels * gates);
    copy(sums + d_.channels * gates, a.out(DiagonalLstmGrad::kDbias), gates);
    copy(sums + (d_.channels + 1) * gates, a.out(DiagonalLstmGrad::kDrecurrentWeight),
         pair * gates);
  }

 private:
  /// Counts one sample's gradients. They are those of the input weight, the bias and the recurrent
  /// weight, in that order.
  int64_t sum_floats() const { return (d_.channels + 1 + 2 * d_.units) * d_.gates(); }

  float* cleared_sums(const Arguments& a, int64_t copy) const {
    clear(h_.own(a), d_.cells() + d_.units);
    clear(sums_.in(a.workspace, copy), sum_floats());
    return sums_.in(a.workspace, copy);
  }

  const float* saved_step(const Arguments& a, int64_t n, int64_t t) const {
    return a.in(DiagonalLstmGrad::kSaved) + (n * d_.steps() + t) * d_.saved_step();
  }

  /// Writes step t's pixels of dx, and adds its share of the weights' gradients.
  void add_step(const Arguments& a, int64_t n, int64_t t, const float* dgates, float* sums) const {
    const Diagonals d = d_;
    const Span inside = d.inside(t);
    const int64_t gates = d.gates(), stride = d.pixel_stride() * d.channels;
    const int64_t first = (n * d.rows * d.cols + d.pixel(t, inside.begin)) * d.channels;
    add_rows(dgates, gates, d.rows, sums + d.channels * gates, gates);
    gemm({.m = d.channels,
          .n = gates,
          .k = inside.size(),
          .a = {a.in(DiagonalLstmGrad::kX) + first, 1, stride},
          .b = dgates + inside.begin * gates,
          .ldb = gates,
          .c = sums,
          .ldc = gates,
          .accumulate = true});
    gemm({.m = inside.size(),
          .n = d.channels,
          .k = gates,
          .a = {dgates + inside.begin * gates, gates},
          .b = input_weight_.in(a.workspace),
          .ldb = d.channels,
          .c = a.out(DiagonalLstmGrad::kDx) + first,
          .ldc = stride});
    if (t == 0) return;
    copy(saved_step(a, n, t) - d.cells(), h_.own(a), d.cells());
    gemm({.m = 2 * d.units,
          .n = gates,
          .k = d.rows,
          .a = {h_.own(a), 1, d.units},
          .b = dgates,
          .ldb = gates,
          .c = sums + (d.channels + 1) * gates,
          .ldc = gates,
          .accumulate = true});
  }

  void run_sample(const Arguments& a, int64_t n) const {
    const Diagonals d = d_;
    const int64_t pixels = n * d.rows * d.cols, gates = d.gates(), pair = 2 * d.units;
    float *dh = dh_.own(a), *dc = dc_.own(a), *dpairs = dpairs_.own(a);
    float* sums = parts_ == 1 ? cleared_sums(a, n) : nullptr;
    clear(dh, d.cells());
    clear(dc, d.cells());
    for (int64_t t = d.steps() - 1; t >= 0; --t) {
      const float* step = saved_step(a, n, t);
      const Span inside = d.inside(t);
      for (int64_t r = inside.begin; r < inside.end && d.reaches_output(r); ++r) {
        add_scaled(a.in(DiagonalLstmGrad::kDy) + (pixels + d.pixel(t, r)) * d.units, 1,
                   dh + r * d.units, d.units);
      }
      float* dgates = parts_ == 1 ? dgates_.own(a) : all_dgates_.in(a.workspace, n * d.steps() + t);
      cell_backward(step, t > 0 ? step - 2 * d.cells() : nullptr, dh, dc, dgates, d.cells());
      if (parts_ == 1) add_step(a, n, t, dgates, sums);
      if (t == 0) break;

      gemm({.m = d.rows,
            .n = pair,
            .k = gates,
            .a = {dgates, gates},
            .b = recurrent_weight_.in(a.workspace),
            .ldb = pair,
            .c = dpairs,
            .ldc = pair,
            .next = step - d.saved_step() - (t > 1 ? 2 * d.cells() : 0),
            .next_floats = d.saved_step()});
      for (int64_t r = 0; r < d.rows; ++r) {
        copy(dpairs + r * pair, dh + r * d.units, d.units);
        if (r > 0) add_scaled(dpairs + r * pair - d.units, 1, dh + r * d.units, d.units);
      }
    }
  }

  Diagonals d_;
  int64_t batch_;
  Region input_weight_, recurrent_weight_;
  /// If this is over 1, that many tasks share each sample's steps in a second loop.
  int64_t parts_;
  Region sums_, all_dgates_;
  ThreadRegion h_, dh_, dc_, dpairs_, dgates_;
};

}  // namespace

KernelPtr make(const DiagonalLstm& op, const KernelSpec& spec) {
  return std::make_unique<DiagonalForward>(op, spec);
}

KernelPtr make(const DiagonalLstmGrad& op, const KernelSpec& spec) {
  return std::make_unique<DiagonalBackward>(op, spec);
}

}  // namespace trainmark::cpu::TRAINMARK_ISA
HWY_AFTER_NAMESPACE();
