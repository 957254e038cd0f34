#include "benchmarks/health/judge.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <tuple>

#include "benchmarks/health/findings.h"
#include "benchmarks/health/links.h"
#include "results/statistics.h"

namespace trainmark {
namespace {

using enum HealthVerdict;

/// Cards are alike if they are whole, of one model, and have the same ratings. Boards of one model
/// from two makers may differ in clock and power by more than the gap that marks a slow card.
bool are_alike(const Evidence& one, const Evidence& other) {
  if (!one.card || !other.card) return false;
  const auto ratings = [](const Evidence& device) {
    const CardRatings& card = *device.card;
    return std::tie(device.heading.identity.name, card.multiprocessors, card.sm_clock_mhz,
                    card.memory_clock_mhz, card.default_power_limit_watts, card.mig_instance,
                    card.virtual_gpu);
  };
  return !one.card->mig_instance && !one.card->virtual_gpu && ratings(one) == ratings(other);
}

const Limit* limit_of(const Limits& limits, const std::string& name) {
  if (const std::optional<Math> math = math_named(name)) return &limits.gflops(*math);
  if (name == measure::kMemoryBandwidth) return &limits.memory_gb_per_second;
  if (name == measure::kHostToDevice || name == measure::kDeviceToHost) {
    return &limits.link_gb_per_second;
  }
  return nullptr;
}

std::optional<double> siblings_rate(const Siblings& siblings, const std::string& name) {
  std::vector<double> rates;
  for (const Evidence* sibling : siblings) {
    for (const HealthMeasure& rate : sibling->seen.measures) {
      if (rate.name == name) rates.push_back(rate.value);
    }
  }
  return rates.empty() ? std::nullopt : std::optional(median(rates));
}

void add_measures(const Evidence& device, const Siblings& siblings, DeviceHealth& health) {
  std::map<std::string, std::vector<std::string>> unknown_because;
  std::vector<std::string> derivations;
  for (HealthMeasure rate : device.seen.measures) {
    if (is_link_measure(rate.name)) continue;
    rate.siblings = siblings_rate(siblings, rate.name);
    if (const Limit* limit = limit_of(device.limits, rate.name)) {
      const std::string name = measure_in_words(rate.name);
      if (!limit->peak) {
        unknown_because[limit->basis].push_back(name);
      } else if (device.card && rate.value > 1.5 * *limit->peak) {
        // A card boosts past its rating, but not this far. Grace Hopper's NVLink beats its PCIe.
        unknown_because["it far exceeds " + limit->basis].push_back(name);
      } else {
        rate.expected = limit->peak;
        if (std::ranges::count(derivations, limit->basis) == 0) derivations.push_back(limit->basis);
      }
    }
    health.measures.push_back(std::move(rate));
  }
  if (!derivations.empty()) {
    health.notes.push_back(fmt::format(
        "The peaks come from {}. The thresholds on them are wide, and not yet calibrated.",
        fmt::join(derivations, "; ")));
  }
  for (const auto& [reason, names] : unknown_because) {
    health.notes.push_back(
        fmt::format("No peak is known for {}: {}.", fmt::join(names, ", "), reason));
  }
}

void add_telemetry(const Evidence& device, DeviceHealth& health) {
  const auto record = [&](const char* name, const std::optional<double>& value) {
    if (value) health.telemetry[name] = std::round(*value * 1e3) / 1e3;
  };
  if (!device.card) {
    const CpuObservations& cpu = device.seen.cpu;
    record("other_load_cores", cpu.other_load_cores);
    record("steal_share", cpu.steal_share);
    record("cgroup_throttled_share", cpu.cgroup_throttled_share);
    record(kCoreShare, cpu.core_share);
    return;
  }
  const auto highest = [&](auto LoadReadings::* reading) {
    std::optional<double> most;
    for (const auto& [load, seen] : device.seen.card.loads) {
      if (seen.*reading) most = std::max<double>(most.value_or(0), *(seen.*reading));
    }
    return most;
  };
  record("sm_clock_mhz", readings_under(device, measure::kFp32).sm_clock_mhz);
  record("memory_clock_mhz", readings_under(device, measure::kMemoryBandwidth).memory_clock_mhz);
  record("temperature_celsius", highest(&LoadReadings::temperature_celsius));
  record("power_watts", highest(&LoadReadings::power_watts));
  record("pcie_generation", highest(&LoadReadings::pcie_generation));
  record("pcie_width", highest(&LoadReadings::pcie_width));
  record("other_gpu_share", device.seen.card.others_share);
}

/// Returns whether one of them explains any shortfall.
bool add_doctor_findings(const Evidence& device, DeviceHealth& health) {
  using Effect = DoctorFinding::Effect;
  bool slows = false;
  for (const DoctorFinding& found : device.doctor) {
    if (found.effect == Effect::kFault || found.effect == Effect::kSlow) {
      slows = slows || found.effect == Effect::kSlow;
      health.findings.push_back(
          {"doctor", found.effect == Effect::kFault ? kFaulty : kSlow, found.cause, found.fix});
    } else {
      health.notes.push_back(found.cause);
    }
  }
  return slows;
}

/// A laptop on its battery is slow on purpose, so what made it slow tells nothing of its health.
void excuse_battery(DeviceHealth& health) {
  const auto is_slow = [](const HealthFinding& finding) { return finding.verdict == kSlow; };
  if (std::erase_if(health.findings, is_slow) == 0) return;
  health.findings.push_back(
      {"on_battery", kUnclear,
       "It is slow, but the machine is on battery, which slows it on purpose.",
       "Plug the machine in, and check again."});
}

void conclude(DeviceHealth& health) {
  std::ranges::stable_sort(health.findings, std::greater(), &HealthFinding::verdict);
  if (health.findings.empty()) return;
  health.verdict = health.findings.front().verdict;
  health.cause = health.findings.front().cause;
  health.fix = health.findings.front().fix;
}

DeviceHealth judge_one(const Evidence& device, const std::vector<Evidence>& all) {
  const auto cards_at_once = static_cast<int>(
      std::ranges::count_if(all, [](const Evidence& each) { return each.card.has_value(); }));
  Siblings siblings;
  for (const Evidence& other : all) {
    if (&other != &device && are_alike(device, other)) siblings.push_back(&other);
  }
  DeviceHealth health = device.heading;
  health.soak = device.seen.soak;
  add_measures(device, siblings, health);
  add_telemetry(device, health);
  if (device.seen.soak_bytes > 0) {
    health.telemetry["soak_bytes"] = static_cast<double>(device.seen.soak_bytes);
  }

  if (device.card) find_card_errors(device, health);
  find_failures(device, health);
  const bool slowed = add_doctor_findings(device, health);
  const Explained explained = device.card ? find_card_conditions(device, siblings, health)
                                          : find_cpu_conditions(device, health);
  find_decay(device, health);
  find_shortfalls(device, siblings, cards_at_once, slowed ? Explained::all() : explained, health);
  judge_links(device, all, health);
  if (device.on_battery) excuse_battery(health);
  conclude(health);
  return health;
}

}  // namespace

LoadReadings readings_under(const Evidence& device, const std::string& load) {
  const auto found = device.seen.card.loads.find(load);
  return found == device.seen.card.loads.end() ? LoadReadings{} : found->second;
}

std::string when_in_soak(const std::optional<double>& soak_seconds) {
  return soak_seconds ? fmt::format(" {} into the soak", elapsed_in_words(*soak_seconds)) : "";
}

std::vector<DeviceHealth> judge(const std::vector<Evidence>& devices) {
  std::vector<DeviceHealth> verdicts;
  for (const Evidence& device : devices) verdicts.push_back(judge_one(device, devices));
  return verdicts;
}

DeviceHealth judge_unusable(DeviceHealth heading, const std::string& cause,
                            const std::string& fix) {
  heading.usable = false;
  heading.findings.push_back({"unusable", kFaulty, cause, fix});
  conclude(heading);
  return heading;
}

std::string as_sentence(std::string text) {
  const size_t word_end = text.find_first_not_of("abcdefghijklmnopqrstuvwxyz");
  if (word_end != 0 && word_end != std::string::npos && text[word_end] == ' ') text[0] -= 'a' - 'A';
  return text.ends_with('.') ? text : text + '.';
}

HealthVerdict worst_verdict(const std::vector<DeviceHealth>& devices) {
  HealthVerdict worst = kHealthy;
  for (const DeviceHealth& device : devices) worst = std::max(worst, device.verdict);
  return worst;
}

}  // namespace trainmark
