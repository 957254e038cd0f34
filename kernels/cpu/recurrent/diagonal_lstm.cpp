// This is Pixel-RNN's cell, over x[N,R,W,C] with H units. Step t takes one diagonal of the image:
//
//   sums[r] = x[r, t - r] * input_weight[C,4H] + (h[r], h[r + 1]) * recurrent_weight[2H,4H] +
//   biases i, g, f, o = the quarters of sigmoid(sums), read flat c = f * c + i * g, h = o * tanh(c)
//
// A thread takes one sample through all its steps, within its own cache. Where that would leave
// most threads idle, several share each step of a sample, and the gradients that no later step
// needs are taken afterwards. The plain versions are reference::compute, in
// tests/support/reference/diagonal_lstm.cpp.
#include "kernels/cpu/matmul/microkernel.h"
#include "kernels/cpu/simd/kernel.h"

HWY_BEFORE_NAMESPACE();
namespace trainmark::cpu::TRAINMARK_ISA {
namespace {

/// A saved step is its four gates, then its c, then its h. Each step prefetches the next one's.
constexpr int64_t kSavedParts = 6;

/// Holds one sample's sizes.
struct Diagonals {
  int64_t rows, cols, channels, units;
  bool reverse;

  Diagonals(const Shape& x, int64_t unit_count, bool reversed)
      : rows(x[1]), cols(x[2]), channels(x[3]), units(unit_count), reverse(reversed) {}

  int64_t steps() const { return rows + cols - 1; }
  int64_t gates() const { return 4 * units; }
  int64_t cells() const { return rows * units; }
  int64_t saved_step() const { return kSavedParts * cells(); }
  /// Returns the rows whose pixel of step t lies in the image.
  Span inside(int64_t t) const {
    return {std::max<int64_t>(t - cols + 1, 0), std::min(t + 1, rows)};
  }
  Span inside(int64_t t, Span among) const {
    return {std::max(inside(t).begin, among.begin), std::min(inside(t).end, among.end)};
  }
  Span cells_of(Span some_rows) const { return {some_rows.begin * units, some_rows.end * units}; }
  int64_t pixel(int64_t t, int64_t row) const {
    return row * cols + (reverse ? cols - 1 - (t - row) : t - row);
  }
  /// Returns the distance in pixels from one row's pixel to the next row's.
  int64_t pixel_stride() const { return reverse ? cols + 1 : cols - 1; }
  /// Prefetches these rows' pixels of step t, which lie too far apart for the hardware's
  /// prefetcher.
  void prefetch(const float* image, int64_t width, int64_t t, Span among) const {
    const Span own = inside(t, among);
    for (int64_t row = own.begin; row < own.end; ++row)
      prefetch_to_l2(image + pixel(t, row) * width);
  }
  bool reaches_output(int64_t row) const { return !reverse || row + 1 < rows; }
};

/// Divides the samples' steps among the threads.
class StepSplit {
 public:
  /// Four rows of cells take their gates from one row in each quarter of the sums.
  StepSplit(const Diagonals& d, int64_t batch)
      : rows_(d.rows),
        steps_(d.steps()),
        batch_(batch),
        parts_(d.rows % 4 == 0 && thread_count() >= batch
                   ? std::min(thread_count() / batch, d.rows / 4)
                   : 1) {}

  /// Returns how many threads share a step.
  int64_t parts() const { return parts_; }

  /// Calls visit(sample, step, rows of cells). A step starts when the sample's last one has ended.
  template <class Visit>
  void run(const Visit& visit) const {
    if (parts_ == 1) {
      parallel_for(batch_, [&](int64_t n) {
        for (int64_t step = 0; step < steps_; ++step) visit(n, step, Span{0, rows_});
      });
      return;
    }
    parallel_steps({batch_, steps_, parts_}, [&](int64_t n, int64_t step, int64_t part) {
      const Span fours = share(rows_ / 4, parts_, part);
      visit(n, step, Span{4 * fours.begin, 4 * fours.end});
    });
  }

 private:
  int64_t rows_, steps_, batch_, parts_;
};

/// Turns the sums [4, own cells] into all that a step saves of those cells, out of `cells`.
/// `c_before` is null at the first step.
void cell_forward(const float* sums, Span own, const float* c_before, float* step, int64_t cells) {
  const int64_t count = own.size();
  float* const first = step + own.begin;
  for (int64_t quarter = 0; quarter < 4; ++quarter) {
    for (int64_t j = 0; j < count; j += kLanes) {
      float* gate = first + quarter * cells + j;
      prefetch_to_l2(gate + kSavedParts * cells);
      store(sigmoid(load(sums + quarter * count + j)), gate, count - j);
    }
  }
  for (int64_t j = 0; j < count; j += kLanes) {
    float* gate = first + j;
    for (const int64_t part : {4, 5}) prefetch_to_l2(gate + (kSavedParts + part) * cells);
    Vec c = load(gate) * load(gate + cells);
    if (c_before != nullptr)
      c = hn::MulAdd(load(gate + 2 * cells), load(c_before + own.begin + j), c);
    store(c, gate + 4 * cells, count - j);
    store(load(gate + 3 * cells) * tanh(c), gate + 5 * cells, count - j);
  }
}

/// `dh` holds only these cells.
void cell_backward(const float* step, Span own, const float* c_before, const float* dh, float* dc,
                   float* dgates, int64_t cells) {
  const Vec one = splat(1);
  for (int64_t j = own.begin; j < own.end; j += kLanes) {
    const float* gate = step + j;
    const int64_t rest = own.end - j;
    HWY_UNROLL(4)
    for (int64_t part = 0; part < 4; ++part) prefetch_to_l2(gate + (part - kSavedParts) * cells);
    prefetch_to_l2(gate + (4 - 2 * kSavedParts) * cells);
    const Vec i = load(gate), g = load(gate + cells), f = load(gate + 2 * cells),
              o = load(gate + 3 * cells);
    const Vec tanh_c = tanh(load(gate + 4 * cells)), from_h = load(dh + j - own.begin) * o;
    const Vec total = hn::MulAdd(from_h, one - tanh_c * tanh_c, load(dc + j));
    const Vec before = c_before != nullptr ? load(c_before + j) : zero();
    store(total * f, dc + j, rest);
    store(total * g * i * (one - i), dgates + j, rest);
    store(total * i * g * (one - g), dgates + cells + j, rest);
    store(total * before * f * (one - f), dgates + 2 * cells + j, rest);
    store(from_h * tanh_c * (one - o), dgates + 3 * cells + j, rest);
  }
}

class DiagonalForward final : public WorkspaceKernel {
 public:
  DiagonalForward(const DiagonalLstm& op, const KernelSpec& spec)
      : WorkspaceKernel("own"),
        d_(spec.inputs[DiagonalLstm::kX].shape, spec.outputs[DiagonalLstm::kY].shape[3],
           op.reverse),
        split_(d_, spec.inputs[DiagonalLstm::kX].shape[0]),
        depth_(d_.channels + 2 * d_.units + 1),
        weights_(workspace_.take(depth_ * d_.gates())),
        unsaved_(workspace_.take(2 * d_.saved_step(), spec.inputs[DiagonalLstm::kX].shape[0])),
        inputs_(workspace_.take_per_thread(d_.rows * depth_)),
        sums_(workspace_.take_per_thread(4 * d_.cells())) {}

  // The two weights and the biases are stacked, so that a step is one product.
  void run(const Arguments& a) override {
    const int64_t gates = d_.gates();
    float *weights = weights_.in(a.workspace), *bias = weights + (depth_ - 1) * gates;
    copy(a.in(DiagonalLstm::kInputWeight), weights, d_.channels * gates);
    copy(a.in(DiagonalLstm::kRecurrentWeight), weights + d_.channels * gates, 2 * d_.units * gates);
    copy(a.in(DiagonalLstm::kInputBias), bias, gates);
    add_scaled(a.in(DiagonalLstm::kRecurrentBias), 1, bias, gates);
    split_.run([&](int64_t n, int64_t t, Span rows) { run_step(a, n, t, rows); });
  }

 private:
  float* saved_step(const Arguments& a, int64_t n, int64_t t) const {
    float* saved = a.out(DiagonalLstm::kSaved);
    return saved != nullptr ? saved + (n * d_.steps() + t) * d_.saved_step()
                            : unsaved_.in(a.workspace, n) + t % 2 * d_.saved_step();
  }

  /// Lines up (x, h[r], h[r + 1], 1) for each row of the sums that these rows of cells need.
  void gather_inputs(const Arguments& a, int64_t n, int64_t t, Span rows) const {
    const Diagonals d = d_;
    const Span inside = d.inside(t);
    const float* x = a.in(DiagonalLstm::kX) + n * d.rows * d.cols * d.channels;
    const float* h = t > 0 ? saved_step(a, n, t - 1) + 5 * d.cells() : nullptr;
    float* to = inputs_.own(a);
    for (int64_t quarter = 0; quarter < 4; ++quarter) {
      const Span own{(quarter * d.rows + rows.begin) / 4, (quarter * d.rows + rows.end) / 4};
      d.prefetch(x, d.channels, t + 1, own);
      for (int64_t r = own.begin; r < own.end; ++r, to += depth_) {
        if (r >= inside.begin && r < inside.end) {
          copy(x + d.pixel(t, r) * d.channels, to, d.channels);
        } else {
          clear(to, d.channels);
        }
        const int64_t known = h == nullptr ? 0 : std::min<int64_t>(2, d.rows - r) * d.units;
        if (h != nullptr) copy(h + r * d.units, to + d.channels, known);
        clear(to + d.channels + known, 2 * d.units - known);
        to[depth_ - 1] = 1;
      }
    }
  }

  void run_step(const Arguments& a, int64_t n, int64_t t, Span rows) const {
    const Diagonals d = d_;
    float *step = saved_step(a, n, t), *sums = sums_.own(a);
    gather_inputs(a, n, t, rows);
    const Span cells = d.cells_of(rows);
    gemm({.m = rows.size(),
          .n = d.gates(),
          .k = depth_,
          .a = {inputs_.own(a), depth_},
          .b = weights_.in(a.workspace),
          .ldb = d.gates(),
          .c = sums,
          .ldc = d.gates()});
    const float* c_before = t > 0 ? saved_step(a, n, t - 1) + 4 * d.cells() : nullptr;
    cell_forward(sums, cells, c_before, step, d.cells());
    float* y = a.out(DiagonalLstm::kY) + n * d.rows * d.cols * d.units;
    d.prefetch(y, d.units, t + 1, rows);
    const Span inside = d.inside(t, rows);
    for (int64_t r = inside.begin; r < inside.end; ++r) {
      float* pixel = y + d.pixel(t, r) * d.units;
      d.reaches_output(r) ? copy(step + 5 * d.cells() + r * d.units, pixel, d.units)
                          : clear(pixel, d.units);
    }
  }

  Diagonals d_;
  StepSplit split_;
  int64_t depth_;
  Region weights_, unsaved_;
  ThreadRegion inputs_, sums_;
};

class DiagonalBackward final : public WorkspaceKernel {
 public:
  DiagonalBackward(const DiagonalLstmGrad& op, const KernelSpec& spec)
      : WorkspaceKernel("own"),
        d_(spec.inputs[DiagonalLstmGrad::kX].shape, spec.inputs[DiagonalLstmGrad::kDy].shape[3],
           op.reverse),
        batch_(spec.inputs[DiagonalLstmGrad::kX].shape[0]),
        split_(d_, batch_),
        input_weight_(workspace_.take(d_.gates() * d_.channels)),
        recurrent_weight_(workspace_.take(d_.gates() * 2 * d_.units)),
        parts_(std::max(split_.parts(), std::min(least_tasks() / batch_, d_.steps()))),
        sums_(workspace_.take(sum_floats(), batch_ * parts_)),
        kept_steps_(parts_ > 1 ? d_.steps() : 2),
        dgates_(workspace_.take(d_.gates() + 4 * d_.cells(), batch_ * kept_steps_)),
        dc_(workspace_.take(d_.cells(), batch_)),
        h_(workspace_.take_per_thread(d_.cells() + d_.units)),
        dh_(workspace_.take_per_thread(d_.cells())) {}

  void run(const Arguments& a) override {
    const int64_t gates = d_.gates(), units = d_.units, pair = 2 * units;
    transpose(a.in(DiagonalLstmGrad::kInputWeight), gates, input_weight_.in(a.workspace),
              d_.channels, d_.channels, gates);
    // h[r] met the weight's second half in row r - 1 of the sums, and its first half in row r.
    for (const int64_t half : {0, 1}) {
      transpose(a.in(DiagonalLstmGrad::kRecurrentWeight) + (1 - half) * units * gates, gates,
                recurrent_weight_.in(a.workspace) + half * gates * units, units, units, gates);
    }
    split_.run(
        [&](int64_t n, int64_t step, Span rows) { run_step(a, n, d_.steps() - 1 - step, rows); });
    if (parts_ > 1) {
      parallel_for(batch_ * parts_, [&](int64_t task) {
        const int64_t n = task / parts_;
        float* sums = cleared_sums(a, task);
        // The middle steps have the most pixels, so the tasks take turns.
        for (int64_t t = d_.steps() - 1 - task % parts_; t >= 0; t -= parts_)
          add_step(a, n, t, sums);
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

  /// A row of zeros comes before these.
  float* dgates_of(const Arguments& a, int64_t n, int64_t t) const {
    return dgates_.in(a.workspace, n * kept_steps_ + t % kept_steps_) + d_.gates();
  }

  /// Writes step t's pixels of dx, and adds its share of the weights' gradients.
  void add_step(const Arguments& a, int64_t n, int64_t t, float* sums) const {
    const Diagonals d = d_;
    const float* dgates = dgates_of(a, n, t);
    const Span inside = d.inside(t);
    const int64_t next = std::max<int64_t>(t - parts_, 0);
    const int64_t gates = d.gates(), stride = d.pixel_stride() * d.channels;
    const int64_t first = (n * d.rows * d.cols + d.pixel(t, inside.begin)) * d.channels;
    for (const float* images :
         {a.in(DiagonalLstmGrad::kX), static_cast<const float*>(a.out(DiagonalLstmGrad::kDx))})
      d.prefetch(images + n * d.rows * d.cols * d.channels, d.channels, next, {0, d.rows});
    add_rows(dgates, gates, d.rows, sums + d.channels * gates, gates);
    gemm({.m = d.channels,
          .n = gates,
          .k = inside.size(),
          .a = {a.in(DiagonalLstmGrad::kX) + first, 1, stride},
          .b = dgates + inside.begin * gates,
          .ldb = gates,
          .c = sums,
          .ldc = gates,
          .accumulate = true,
          .next = saved_step(a, n, next) - d.cells(),
          .next_floats = d.cells()});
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
          .accumulate = true,
          .next = dgates_of(a, n, next),
          .next_floats = parts_ > 1 ? 4 * d.cells() : 0});
  }

  void run_step(const Arguments& a, int64_t n, int64_t t, Span rows) const {
    const Diagonals d = d_;
    const Span cells = d.cells_of(rows), inside = d.inside(t, rows);
    const int64_t gates = d.gates();
    const bool starts = t + 1 == d.steps();
    const float* step = saved_step(a, n, t);
    float *dh = dh_.own(a), *dc = dc_.in(a.workspace, n), *dgates = dgates_of(a, n, t);
    if (starts) {
      clear(dh, cells.size());
      clear(dc + cells.begin, cells.size());
    } else {
      gemm({.m = rows.size(),
            .n = d.units,
            .k = 2 * gates,
            .a = {dgates_of(a, n, t + 1) + (rows.begin - 1) * gates, gates},
            .b = recurrent_weight_.in(a.workspace),
            .ldb = d.units,
            .c = dh,
            .ldc = d.units});
    }
    const float* dy = a.in(DiagonalLstmGrad::kDy) + n * d.rows * d.cols * d.units;
    d.prefetch(dy, d.units, t - 1, rows);
    for (int64_t r = inside.begin; r < inside.end && d.reaches_output(r); ++r)
      add_scaled(dy + d.pixel(t, r) * d.units, 1, dh + (r - rows.begin) * d.units, d.units);
    if (rows.begin == 0) clear(dgates - gates, gates);
    cell_backward(step, cells, t > 0 ? step - 2 * d.cells() : nullptr, dh, dc, dgates, d.cells());
    if (parts_ == 1) add_step(a, n, t, starts ? cleared_sums(a, n) : sums_.in(a.workspace, n));
  }

  Diagonals d_;
  int64_t batch_;
  StepSplit split_;
  Region input_weight_, recurrent_weight_;
  /// If this is over 1, that many tasks share each sample's steps in a second loop.
  int64_t parts_;
  Region sums_;
  int64_t kept_steps_;
  Region dgates_, dc_;
  ThreadRegion h_, dh_;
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
