#include "results/fleet/usual.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "results/statistics.h"

namespace trainmark {
namespace {

constexpr const char* kMainKeys[] = {"driver", "power_limit", "pcie"};

using Counts = std::map<std::string, size_t>;

// Returns nothing if more of the devices have no value than have any one.
std::optional<std::string> commonest(const Counts& counts, size_t devices) {
  std::optional<std::string> best;
  size_t most = 0, without = devices;
  for (const auto& [value, count] : counts) {
    without -= count;
    if (count <= most) continue;
    best = value;
    most = count;
  }
  return without > most ? std::nullopt : best;
}

std::optional<double> median_reading(const Records& group,
                                     std::optional<double> FleetRecord::Readings::* reading) {
  std::vector<double> values;
  for (const FleetRecord* record : group) {
    if (const std::optional<double>& value = record->readings.*reading) values.push_back(*value);
  }
  return values.empty() ? std::nullopt : std::optional(median(values));
}

std::optional<std::string> value_or_absent(const Setup& setup, const std::string& key) {
  const auto found = setup.find(key);
  return found == setup.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace

Usual::Usual(const Records& group)
    : readings_{.sm_clock_mhz = median_reading(group, &FleetRecord::Readings::sm_clock_mhz),
                .temperature_celsius =
                    median_reading(group, &FleetRecord::Readings::temperature_celsius)} {
  std::map<const Setup*, size_t> setups;
  Counts links, flags;
  for (const FleetRecord* record : group) {
    ++setups[record->setup];
    if (!record->readings.link.empty()) ++links[record->readings.link];
    for (const std::string& flag : record->flags) ++flags[flag];
  }
  std::map<std::string, Counts> values;
  for (const auto& [setup, count] : setups) {
    for (const auto& [key, value] : *setup) values[key][value] += count;
  }
  for (const auto& [key, counts] : values) {
    if (const auto value = commonest(counts, group.size())) setup_[key] = *value;
  }
  readings_.link = commonest(links, group.size()).value_or("");
  for (const auto& [flag, count] : flags) {
    if (2 * count > group.size()) flags_.push_back(flag);
  }
}

void Usual::add_if_different(const std::string& key, const FleetRecord& record,
                             std::vector<FleetDifference>& found) const {
  FleetDifference difference{key, value_or_absent(*record.setup, key),
                             value_or_absent(setup_, key)};
  if (difference.value != difference.usual) found.push_back(std::move(difference));
}

std::vector<FleetDifference> Usual::main_differences(const FleetRecord& record) const {
  std::vector<FleetDifference> found;
  for (const char* key : kMainKeys) add_if_different(key, record, found);
  const std::string& link = record.readings.link;
  const bool said = !found.empty() && found.back().value == link;
  if (!link.empty() && !readings_.link.empty() && link != readings_.link && !said)
    found.push_back({"link_under_load", link, readings_.link});
  return found;
}

std::vector<FleetDifference> Usual::differences(const FleetRecord& record) const {
  // Healthy cards of one model differ by less than these.
  constexpr double kLowClockShare = 0.95, kHotDegrees = 10;
  std::vector<FleetDifference> found = main_differences(record);
  const auto& clock = record.readings.sm_clock_mhz;
  if (const auto& usual = readings_.sm_clock_mhz;
      clock && usual && *clock < kLowClockShare * *usual)
    found.push_back(
        {"clock", fmt::format("{:.0f} MHz", *clock), fmt::format("{:.0f} MHz", *usual)});
  const auto& heat = record.readings.temperature_celsius;
  if (const auto& usual = readings_.temperature_celsius;
      heat && usual && *heat >= *usual + kHotDegrees) {
    found.push_back(
        {"temperature", fmt::format("{:.0f} °C", *heat), fmt::format("{:.0f} °C", *usual)});
  }
  if (!std::ranges::includes(flags_, record.flags)) {
    found.push_back(
        {"flags", flags_in_words(record.flags), flags_.empty() ? "none" : flags_in_words(flags_)});
  }
  std::set<std::string> keys;
  for (const auto& [key, value] : *record.setup) keys.insert(key);
  for (const auto& [key, value] : setup_) keys.insert(key);
  for (const char* key : kMainKeys) keys.erase(key);
  for (const std::string& key : keys) add_if_different(key, record, found);
  return found;
}

}  // namespace trainmark
