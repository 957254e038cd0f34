#include "gpu_backend/nvidia/nvml.h"

#include <algorithm>
#include <map>
#include <utility>

#include "gpu_backend/card_ratings.h"
#include "gpu_backend/gpu_backend.h"
#include "gpu_backend/nvidia/card_names.h"
#include "gpu_backend/nvidia/libraries.h"
#include "gpu_backend/nvidia/nvml/nvml_calls.h"

namespace trainmark {

namespace {

using namespace nvml;

constexpr int kSmClock = 1;
constexpr int kMemoryClock = 2;
constexpr int kDieSensor = 0;

constexpr uint64_t kClockSetting = 0x2;
constexpr uint64_t kSoftwarePowerCap = 0x4;
constexpr uint64_t kHardwareSlowdown = 0x8;
constexpr uint64_t kSoftwareThermal = 0x20;
constexpr uint64_t kHardwareThermal = 0x40;
constexpr uint64_t kPowerBrake = 0x80;

template <class Count>
std::optional<double> from_milli(std::optional<Count> thousandths) {
  if (!thousandths) return std::nullopt;
  return static_cast<double>(*thousandths) / 1000;
}

std::shared_ptr<const NvmlLibrary> start() {
  try {
    auto library = std::make_shared<const NvmlLibrary>(open_nvidia_library(NvidiaLibrary::kNvml));
    return call(*library, "nvmlInit_v2") == kSuccess ? library : nullptr;
  } catch (const GpuError&) {
    return nullptr;
  }
}

/// Starts NVML once and never shuts it down, since starting can take seconds.
const std::shared_ptr<const NvmlLibrary>& shared_library() {
  static const std::shared_ptr<const NvmlLibrary> library = start();
  return library;
}

std::optional<Throttling> throttling(const NvmlLibrary& library, void* device) {
  auto reasons = query<uint64_t>(library, "nvmlDeviceGetCurrentClocksEventReasons", device);
  // Drivers before 535 have the call only under this name.
  if (!reasons) {
    reasons = query<uint64_t>(library, "nvmlDeviceGetCurrentClocksThrottleReasons", device);
  }
  if (!reasons) return std::nullopt;
  const bool hardware_thermal = (*reasons & kHardwareThermal) != 0;
  // A hardware thermal slowdown sets the general hardware bit too.
  return Throttling{.thermal = hardware_thermal || (*reasons & kSoftwareThermal) != 0,
                    .hardware = (*reasons & kPowerBrake) != 0 ||
                                ((*reasons & kHardwareSlowdown) != 0 && !hardware_thermal),
                    .power_cap = (*reasons & kSoftwarePowerCap) != 0,
                    .clock_setting = (*reasons & kClockSetting) != 0};
}

/// A virtual machine that hides the link may answer 0 for its generation or its width.
std::optional<int> link_figure(const NvmlLibrary& library, const char* name, void* device) {
  const unsigned figure = query<unsigned>(library, name, device).value_or(0);
  return figure > 0 ? std::optional<int>(figure) : std::nullopt;
}

/// The driver slows a card from one threshold on and the hardware from another, and a card may lack
/// either.
std::optional<int> slowdown_celsius(const NvmlLibrary& library, void* device) {
  constexpr int kHardwareThreshold = 1, kSoftwareThreshold = 3;
  // From Ada on, NVIDIA also states thresholds as margins of a few degrees, which are of no use
  // here.
  constexpr int kLeastCelsius = 50;
  std::optional<int> lowest;
  for (const int threshold : {kHardwareThreshold, kSoftwareThreshold}) {
    const int celsius =
        query<int>(library, "nvmlDeviceGetTemperatureThreshold", device, threshold).value_or(0);
    if (celsius >= kLeastCelsius) lowest = std::min(celsius, lowest.value_or(celsius));
  }
  return lowest;
}

/// Mirrors nvmlProcessUtilizationSample_t.
struct ProcessSample {
  unsigned process;
  uint64_t microseconds;
  unsigned sm_percent, memory_percent, encoder_percent, decoder_percent;
};

bool is_under_wddm(const NvmlLibrary& library, void* device) {
  constexpr int kWddm = 0;
  int current = -1, pending = -1;
  return call(library, "nvmlDeviceGetDriverModel", device, &current, &pending) == kSuccess &&
         current == kWddm;
}

std::optional<int> compute_processes(const NvmlLibrary& library, void* device) {
  // Given no room for the list, it reports how long the list would be.
  unsigned count = 0;
  const int status = call(library, "nvmlDeviceGetComputeRunningProcesses_v3", device, &count,
                          static_cast<void*>(nullptr));
  if (status != kSuccess && status != kInsufficientSize) return std::nullopt;
  return count;
}

}  // namespace

NvmlCard::NvmlCard(std::shared_ptr<const NvmlLibrary> library, void* device, void* instance)
    : library_(std::move(library)), device_(device), instance_(instance) {}

std::optional<NvmlCard> NvmlCard::open(const std::string& uuid_or_pci) {
  const auto& library = shared_library();
  if (!library) return std::nullopt;
  const char* find = uuid_or_pci.find(':') == std::string::npos
                         ? "nvmlDeviceGetHandleByUUID"
                         : "nvmlDeviceGetHandleByPciBusId_v2";
  const auto device = query<void*>(*library, find, uuid_or_pci.c_str());
  if (!device) return std::nullopt;
  if (!is_mig_uuid(uuid_or_pci)) return NvmlCard(library, *device);
  const auto card = query<void*>(*library, "nvmlDeviceGetDeviceHandleFromMigDeviceHandle", *device);
  if (!card) return std::nullopt;
  return NvmlCard(library, *card, *device);
}

std::vector<NvmlCard> NvmlCard::all() {
  const auto& library = shared_library();
  if (!library) return {};
  std::vector<NvmlCard> cards;
  const unsigned count = query<unsigned>(*library, "nvmlDeviceGetCount_v2").value_or(0);
  for (unsigned index = 0; index < count; ++index) {
    if (const auto device = query<void*>(*library, "nvmlDeviceGetHandleByIndex_v2", index)) {
      cards.push_back(NvmlCard(library, *device));
    }
  }
  return cards;
}

std::optional<int> NvmlCard::index() const {
  return query<unsigned>(*library_, "nvmlDeviceGetIndex", device_);
}

std::optional<int> NvmlCard::mig_device() const {
  if (instance_ == nullptr) return std::nullopt;
  return query<unsigned>(*library_, "nvmlDeviceGetIndex", instance_);
}

std::optional<std::string> NvmlCard::name() const {
  return text(*library_, "nvmlDeviceGetName", own_handle());
}

std::optional<std::string> NvmlCard::uuid() const {
  return text(*library_, "nvmlDeviceGetUUID", own_handle());
}

GpuSetup NvmlCard::setup() const {
  return {.driver = nvidia_driver_version(),
          .power_limit_watts =
              from_milli(query<unsigned>(*library_, "nvmlDeviceGetEnforcedPowerLimit", device_)),
          .pcie_generation = link_figure(*library_, "nvmlDeviceGetMaxPcieLinkGeneration", device_),
          .pcie_width = link_figure(*library_, "nvmlDeviceGetMaxPcieLinkWidth", device_)};
}

void NvmlCard::add_ratings(CardRatings& ratings) const {
  constexpr unsigned kBattery = 1;
  const GpuSetup now = setup();
  ratings.card_pcie_generation =
      link_figure(*library_, "nvmlDeviceGetGpuMaxPcieLinkGeneration", device_);
  ratings.pcie_generation = now.pcie_generation;
  ratings.pcie_width = now.pcie_width;
  add_nvlinks(*library_, device_, ratings);
  ratings.power_limit_watts = now.power_limit_watts;
  ratings.default_power_limit_watts =
      from_milli(query<unsigned>(*library_, "nvmlDeviceGetPowerManagementDefaultLimit", device_));
  ratings.slowdown_celsius = slowdown_celsius(*library_, device_);
  ratings.virtual_gpu = is_virtual_gpu(*library_, device_);
  if (query<unsigned>(*library_, "nvmlDeviceGetPowerSource", device_) == kBattery)
    ratings.laptop = true;
}

GpuReading NvmlCard::read() const {
  const auto ask = [&](const char* name, auto... which) {
    return query<unsigned>(*library_, name, device_, which...);
  };
  GpuReading reading{
      .sm_clock_mhz = ask("nvmlDeviceGetClockInfo", kSmClock),
      .memory_clock_mhz = ask("nvmlDeviceGetClockInfo", kMemoryClock),
      .temperature_celsius = ask("nvmlDeviceGetTemperature", kDieSensor),
      .power_watts = from_milli(ask("nvmlDeviceGetPowerUsage")),
      .throttling = throttling(*library_, device_),
      .compute_processes = compute_processes(*library_, own_handle()),
      .energy_joules =
          from_milli(query<uint64_t>(*library_, "nvmlDeviceGetTotalEnergyConsumption", device_)),
      .pcie_generation = link_figure(*library_, "nvmlDeviceGetCurrPcieLinkGeneration", device_),
      .pcie_width = link_figure(*library_, "nvmlDeviceGetCurrPcieLinkWidth", device_)};
  if (is_under_wddm(*library_, device_)) reading.compute_processes.reset();
  // What the card draws is spent by all its instances, so none of it can be put down to one.
  if (instance_ != nullptr) reading.power_watts = reading.energy_joules = std::nullopt;
  return reading;
}

std::optional<double> NvmlCard::others_share(std::chrono::system_clock::time_point since) const {
  // A MIG instance has multiprocessors of its own, so what the rest of the card does is no matter.
  if (instance_ != nullptr) return std::nullopt;
  const auto ask = [&](ProcessSample* samples, unsigned& count) {
    const uint64_t microseconds = since.time_since_epoch() / std::chrono::microseconds(1);
    return call(*library_, "nvmlDeviceGetProcessUtilization", device_, samples, &count,
                microseconds);
  };
  unsigned count = 0;
  if (const int status = ask(nullptr, count); status != kSuccess && status != kInsufficientSize) {
    return std::nullopt;
  }
  std::vector<ProcessSample> samples(count);
  if (ask(samples.data(), count) != kSuccess || count == 0) return std::nullopt;
  samples.resize(std::min<size_t>(count, samples.size()));

  // A process may have several samples, and has none for a period in which it was idle.
  struct Use {
    double percent = 0, periods = 0;
  };
  std::map<unsigned, Use> by_process;
  for (const ProcessSample& sample : samples) {
    by_process[sample.process].percent += sample.sm_percent;
    ++by_process[sample.process].periods;
  }
  double total = 0;
  Use busiest;
  for (const auto& [process, use] : by_process) {
    total += use.percent;
    if (use.percent > busiest.percent) busiest = use;
  }
  if (total == 0) return std::nullopt;
  return (total - busiest.percent) / busiest.periods / 100;
}

std::optional<std::string> nvidia_driver_version() {
  const auto& library = shared_library();
  if (!library) return std::nullopt;
  return text(*library, "nvmlSystemGetDriverVersion");
}

}  // namespace trainmark
