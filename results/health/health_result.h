#pragma once

// The record of one `trainmark health`. docs/health.md describes its JSON.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "results/result.h"

namespace trainmark {

/// The value of `kind` in the JSON, which a run's result does not have.
inline constexpr std::string_view kHealthKind = "health";
inline constexpr int kHealthSchema = 1;

/// The verdicts are in order of severity, so std::max gives the worse of two.
enum class HealthVerdict : std::uint8_t { kHealthy, kUnclear, kSlow, kFaulty };

/// Returns "healthy", "unclear", "slow" or "faulty".
std::string_view to_string(HealthVerdict verdict);

/// These are the names of the measures. A training test's measure is named after its case, such as
/// "1-train", and is in samples/s.
namespace measure {
inline constexpr const char* kFp32 = "fp32";  // GFLOP/s
inline constexpr const char* kTf32 = "tf32";  // GFLOP/s
inline constexpr const char* kBf16 = "bf16";  // GFLOP/s
inline constexpr const char* kFp16 = "fp16";  // GFLOP/s, where there is no bf16
inline constexpr const char* kMemoryBandwidth = "memory_bandwidth";  // GB/s
inline constexpr const char* kHostToDevice = "host_to_device";       // GB/s
inline constexpr const char* kDeviceToHost = "device_to_host";       // GB/s
/// These two are bus bandwidths in GB/s. A pair's name ends in the other card, as in "link_gpu:1".
inline constexpr std::string_view kLinkTo = "link_";
inline constexpr const char* kAllReduce = "all_reduce";
}  // namespace measure

/// Returns a measure's name for a sentence or a table, such as "memory traffic".
std::string measure_in_words(const std::string& name);
/// Returns a time within a soak, such as "4.5 s", "2 min 05 s" or "3 h 07 min".
std::string elapsed_in_words(double seconds);

/// A measured speed. Every measure is a rate above 0, so more is always better.
struct HealthMeasure {
  std::string name;
  std::string unit;
  double value = 0;
  /// This is the hardware's rated peak, if it can be known.
  std::optional<double> expected;
  /// This is the median of the other like cards in the machine, if there are any.
  std::optional<double> siblings;

  bool operator==(const HealthMeasure&) const = default;
};

/// One thing that is wrong with a device, or that keeps it from being judged.
struct HealthFinding {
  /// Scripts can rely on the code, such as "heat" or "narrow_link". docs/health.md lists them.
  std::string code;
  HealthVerdict verdict = HealthVerdict::kUnclear;
  /// The cause and the fix are whole sentences.
  std::string cause;
  std::string fix;
  /// In a soak, this is how long after the start it was first seen.
  std::optional<double> at_seconds;

  bool operator==(const HealthFinding&) const = default;
};

/// One interval of a soak. A reading that the device does not give is empty.
struct SoakSample {
  /// The interval ended this long after the start of the soak.
  double seconds = 0;
  double gflops = 0;
  std::optional<double> sm_clock_mhz;
  std::optional<double> temperature_celsius;
  std::optional<double> power_watts;
  /// This many checks failed within the interval.
  std::int64_t errors = 0;

  bool operator==(const SoakSample&) const = default;
};

struct DeviceHealth {
  /// The device is named as --device takes it: "cpu", "gpu:0" or "gpu:0:1". It is "gpu" where the
  /// driver failed before any card could be numbered.
  std::string device;
  /// The JSON has its members beside `device`, as `kind`, `name`, `id` and `pci`.
  DeviceIdentity identity;
  /// It has the same keys as a result's `setup`.
  std::map<std::string, std::string> setup;
  /// A device that could not be used at all is faulty, and has no measures.
  bool usable = true;
  /// The verdict, cause and fix are those of the first finding. A healthy device has no finding,
  /// and its cause and fix are empty.
  HealthVerdict verdict = HealthVerdict::kHealthy;
  std::string cause;
  std::string fix;
  /// The worst comes first.
  std::vector<HealthFinding> findings;
  /// These sentences do not affect the verdict. One may say why a limit is unknown.
  std::vector<std::string> notes;
  std::vector<HealthMeasure> measures;
  /// These readings were taken under load. They are named as in a test's telemetry, and a card may
  /// also have "pcie_generation" and "pcie_width".
  std::map<std::string, double> telemetry;
  /// It is empty without --soak, and never has more than about 600 samples.
  std::vector<SoakSample> soak;

  /// Returns null if the device has no measure of that name.
  const HealthMeasure* find_measure(std::string_view name) const;
  bool operator==(const DeviceHealth&) const = default;
};

/// One check of one machine.
struct HealthResult {
  std::string id;
  /// The check began at this date, from current_date().
  std::string date;
  std::string label;
  std::string version;
  std::string machine_id;
  /// This is the worst of the devices' verdicts.
  HealthVerdict verdict = HealthVerdict::kHealthy;
  /// It is false if the check was interrupted.
  bool finished = true;
  /// This is the length of soak that was asked for, or 0.
  double soak_minutes = 0;
  std::vector<DeviceHealth> devices;

  bool operator==(const HealthResult&) const = default;
};

}  // namespace trainmark
