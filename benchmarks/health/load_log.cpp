#include "benchmarks/health/load_log.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "benchmarks/worker/protocol.h"
#include "results/statistics.h"

namespace trainmark {
namespace {

/// A soak has at most 600 samples. They are a second apart, or closer if it would have under 20.
double seconds_per_sample(double soak_seconds) {
  return std::max(soak_seconds / 600, std::min(1.0, soak_seconds / 20));
}

std::optional<double> median_of(const std::vector<SoakSample>& steps,
                                std::optional<double> SoakSample::* reading) {
  std::vector<double> values;
  for (const SoakSample& step : steps) {
    if (const std::optional<double>& value = step.*reading) values.push_back(*value);
  }
  return values.empty() ? std::nullopt : std::optional(median(values));
}

}  // namespace

LoadLog::LoadLog(const HealthJob& job)
    : soak_length_seconds_(job.plan.soak_seconds),
      sample_seconds_(seconds_per_sample(job.plan.soak_seconds)),
      seen_(job.seen) {
  if (job.stage == HealthStage::kSoak) progress_.soak_seconds = 0;
}

void LoadLog::begin(std::string phase) {
  protocol::wait_at_barrier();
  progress_.phase = std::move(phase);
  heartbeat();
}

std::vector<std::string> LoadLog::all_gather(const std::string& text) const {
  HealthProgress progress = progress_;
  progress.contribution = text;
  protocol::send_progress(progress);
  return Codec<std::vector<std::string>>::decode(protocol::wait_at_barrier());
}

void LoadLog::publish() const {
  HealthProgress progress = progress_;
  progress.seen = seen_;
  protocol::send_progress(progress);
}

void LoadLog::heartbeat() const { protocol::send_progress(progress_); }

void LoadLog::add_measure(std::string name, std::string unit, double value) {
  if (value > 0 && std::isfinite(value)) {
    seen_.measures.push_back({std::move(name), std::move(unit), value});
  }
}

void LoadLog::add_wrong(const std::string& load, std::string detail) {
  ++errors_in_sample_;
  for (WrongResults& wrong : seen_.wrong) {
    if (wrong.load != load || wrong.soak_seconds.has_value() != soak_seconds().has_value())
      continue;
    ++wrong.failed_checks;
    return;
  }
  seen_.wrong.push_back({load, 1, std::move(detail), soak_seconds()});
  publish();
}

std::optional<double> LoadLog::next_soak_step() const {
  const double left = soak_length_seconds_ - soak_seconds().value_or(0);
  return left > 0 ? std::optional(std::min({1.0, sample_seconds_, left})) : std::nullopt;
}

void LoadLog::add_soak_step(const SoakSample& step) {
  steps_.push_back(step);
  const double now = soak_seconds().value_or(0);
  // A step may end a little short of the time that was asked of it.
  if (now - sample_began_seconds_ < 0.95 * sample_seconds_ && next_soak_step()) {
    heartbeat();
    return;
  }
  std::vector<double> speeds;
  for (const SoakSample& each : steps_) speeds.push_back(each.gflops);
  HealthProgress progress = progress_;
  progress.seen = seen_;
  progress.sample = {.seconds = std::round(now * 100) / 100,
                     .gflops = std::round(median(speeds) * 10) / 10,
                     .sm_clock_mhz = median_of(steps_, &SoakSample::sm_clock_mhz),
                     .temperature_celsius = median_of(steps_, &SoakSample::temperature_celsius),
                     .power_watts = median_of(steps_, &SoakSample::power_watts),
                     .errors = std::exchange(errors_in_sample_, 0)};
  protocol::send_progress(progress);
  steps_.clear();
  sample_began_seconds_ = now;
}

}  // namespace trainmark
