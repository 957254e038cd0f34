#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace trainmark {

/// A result of many ranks has the later schema, since a trainmark that knows only the first would
/// take it for one device's. All other results keep the first.
inline constexpr int kResultSchema = 1, kManyRankSchema = 2;
inline constexpr std::string_view kOwnRuntime = "trainmark";
inline constexpr std::string_view kImportedRuntime = "ai-benchmark";
/// The id of a machine that its user has named begins with this.
inline constexpr std::string_view kNamedMachine = "named-";

enum class TestStatus : std::uint8_t {
  kOk,
  kWrong,
  kOutOfMemory,
  kCrashed,
  kTimedOut,
  kInterrupted
};

/// Returns the status as the JSON spells it, such as "out_of_memory".
std::string_view to_string(TestStatus status);
std::optional<TestStatus> parse_status(std::string_view name);
/// Returns the status as a sentence spells it, such as "out of memory".
std::string status_in_words(TestStatus status);

/// A flag names something that may have slowed a test. A result may hold other flags too, which are
/// shown as they are.
namespace flag {
inline constexpr const char* kThermalThrottling = "thermal_throttling";
inline constexpr const char* kPowerThrottling = "power_throttling";
inline constexpr const char* kHardwareSlowdown = "hardware_slowdown";
inline constexpr const char* kLowClock = "low_clock";
inline constexpr const char* kOtherGpuProcess = "other_gpu_process";
inline constexpr const char* kOtherLoad = "other_load";
inline constexpr const char* kStealTime = "steal_time";
inline constexpr const char* kSharedCores = "shared_cores";
inline constexpr const char* kCgroupThrottling = "cgroup_throttling";
inline constexpr const char* kOnBattery = "on_battery";
inline constexpr const char* kUnsteady = "unsteady";
inline constexpr const char* kPaused = "paused";
inline constexpr const char* kGenericEngine = "generic_engine";
inline constexpr const char* kStarvedEngine = "starved_engine";
inline constexpr const char* kBarredEngine = "barred_engine";
inline constexpr const char* kStraggler = "straggler";
}  // namespace flag

/// This key of a test's telemetry holds the share of a core that a thread had, from 0 to 1.
inline constexpr const char* kCoreShare = "core_share";
/// This key holds the test's rate of arithmetic, divided by the device's peak in its math mode.
inline constexpr const char* kPeakShare = "peak_share";

/// A result has this as its `peak_basis` if its peak was measured, and is no rating.
inline constexpr const char* kMeasuredPeak = "measured";

/// These two keys hold the median rates of the control, which core/control.h describes.
inline constexpr const char* kControlGflops = "control_gflops";
inline constexpr const char* kControlBandwidth = "control_gb_per_second";

/// Returns the flags as words, such as "thermal throttling, other load".
std::string flags_in_words(const std::vector<std::string>& flags);

/// Sums the ops of a step that have one kind, shapes and implementation. A row without shapes sums
/// those of its kind that are too quick to be listed.
struct OpTime {
  std::string kind;
  std::string shapes;
  std::string implementation;
  int count = 0;
  double ms = 0;

  bool operator==(const OpTime&) const = default;
};

struct TestResult {
  std::string case_id;
  TestStatus status = TestStatus::kOk;
  /// The message says why the status is not ok.
  std::string message;
  /// This is the median step, or the median of `rounds_ms` if there were several rounds. It is 0 if
  /// nothing was timed.
  double ms = 0;
  /// These are the timed steps of all rounds, in order.
  std::vector<double> samples_ms;
  /// These are the rounds' median steps. A run of a single round has none.
  std::vector<double> rounds_ms;
  /// An imported test has its steps' standard deviation in place of samples.
  std::optional<double> deviation_ms;
  /// A batch of 0 and an empty size mean the case's own.
  int batch = 0;
  std::string size;
  /// This counts the floating-point operations of one step.
  double flops = 0;
  /// A test is verified if its first two steps matched the expected values.
  bool verified = false;
  std::uint64_t peak_bytes = 0;
  std::vector<std::string> flags;
  /// These readings were taken while timing. Their names carry their units, as in "sm_clock_mhz".
  std::map<std::string, double> telemetry;
  /// The ops were timed one by one, outside the timed steps. The slowest comes first.
  std::vector<OpTime> ops;

  // Only a test of --together has the rest. Its batch and operations above are each rank's.

  /// This is the step of the first rank's device when it trains alone.
  double alone_ms = 0;
  /// This is `alone_ms` divided by `ms`.
  double scaling_efficiency = 0;
  /// These are the ranks' steps when all work at once, but without the all-reduce.
  std::vector<double> rank_ms;
  std::optional<std::int64_t> slowest_rank;
  /// This is what `ms` has beyond the slowest of `rank_ms`.
  std::optional<double> exposed_all_reduce_ms;
  /// This is the bus bandwidth of the step's all-reduces by themselves, as nccl-tests defines it.
  double bus_gb_per_second = 0;

  bool ok() const { return status == TestStatus::kOk; }
  bool operator==(const TestResult&) const = default;
};

/// Works out a test's scaling efficiency, slowest rank and exposed all-reduce from its times.
void derive_scaling(TestResult& test);

/// These return the test's batch and size, or its case's where it has none of its own.
int batch_of(const TestResult& test);
std::string size_of(const TestResult& test);
/// Returns a name such as "5-train ResNet-V2-50", or the id alone if there is no such case.
std::string case_name(std::string_view case_id);

struct DeviceIdentity {
  /// The kind is "cpu" or "gpu", or "unknown" for a log that does not say.
  std::string kind;
  std::string name;
  /// The id is a salted hash, so it does not reveal a serial number.
  std::string id;
  /// A CPU has no PCI slot.
  std::string pci;

  bool operator==(const DeviceIdentity&) const = default;
};

/// Returns "CPU", "GPU" or "device".
std::string kind_in_words(const DeviceIdentity& device);

struct Scores {
  std::optional<std::int64_t> training;
  std::optional<std::int64_t> inference;
  std::optional<std::int64_t> ai;
  std::optional<std::int64_t> modern;
  std::optional<std::int64_t> micro;

  bool operator==(const Scores&) const = default;
};

/// A Result is one device's part of a run. results/result_fields.h says how each member is stored.
struct Result {
  std::string id;
  std::string run_id;
  /// The date is when the run began, and all its devices share it. It has milliseconds, so that
  /// runs in quick succession keep their order.
  std::string date;
  std::string label;
  std::string runtime{kOwnRuntime};
  std::string version;
  std::string machine_id;
  DeviceIdentity device;
  /// This names the device as --device did on that day: "cpu", "gpu:1" or "gpu:1:0".
  std::string selector;
  /// This many ranks trained one model together. It is 0 for a device that ran by itself.
  int ranks = 0;
  /// With --identify, these say where each rank ran, as in "gpu:2 on node7".
  std::vector<std::string> rank_places;
  /// This is the card's memory, or as much of the machine's as the process was allowed.
  std::uint64_t memory_bytes = 0;
  /// This is the peak in the result's math mode, or 0 if that is unknown.
  double peak_gflops = 0;
  /// This is the peak's derivation, or a clause that says why there is none. It is empty in a
  /// result that was imported or is older than this field.
  std::string peak_basis;
  /// The set-up holds all that could explain a change, and nothing that varies by itself, such as
  /// clocks. Tables show "math" and "driver". An environment variable's key is its name.
  std::map<std::string, std::string> setup;
  /// Each of these makes the score unfit to publish, as "--quick" does.
  std::vector<std::string> nonstandard;
  /// This is true for a run with --precise, which leaves the score standard.
  bool precise = false;
  /// This is false while tests remain, so it stays false in a run that was interrupted or killed.
  bool finished = true;
  /// The error says why the device could not be used. All its tests are then listed as crashed.
  std::string error;
  Scores scores;
  std::vector<TestResult> tests;

  /// Returns null if the result has no test of that case.
  const TestResult* find_test(std::string_view case_id) const;
  /// Returns an empty string if the set-up has no such key.
  std::string setup_value(const std::string& key) const;
  bool operator==(const Result&) const = default;
};

/// Returns the device's name, followed by a GPU's PCI slot.
std::string device_name(const DeviceIdentity& device);
std::string device_name(const Result& result);

/// Returns twelve random hexadecimal digits, for `id` and `run_id`.
std::string new_id();

}  // namespace trainmark
