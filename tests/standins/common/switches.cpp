#include "tests/standins/common/switches.h"

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <ranges>
#include <utility>

namespace standin {
namespace {

constexpr auto kNames = std::to_array<std::string_view>({"speed",
                                                         "memory_speed",
                                                         "link_speed",
                                                         "nvlinks",
                                                         "peer_speed",
                                                         "clock",
                                                         "memory_clock",
                                                         "celsius",
                                                         "throttle",
                                                         "watts",
                                                         "power_limit",
                                                         "decay",
                                                         "others",
                                                         "link_gen",
                                                         "link_width",
                                                         "slot_gen",
                                                         "slot_width",
                                                         "ecc",
                                                         "corrected_ecc",
                                                         "remapped_rows",
                                                         "repair_pending",
                                                         "remapping_failed",
                                                         "xid",
                                                         "wrong_gemm",
                                                         "wrong_memory",
                                                         "wrong_transfer",
                                                         "glitch",
                                                         "fault",
                                                         "hang",
                                                         "abort",
                                                         "step_ms",
                                                         "battery",
                                                         "vgpu",
                                                         "unlicensed",
                                                         "8",
                                                         "11",
                                                         "15",
                                                         "16",
                                                         "999"});

/// Each of these settings turns a switch on every card.
constexpr auto kSettingsForAll =
    std::to_array<std::pair<const char*, const char*>>({{"CLOCK_MHZ", "clock"},
                                                        {"CELSIUS", "celsius"},
                                                        {"THROTTLE", "throttle"},
                                                        {"POWER_WATTS", "watts"},
                                                        {"POWER_LIMIT_WATTS", "power_limit"},
                                                        {"STEP_MS", "step_ms"}});

Switch parse_switch(const std::string& field, double from_seconds) {
  std::vector<std::string> sides = split(field, '=');
  sides.resize(2);
  if (std::ranges::count(kNames, sides[0]) == 0) {
    std::fprintf(stderr, "stand-in: HEALTH has no switch '%s'\n", sides[0].c_str());
    std::abort();
  }
  return {.name = sides[0], .value = sides[1], .from_seconds = from_seconds};
}

}  // namespace

Activity& activity(const Card& card) {
  static std::array<Activity, 64> cards{};
  return cards.at(card.index);
}

std::vector<Switch> staged_switches(const Card& card) {
  std::vector<Switch> switches;
  for (const auto& [variable, name] : kSettingsForAll) {
    if (std::string value = setting(variable); !value.empty()) {
      switches.push_back({.name = name, .value = std::move(value)});
    }
  }
  for (const std::string& entry : split(setting("HEALTH"), ',')) {
    std::vector<std::string> timed = split(entry, '@');
    timed.resize(2, "0");
    const std::vector<std::string> fields = split(timed[0], ':');
    if (fields.at(0) != "*" && std::stoi(fields[0]) != card.index) continue;
    for (const std::string& field : fields | std::views::drop(1)) {
      switches.push_back(parse_switch(field, std::stod(timed[1])));
    }
  }
  return switches;
}

Switches::Switches(const Card& card) : Switches(staged_switches(card), activity(card).seconds) {}

Switches::Switches(const std::vector<Switch>& staged, double seconds) : seconds_(seconds) {
  for (const Switch& each : staged) {
    if (each.from_seconds <= seconds) in_force_.push_back(each);
  }
}

const Switch* Switches::find(std::string_view name) const {
  for (const Switch& each : in_force_ | std::views::reverse) {
    if (each.name == name) return &each;
  }
  return nullptr;
}

double Switches::value_or(std::string_view name, double otherwise) const {
  const Switch* found = find(name);
  return found != nullptr && !found->value.empty() ? std::stod(found->value) : otherwise;
}

double Switches::age_seconds(std::string_view name) const {
  const Switch* found = find(name);
  return found != nullptr ? seconds_ - found->from_seconds : 0;
}

}  // namespace standin
