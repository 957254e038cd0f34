// These ops end a network. All but SquaredError work on the rows of a matrix [rows, C]:
//
//   Softmax        y = exp(x - max(x)) / sum(exp(x - max(x)))
//   SoftmaxGrad    dx = y * (dy - sum(dy * y))
//   ArgMax         index = the first place of max(x)
//   Attention      context = softmax(tanh(keys + query) . direction * gain / |direction|) * memory
//   SquaredError   loss = sum((y - target)^2)
//   CrossEntropy   loss = -sum(target * log(softmax(logits))) / rows
//   LabelCrossEntropy is the same with a target that is 1 at each row's label.
//
// The plain versions are reference::compute, in norms.cpp, sequences.cpp and elementwise.cpp of
// tests/support/reference/.
#include "kernels/cpu/simd/kernel.h"

HWY_BEFORE_NAMESPACE();
namespace trainmark::cpu::TRAINMARK_ISA {
namespace {

float largest_of(const float* x, int64_t count) {
  Vec largest = splat(x[0]);
  int64_t i = 0;
  for (; i + kLanes <= count; i += kLanes) largest = hn::Max(largest, load(x + i));
  return std::max(hn::ReduceMax(Floats(), largest),
                  *std::max_element(x + std::min(i, count - 1), x + count));
}

/// Sets y = factor * softmax(x), and returns log(sum(exp(x))). `y` may be `x`.
double softmax(const float* x, float* y, int64_t count, float factor = 1) {
  const float largest = largest_of(x, count);
  Vec sums = zero();
  for (int64_t i = 0; i < count; i += kLanes) {
    const Vec e = exp(load(x + i) - splat(largest));
    sums += first_lanes(e, count - i);
    store(e, y + i, count - i);
  }
  const float sum = sum_lanes(sums);
  const Vec scale = splat(factor / sum);
  for (int64_t i = 0; i < count; i += kLanes) store(load(y + i) * scale, y + i, count - i);
  return largest + std::log(double{sum});
}

/// Returns a kernel that calls body(arguments, row, length) for each row of the main input.
template <class Body>
KernelPtr row_kernel(const KernelSpec& spec, Body body) {
  const TensorType& x = spec.inputs[kMainInput];
  const int64_t length = x.shape.back(), rows = x.elements() / length;
  return kernel([=](const Arguments& a) {
    parallel_spans(rows, length, [&](Span span) {
      for (int64_t row = span.begin; row < span.end; ++row) body(a, row, length);
    });
  });
}

}  // namespace

KernelPtr make(const Softmax&, const KernelSpec& spec) {
  return row_kernel(spec, [](const Arguments& a, int64_t row, int64_t length) {
    softmax(a.in(Softmax::kX) + row * length, a.out(Softmax::kY) + row * length, length);
  });
}

KernelPtr make(const SoftmaxGrad&, const KernelSpec& spec) {
  return row_kernel(spec, [](const Arguments& a, int64_t row, int64_t length) {
    const float *dy = a.in(SoftmaxGrad::kDy) + row * length,
                *y = a.in(SoftmaxGrad::kY) + row * length;
    const Vec mean = splat(dot(dy, y, length));
    for (int64_t i = 0; i < length; i += kLanes) {
      store(load(y + i) * (load(dy + i) - mean), a.out(SoftmaxGrad::kDx) + row * length + i,
            length - i);
    }
  });
}

KernelPtr make(const ArgMax&, const KernelSpec& spec) {
  return row_kernel(spec, [](const Arguments& a, int64_t row, int64_t length) {
    const float* x = a.in(ArgMax::kX) + row * length;
    a.out<int32_t>(ArgMax::kIndex)[row] = static_cast<int32_t>(std::max_element(x, x + length) - x);
  });
}

KernelPtr make(const Attention&, const KernelSpec& spec) {
  const Shape& keys = spec.inputs[Attention::kKeys].shape;
  const int64_t batch = keys[0], steps = keys[1], width = keys[2];
  Workspace workspace;
  const ThreadRegion weights = workspace.take_per_thread(steps);
  return kernel("own", workspace, [=](const Arguments& a) {
    const float* direction = a.in(Attention::kDirection);
    const float gain = *a.in(Attention::kGain) / std::sqrt(dot(direction, direction, width));
    parallel_for(batch, [&](int64_t n) {
      float* scores = weights.own(a);
      const float* query = a.in(Attention::kQuery) + n * width;
      for (int64_t t = 0; t < steps; ++t) {
        const float* key = a.in(Attention::kKeys) + (n * steps + t) * width;
        Vec sum = zero();
        for (int64_t c = 0; c < width; c += kLanes) {
          sum +=
              first_lanes(tanh(load(key + c) + load(query + c)) * load(direction + c), width - c);
        }
        scores[t] = sum_lanes(sum) * gain;
      }
      softmax(scores, scores, steps);
      float* context = a.out(Attention::kContext) + n * width;
      clear(context, width);
      for (int64_t t = 0; t < steps; ++t) {
        add_scaled(a.in(Attention::kMemory) + (n * steps + t) * width, scores[t], context, width);
      }
    });
  });
}

KernelPtr make(const SquaredError&, const KernelSpec& spec) {
  // Short runs are summed in float, and their total in double.
  constexpr int64_t kRun = 1024;
  const int64_t count = spec.inputs[SquaredError::kY].elements(), runs = ceil_div(count, kRun);
  const Spans parts = Spans::of_floats(runs, kRun);
  Workspace workspace;
  workspace.take(2 * parts.count());
  return kernel("own", workspace, [=](const Arguments& a) {
    auto* totals = static_cast<double*>(a.workspace);
    parallel_for(parts.count(), [&](int64_t part) {
      const float *y = a.in(SquaredError::kY), *target = a.in(SquaredError::kTarget);
      float* dy = a.out(SquaredError::kDy);
      double total = 0;
      const Span own = parts[part];
      for (int64_t run = own.begin; run < own.end; ++run) {
        const Span span = block(count, kRun, run);
        Vec sum = zero();
        for (int64_t i = span.begin; i < span.end; i += kLanes) {
          const Vec error = first_lanes(load(y + i) - load(target + i), count - i);
          sum = hn::MulAdd(error, error, sum);
          store(error + error, dy + i, count - i);
        }
        total += sum_lanes(sum);
      }
      totals[part] = total;
    });
    *a.out<double>(SquaredError::kLoss) = 0;
    for (int64_t part = 0; part < parts.count(); ++part)
      *a.out<double>(SquaredError::kLoss) += totals[part];
  });
}

KernelPtr make(const CrossEntropy&, const KernelSpec& spec) {
  const int64_t rows = spec.inputs[CrossEntropy::kLogits].shape[0],
                classes = spec.inputs[CrossEntropy::kLogits].shape[1];
  return kernel([=](const Arguments& a) {
    double total = 0;
    for (int64_t row = 0; row < rows; ++row) {
      const float *logits = a.in(CrossEntropy::kLogits) + row * classes,
                  *target = a.in(CrossEntropy::kTarget) + row * classes;
      float* dlogits = a.out(CrossEntropy::kDlogits) + row * classes;
      total += softmax(logits, dlogits, classes) - dot(logits, target, classes);
      for (int64_t c = 0; c < classes; ++c) {
        dlogits[c] = (dlogits[c] - target[c]) / static_cast<float>(rows);
      }
    }
    *a.out<double>(CrossEntropy::kLoss) = total / static_cast<double>(rows);
  });
}

KernelPtr make(const LabelCrossEntropy& op, const KernelSpec& spec) {
  const int64_t width = spec.inputs[LabelCrossEntropy::kLogits].shape.back();
  const int64_t rows = spec.inputs[LabelCrossEntropy::kLabels].elements();
  const float factor = op.loss_scale / static_cast<float>(rows);
  Workspace workspace;
  workspace.take(2 * rows);
  return kernel("own", workspace, [=](const Arguments& a) {
    auto* losses = static_cast<double*>(a.workspace);
    parallel_spans(rows, width, [&](Span span) {
      for (int64_t row = span.begin; row < span.end; ++row) {
        const float* logits = a.in(LabelCrossEntropy::kLogits) + row * width;
        float* dlogits = a.out(LabelCrossEntropy::kDlogits) + row * width;
        const int32_t label = a.in<int32_t>(LabelCrossEntropy::kLabels)[row];
        const float chosen = logits[label];  // The gradient may overwrite it.
        losses[row] = softmax(logits, dlogits, op.classes, factor) - chosen;
        dlogits[label] -= factor;
        clear(dlogits + op.classes, width - op.classes);
      }
    });
    double total = 0;
    for (int64_t row = 0; row < rows; ++row) total += losses[row];
    *a.out<double>(LabelCrossEntropy::kLoss) = total / static_cast<double>(rows);
  });
}

}  // namespace trainmark::cpu::TRAINMARK_ISA
HWY_AFTER_NAMESPACE();
