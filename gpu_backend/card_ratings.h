#pragma once

// Declares what a card says that it is built for, without NVIDIA's headers. Cards, drivers and
// containers each withhold some figures, and those are left empty.

#include <optional>
#include <string>
#include <vector>

namespace trainmark {

struct CardRatings {
  int compute_capability = 0;  // 86 for 8.6
  /// Counts a MIG instance's own multiprocessors, and not its card's.
  int multiprocessors = 0;
  /// This is the clock behind the published peak, which on a GeForce is the boost clock.
  std::optional<int> sm_clock_mhz;
  /// The memory moves memory_bus_bits twice in each cycle of this clock.
  std::optional<int> memory_clock_mhz;
  std::optional<int> memory_bus_bits;

  /// This is the newest generation that the card itself supports, whatever its slot.
  std::optional<int> card_pcie_generation;
  /// These two give the best link that the card and its slot allow together. NVML has no call for
  /// the card's own width.
  std::optional<int> pcie_generation;
  std::optional<int> pcie_width;

  /// Lists the far end of each NVLink that is up: a card's PCI address, or "" for a switch.
  std::vector<std::string> nvlinks;
  /// One NVLink carries this much in each direction.
  std::optional<double> nvlink_gb_per_second;

  std::optional<double> power_limit_watts;
  std::optional<double> default_power_limit_watts;
  /// The card lowers its clocks from this temperature on.
  std::optional<int> slowdown_celsius;

  /// Is true if the name says so or the card runs on a battery. Before Ampere, many laptop parts
  /// had the name of a desktop card.
  bool laptop = false;
  bool mig_instance = false;
  bool virtual_gpu = false;
  /// An integrated GPU has no memory and no PCIe link of its own.
  bool shares_host_memory = false;
};

/// Asks the driver and NVML about the card with that GpuInfo::index, and makes no context. Throws
/// GpuError if there is no such card.
CardRatings card_ratings(int device);

}  // namespace trainmark
