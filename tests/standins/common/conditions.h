#pragma once

// Works out a card's state from its model and its switches. NVML's readings and the virtual clock's
// rates both come from here, so that they agree.

#include <cstdint>

#include "tests/standins/common/switches.h"

namespace standin {

struct Link {
  int generation = 0, width = 0;
};

struct Conditions {
  double sm_mhz = 0, memory_mhz = 0;
  double celsius = 0, watts = 0, power_limit_watts = 0;
  /// These are NVML's bits of reasons for the clocks.
  uint64_t reasons = 0;
  /// This is the best link that the card and its slot allow.
  Link slot;
  Link link;
  int other_processes = 0;
  /// The other processes take this share of the card's time.
  double others_percent = 0;
};

Conditions conditions_under_load(const Card& card, const Switches& switches);
/// Returns what NVML shows. While this process has no context on the card, its link slows down,
/// and so do a real model's clocks.
Conditions conditions_now(const Card& card);

/// Gives FLOP or bytes for each second of the virtual clock, before noise.
struct Rates {
  double fp32 = 0, tf32 = 0, half = 0, memory = 0, link = 0;
  double launches = 0;
};

/// Each of the links that the switch `nvlinks` gives a card leads to an NVSwitch.
inline constexpr double kNvlinkBytesPerSecond = 25e9;

Rates rates_of(const Card& card, const Switches& switches);

}  // namespace standin
