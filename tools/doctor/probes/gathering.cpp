#include "tools/doctor/probes/gathering.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <sstream>

#include "benchmarks/devices/device.h"
#include "benchmarks/ranks/mpi.h"
#include "gpu_backend/loads/gpu_loads.h"
#include "gpu_backend/nvidia/errors.h"
#include "gpu_backend/nvidia/library_search.h"
#include "gpu_backend/nvidia/nvml.h"
#include "platform/environment.h"
#include "platform/utf8.h"
#include "text/usage_error.h"
#include "tools/doctor/probes/schedulers.h"

// The few calls to the driver and cuBLAS are typed here, so that a build without their headers can
// make them. Enumerations and devices are ints, and every call returns a status.

namespace trainmark::doctor {
namespace {

using platform::DynamicLibrary;

enum Attribute : uint8_t {
  kKernelTimeLimit = 17,
  kComputeMode = 20,
  kPciBus = 33,
  kPciDevice = 34,
  kPciDomain = 50,
  kCapabilityMajor = 75,
  kCapabilityMinor = 76,
};

template <class... Arguments>
int call(const DynamicLibrary& library, const char* name, Arguments... arguments) {
  return library.function<int (*)(Arguments...)>(name)(arguments...);
}

template <class... Arguments>
void ask_driver(const DynamicLibrary& driver, const char* name, Arguments... arguments) {
  const int status = call(driver, name, arguments...);
  if (status == 0) return;
  const DriverError error = driver_error(status);
  throw GpuError(GpuError::Source::kDriver,
                 fmt::format("{} gave error {}: {}", name, status, error.meaning), error.cure,
                 status);
}

CardFacts describe_card(const DynamicLibrary& driver, int ordinal) {
  int device = 0;
  ask_driver(driver, "cuDeviceGet", &device, ordinal);
  const auto attribute = [&](int which) {
    int value = 0;
    ask_driver(driver, "cuDeviceGetAttribute", &value, which, device);
    return value;
  };
  std::array<char, 256> name{};
  ask_driver(driver, "cuDeviceGetName", name.data(), static_cast<int>(name.size()) - 1, device);
  CardFacts card{.name = name.data(),
                 .pci = fmt::format("{:04x}:{:02x}:{:02x}.0", attribute(kPciDomain),
                                    attribute(kPciBus), attribute(kPciDevice)),
                 .capability = 10 * attribute(kCapabilityMajor) + attribute(kCapabilityMinor),
                 .compute_mode = static_cast<ComputeMode>(attribute(kComputeMode)),
                 .watchdog = attribute(kKernelTimeLimit) != 0};
  ask_driver(driver, "cuDeviceTotalMem_v2", &card.memory_bytes, device);
  // Drivers before CUDA 11.4 lack the call, and must still reach the check that reports them as too
  // old.
  if (driver.find("cuDeviceGetUuid_v2") != nullptr) {
    std::array<unsigned char, 16> uuid{};
    ask_driver(driver, "cuDeviceGetUuid_v2", uuid.data(), device);
    card.uuid = device_uuid(uuid, card.name);
  }
  return card;
}

std::optional<DynamicLibrary> open_if_there(NvidiaLibrary library, std::string& why_not) {
  try {
    return open_nvidia_library(library);
  } catch (const GpuError& error) {
    why_not = error.cause;
    return std::nullopt;
  }
}

void ask_cuda(DriverFacts& facts, const Announce& announce) {
  announce("loading the driver's library");
  const auto driver = open_if_there(NvidiaLibrary::kDriver, facts.load_error);
  if (!driver) return;
  facts.path = platform::to_utf8(driver->path());
  const std::string file = platform::to_utf8(driver->path().filename());
  constexpr std::string_view kStem = "libcuda.so.";
  // Shorter endings, such as "1" and "1.1", are not releases.
  if (file.starts_with(kStem) && file.size() > kStem.size() + 3)
    facts.release = facts.file_release = file.substr(kStem.size());
  facts.cuda = driver_cuda_version();

  announce("starting the driver");
  facts.init_status = call(*driver, "cuInit", 0U);
  if (facts.init_status != 0) return;

  announce("listing the devices");
  int count = 0;
  ask_driver(*driver, "cuDeviceGetCount", &count);
  for (int ordinal = 0; ordinal < count; ++ordinal)
    facts.cards.push_back(describe_card(*driver, ordinal));
  std::ranges::stable_sort(facts.cards, {}, &CardFacts::pci);
  for (int number = 0; number < count; ++number) facts.cards[number].number = number;
}

void ask_nvml(DriverFacts& facts, const Announce& announce) {
  announce(kNvmlStep);
  std::string why_not;
  const auto nvml = open_if_there(NvidiaLibrary::kNvml, why_not);
  if (!nvml) return;
  facts.nvml_status = call(*nvml, "nvmlInit_v2");
  facts.release = nvidia_driver_version().value_or(facts.release);
  facts.nvml_cards = static_cast<int>(NvmlCard::all().size());
  for (CardFacts& card : facts.cards) {
    const std::optional<NvmlCard> known = NvmlCard::open(card.uuid);
    if (!known) continue;
    card.number = known->index().value_or(card.number);
    card.mig_device = known->mig_device().value_or(kWholeCard);
    card.other_processes = known->read().compute_processes.value_or(0);
  }
}

std::string first_file(const LibrarySearch& search, const std::vector<const char*>& stems,
                       const std::vector<const char*>& versions) {
  for (const char* version : versions) {
    for (const char* stem : stems) {
      if (const LibraryFile file = search.first(stem, version); file.found())
        return platform::to_utf8(file.path);
    }
  }
  return {};
}

int toolkit_number() {
  int major = 0, minor = 0;
  char dot = 0;
  std::istringstream(gpu_toolkit_version()) >> major >> dot >> minor;
  return 1000 * major + 10 * minor;
}

std::string variable(const char* name) { return platform::environment_variable(name).value_or(""); }

Scheduler job_scheduler(const platform::HostEvidence& host) {
  for (const Scheduler& scheduler : kSchedulers) {
    if (!variable(scheduler.variable).empty()) return scheduler;
  }
  if (host.kubernetes) return {"Kubernetes", "", "nvidia.com/gpu: 1"};
  return {"", "", ""};
}

}  // namespace

MachineFacts machine_facts() {
  const platform::HostEvidence host = platform::host_evidence();
  const Scheduler scheduler = job_scheduler(host);
  return {.system = platform::nvidia_system(),
          .host = host,
          .limits = platform::process_limits(),
          .pci_cards = platform::nvidia_cards(),
          .scheduler = scheduler.name,
          .gpu_request = scheduler.gpu_request,
          .driver_capabilities = variable("NVIDIA_DRIVER_CAPABILITIES"),
          .mps_folder = variable("CUDA_MPS_PIPE_DIRECTORY"),
          .mps_memory_limit = variable("CUDA_MPS_PINNED_DEVICE_MEM_LIMIT"),
          .mps_thread_share = variable("CUDA_MPS_ACTIVE_THREAD_PERCENTAGE"),
          .visible_devices = platform::environment_variable("CUDA_VISIBLE_DEVICES"),
          .tf32_override = platform::environment_variable("NVIDIA_TF32_OVERRIDE"),
          .cpu = platform::processor(),
          .power_policy = platform::cpu_power_policy(),
          .on_battery = platform::on_battery().value_or(false),
          .own_library_folder = platform::to_utf8(own_library_folder()),
          .python = variable("TRAINMARK_PYTHON"),
          .has_cpu_backend = has_cpu_backend(),
          .toolkit = toolkit_number(),
          .architectures = gpu_architectures()};
}

void gather_driver(DriverFacts& facts, const Announce& announce) {
  ask_cuda(facts, announce);
  ask_nvml(facts, announce);
}

void gather_health(HealthFacts& facts, const Announce& announce) {
  announce("looking at the device files and the bus");
  facts.devices = platform::device_evidence();
  announce(kNvmlStep);
  facts.cards = card_health();
}

void gather_libraries(LibraryFacts& facts, const Announce& announce) {
  announce("looking for the libraries");
  const LibrarySearch search;
  facts.old_cuda = first_file(search, {"cudart", "cublas"},
                              {"11.0", "11", "10.2", "10.1", "10.0", "10", "9.2", "9.1", "9.0"});
  facts.old_cudnn = first_file(search, {"cudnn"}, {"8", "7"});

  announce("loading cuDNN and cuBLAS");
  facts.installed = nvidia_installation();
  if (!facts.installed.cublas.loaded()) return;

  announce(kCublasStep);
  const DynamicLibrary cublas = open_nvidia_library(NvidiaLibrary::kCublas);
  std::array<int, 3> version{};
  for (int part = 0; part < 3; ++part) call(cublas, "cublasGetProperty", part, &version[part]);
  facts.cublas_version = fmt::format("{}.{}.{}", version[0], version[1], version[2]);
}

void gather_collectives(bool with_nccl, CollectiveFacts& facts, const Announce& announce) {
  announce("loading MPI");
  try {
    const std::unique_ptr<Mpi> mpi = open_mpi_library();
    facts.mpi_path = mpi->path();
    facts.mpi_version = mpi->version();
  } catch (const UsageError&) {
    facts.mpi_path.clear();
  }
  if (!with_nccl) return;
  announce("loading NCCL");
  facts.nccl = nccl_library();
  try {
    facts.nccl_version = nccl_version();
  } catch (const GpuError& error) {
    facts.nccl_problem = error.cause;
    facts.nccl_cure = error.cure;
  }
}

void load_card(const GpuInfo& card, LoadFacts& facts, const Announce& announce) {
  constexpr double kLoadSeconds = 0.5;
  announce(kNvmlStep);
  facts.ratings = card_ratings(card.index);
  const std::optional<NvmlCard> sensors = NvmlCard::open(card.uuid);
  if (!sensors) return;
  facts.idle = sensors->read();

  announce("loading the card with matrix products");
  const LoadResult load = make_gpu_loads(card.index)->measure(GpuLoad::kGemmFp32, kLoadSeconds);
  for (const LoadSample& sample : load.samples) facts.busy.push_back(sample.reading);
  facts.wrong_result = load.wrong_result;
}

}  // namespace trainmark::doctor
