#include "benchmarks/measure/check.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <string_view>

namespace trainmark {
namespace {

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

size_t length_of(const Program& program, ValueId id) {
  return static_cast<size_t>(program.graph().values[id].type.elements());
}

// Reads the tensor in parts, so that checking adds nothing to a test's peak memory.
void for_each_part(const Program& program, ValueId id,
                   const std::function<void(const std::vector<float>&)>& visit) {
  constexpr size_t kPartLength = size_t{1} << 20;
  const size_t length = length_of(program, id);
  std::vector<float> part;
  for (size_t first = 0; first < length; first += kPartLength) {
    part.resize(std::min(kPartLength, length - first));
    program.read(id, first, part);
    visit(part);
  }
}

double sum_of_squares(const Program& program, ValueId id) {
  double sum = 0;
  for_each_part(program, id, [&](const std::vector<float>& part) {
    sum = std::accumulate(part.begin(), part.end(), sum,
                          [](double total, double value) { return total + value * value; });
  });
  return sum;
}

std::vector<double> sample_output(const Program& program, ValueId output, BatchShare share) {
  constexpr uint64_t kStride = 2654435761;
  const size_t length = length_of(program, output);
  const size_t per_sample = length / std::max(share.samples, 1), first = share.first * per_sample;
  std::vector<double> samples;
  for (uint64_t k = 0; k < kOutputSamples; ++k) {
    const size_t index = k * kStride % (share.whole * per_sample);
    float sample = 0;
    if (index >= first && index < first + share.samples * per_sample)
      program.read(output, index - first, {&sample, 1});
    samples.push_back(sample);
  }
  return samples;
}

std::map<int, double> gradient_norms(const Program& program, const StepGraph& step) {
  std::map<int, double> norms;
  for (const LearnedTensor& tensor : step.learned) {
    norms[program.graph().values[tensor.weight].owner] +=
        sum_of_squares(program, tensor.first_moment);
  }
  for (auto& [owner, norm] : norms) norm = std::sqrt(norm) / (1 - kAdamBeta1);
  return norms;
}

/// Unlike std::max, it never drops a NaN.
double worse(double a, double b) { return std::isnan(a) || a > b ? a : b; }

double relative_error(double seen, double expected) {
  return seen == expected ? 0 : std::abs(seen / expected - 1);
}

double output_error(const Observation& seen, const Observation& expected) {
  double largest = std::abs(seen.output_rms - expected.output_rms);
  for (size_t k = 0; k < kOutputSamples; ++k) {
    largest = worse(largest, std::abs(seen.output_samples.at(k) - expected.output_samples.at(k)));
  }
  return largest / expected.output_rms;
}

double gradient_error(const Observation& seen, const Observation& expected) {
  if (seen.gradient_norms.size() != expected.gradient_norms.size()) return kNan;
  double largest = 0;
  for (const auto& [owner, norm] : expected.gradient_norms) {
    const auto found = seen.gradient_norms.find(owner);
    if (found == seen.gradient_norms.end()) return kNan;
    largest = worse(largest, relative_error(found->second, norm));
  }
  return largest;
}

double update_error(const Observation& seen, const Observation& expected) {
  const double change = expected.losses.at(1) - expected.losses.at(0);
  const double seen_change = seen.losses.at(1) - seen.losses.at(0);
  return std::abs(seen_change - change) / (std::abs(change) + 1e-3 * expected.losses[0]);
}

}  // namespace

double output_rms(const Program& program, const StepGraph& step) {
  const auto length = static_cast<double>(length_of(program, step.output));
  return std::sqrt(sum_of_squares(program, step.output) / length);
}

double read_loss(const Program& program, const StepGraph& step) {
  if (program.graph().values[step.loss].type.element == DataType::kFloat64)
    return program.host<double>(step.loss)[0];
  return program.host(step.loss)[0];
}

Observation observe(const Program& program, const StepGraph& step,
                    const std::function<void()>& run_step, BatchShare share) {
  run_step();
  Observation seen{.output_rms = output_rms(program, step),
                   .output_samples = sample_output(program, step.output, share)};
  if (step.loss == kAbsent) return seen;
  seen.gradient_norms = gradient_norms(program, step);
  seen.losses.push_back(read_loss(program, step));
  run_step();
  seen.losses.push_back(read_loss(program, step));
  return seen;
}

size_t hash_weights(const Program& program, const StepGraph& step) {
  size_t hash = 0;
  for (const LearnedTensor& tensor : step.learned) {
    for_each_part(program, tensor.weight, [&](const std::vector<float>& part) {
      const std::string_view bits(reinterpret_cast<const char*>(part.data()),
                                  part.size() * sizeof(float));
      hash = 31 * hash + std::hash<std::string_view>()(bits);
    });
  }
  return hash;
}

Measures measure_errors(const Observation& seen, const Observation& expected) {
  Measures errors{{"output", output_error(seen, expected)}};
  if (expected.losses.empty()) return errors;
  errors["loss"] = relative_error(seen.losses.at(0), expected.losses[0]);
  errors["gradient"] = gradient_error(seen, expected);
  errors["update"] = update_error(seen, expected);
  return errors;
}

std::string describe_excess(const Measures& errors, const Measures& limits) {
  std::vector<std::string> parts;
  for (const char* name : kMeasureNames) {
    const auto found = errors.find(name);
    if (found == errors.end() || found->second <= limits.at(name)) continue;
    parts.push_back(std::isfinite(found->second)
                        ? fmt::format("the {} is off by {:.2g} where {:g} is allowed", name,
                                      found->second, limits.at(name))
                        : fmt::format("the {} is NaN or infinite", name));
  }
  return fmt::to_string(fmt::join(parts, "; "));
}

}  // namespace trainmark
