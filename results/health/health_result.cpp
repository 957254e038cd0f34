#include "results/health/health_result.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace trainmark {

std::string_view to_string(HealthVerdict verdict) {
  switch (verdict) {
    case HealthVerdict::kHealthy:
      return "healthy";
    case HealthVerdict::kUnclear:
      return "unclear";
    case HealthVerdict::kSlow:
      return "slow";
    case HealthVerdict::kFaulty:
      return "faulty";
  }
  return "";
}

std::string measure_in_words(const std::string& name) {
  if (name == measure::kFp32) return "fp32 arithmetic";
  if (name == measure::kTf32) return "TF32 arithmetic";
  if (name == measure::kBf16 || name == measure::kFp16) return name + " arithmetic";
  if (name == measure::kMemoryBandwidth) return "memory traffic";
  if (name == measure::kHostToDevice) return "copies to the card";
  if (name == measure::kDeviceToHost) return "copies to the host";
  if (name == measure::kAllReduce) return "all-reduce of all cards";
  if (name.starts_with(measure::kLinkTo)) return "link to " + name.substr(measure::kLinkTo.size());
  return case_name(name);
}

std::string elapsed_in_words(double seconds) {
  if (seconds < 59.95) return fmt::format("{:.1f} s", seconds);
  const double whole = std::round(seconds), minutes = std::floor(whole / 60);
  if (minutes < 60) return fmt::format("{:.0f} min {:02.0f} s", minutes, std::fmod(whole, 60));
  return fmt::format("{:.0f} h {:02.0f} min", std::floor(minutes / 60), std::fmod(minutes, 60));
}

const HealthMeasure* DeviceHealth::find_measure(std::string_view name) const {
  const auto found = std::ranges::find(measures, name, &HealthMeasure::name);
  return found == measures.end() ? nullptr : &*found;
}

}  // namespace trainmark
