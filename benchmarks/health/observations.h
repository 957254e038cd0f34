#pragma once

// What a worker saw while it loaded one device. Nothing here is judged yet.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "results/health/health_result.h"

namespace trainmark {

/// The key of the soak's readings in CardObservations::loads.
inline constexpr const char* kSoakLoad = "soak";

/// A card's readings under one load. What the card withholds is empty.
struct LoadReadings {
  /// The clocks are medians, the temperature is the highest, and the power is the mean.
  std::optional<double> sm_clock_mhz;
  std::optional<double> memory_clock_mhz;
  std::optional<double> temperature_celsius;
  std::optional<double> power_watts;
  /// Each is the share of the readings in which the driver gave that reason for its clocks.
  double thermal_share = 0;
  double hardware_slowdown_share = 0;
  double power_cap_share = 0;
  double chosen_clocks_share = 0;
  /// This is the best link that was seen, since a link takes a moment to leave its idle state.
  std::optional<int> pcie_generation;
  std::optional<int> pcie_width;
};

/// A card's counts of memory errors since its driver was loaded, and of rows over its life.
struct ErrorCounts {
  std::int64_t corrected = 0;
  std::int64_t uncorrected = 0;
  std::int64_t remapped_rows = 0;
  bool repair_pending = false;
  bool remapping_failed = false;

  bool operator==(const ErrorCounts&) const = default;
};

/// Throughout, `soak_seconds` is the time into the soak, and is empty for what came before it.
struct XidEvent {
  int code = 0;
  std::optional<double> soak_seconds;
};

struct CardObservations {
  /// The key is a measure's name, or kSoakLoad for the worst stretch of the soak.
  std::map<std::string, LoadReadings> loads;
  ErrorCounts errors_before;
  ErrorCounts errors_after;
  /// The counts first changed at this time.
  std::optional<double> errors_soak_seconds;
  std::vector<XidEvent> xids;
  /// Other processes had this share of the card's time, if the driver tells.
  std::optional<double> others_share;
  int other_processes = 0;
  /// Says why the links to the other cards were not tried, or else why that trial broke off.
  std::string links_skipped, links_failure;
};

struct CpuObservations {
  int hardware_threads = 1;
  /// Other programs kept this many cores busy, before the loads or during them.
  double other_load_cores = 0;
  /// This is the most that they took over any few seconds of the soak.
  double peak_other_load_cores = 0;
  double steal_share = 0;
  double cgroup_throttled_share = 0;
  /// The threads ran for this share of the time that the arithmetic load took.
  std::optional<double> running_share;
  /// This is as cpu_core_share gives it.
  std::optional<double> core_share;
};

/// The checks of one load or test that failed.
struct WrongResults {
  /// It is a measure's name, or "arithmetic" for a card's soak.
  std::string load;
  std::int64_t failed_checks = 0;
  /// These two describe the first that failed.
  std::string detail;
  std::optional<double> soak_seconds;
};

/// The reason why a load, a test or the whole worker did not come to its end.
struct Breakdown {
  TestStatus status = TestStatus::kCrashed;
  std::string message;
  std::optional<double> soak_seconds;
  /// A signal from outside ended the worker, which is no fault of the device.
  bool was_killed = false;
};

struct Observations {
  /// They have no `expected` or `siblings` yet.
  std::vector<HealthMeasure> measures;
  std::vector<WrongResults> wrong;
  std::vector<Breakdown> breakdowns;
  CardObservations card;
  CpuObservations cpu;
  /// The soak wrote and checked this much of the device's memory.
  std::uint64_t soak_bytes = 0;
  std::vector<SoakSample> soak;
};

}  // namespace trainmark
