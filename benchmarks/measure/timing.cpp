#include "benchmarks/measure/timing.h"

#include <cmath>

#include "results/statistics.h"

namespace trainmark {
namespace {

// These are limits on the median's standard error, as shares of the median.
constexpr double kSteadyError = 0.005;
constexpr double kUnsteadyError = 0.05;

}  // namespace

double stored_ms(double seconds) { return std::round(seconds * 1e7) / 1e4; }

void StepTimes::add(double seconds) {
  samples_ms_.push_back(stored_ms(seconds));
  total_seconds_ += seconds;
  if (std::ssize(samples_ms_) < rule_.min_steps || total_seconds_ < rule_.min_seconds) return;
  enough_ = total_seconds_ + seconds / 2 >= rule_.max_seconds || newly_steady();
}

bool StepTimes::unsteady() const {
  return median_error(samples_ms_) > kUnsteadyError * median(samples_ms_);
}

// Checks at growing intervals, since sorting thousands of samples after each step lets a GPU cool.
bool StepTimes::newly_steady() {
  if (samples_ms_.size() < next_check_) return false;
  next_check_ = samples_ms_.size() + samples_ms_.size() / 10;
  return median_error(samples_ms_) <= kSteadyError * median(samples_ms_);
}

}  // namespace trainmark
