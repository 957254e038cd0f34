#include "benchmarks/devices/setup.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <boost/hash2/sha2.hpp>
#include <span>

#include "benchmarks/devices/binding.h"
#include "benchmarks/devices/cpu_limits.h"
#include "benchmarks/health/limits.h"
#include "platform/environment.h"
#include "platform/machine.h"
#include "platform/memory.h"
#include "platform/processor.h"
#include "results/identity.h"

namespace trainmark {
namespace {

using Setup = std::map<std::string, std::string>;
using Names = std::span<const std::string_view>;

constexpr size_t kMostMemoryBytes = size_t{1} << 53U;

// The variables that affect speed begin with these prefixes. CUDA_VISIBLE_DEVICES is left out,
// since it may hold a card's serial number.
constexpr std::string_view kCpuVariables[] = {"ONEDNN_", "DNNL_",   "OMP_",           "GOMP_",
                                              "KMP_",    "MALLOC_", "GLIBC_TUNABLES", "HWLOC_"};
constexpr std::string_view kGpuVariables[] = {
    "NVIDIA_TF32_OVERRIDE", "CUDA_LAUNCH_BLOCKING",    "CUDA_DEVICE_MAX_CONNECTIONS",
    "CUDA_MODULE_LOADING",  "CUDA_FORCE_PTX_JIT",      "CUDA_AUTO_BOOST",
    "CUDA_MPS_ACTIVE_",     "CUBLAS_WORKSPACE_CONFIG", "CUBLAS_EMULAT",
    "CUDNN_CONV_WSCAP_DBG", "CUDNN_LOGLEVEL_DBG",      "TRAINMARK_GPU_"};
constexpr std::string_view kNcclVariables[] = {"NCCL_"};
constexpr std::string_view kNonstandardVariables[] = {
    "ONEDNN_MAX_CPU_ISA",       "DNNL_MAX_CPU_ISA", "ONEDNN_DEFAULT_FPMATH_MODE",
    "DNNL_DEFAULT_FPMATH_MODE", "OMP_THREAD_LIMIT", "NVIDIA_TF32_OVERRIDE",
    "CUDA_LAUNCH_BLOCKING",     "TRAINMARK_GPU_",   "CUDA_MPS_ACTIVE_",
    "HWLOC_SYNTHETIC"};

bool starts_with_any(std::string_view name, Names prefixes) {
  return std::ranges::any_of(prefixes, [&](auto start) { return name.starts_with(start); });
}

// The salt is fixed, so that results from separate data folders can still be paired.
std::string salted_hash(const std::string& secret) {
  const std::string salted = "trainmark result id: " + secret;
  boost::hash2::sha2_256 hash;
  hash.update(salted.data(), salted.size());
  return to_string(hash.result()).substr(0, 16);
}

std::string machine_name() { return platform::environment_variable(kMachineVariable).value_or(""); }

std::string gibibytes(size_t bytes, int decimals) {
  return fmt::format("{:.{}f} GiB", static_cast<double>(bytes) / 0x1p30, decimals);
}

Setup host_setup(const platform::Processor& cpu) {
  Setup setup{{"os", platform::os_name()},
              {"kernel", platform::kernel_name()},
              {"cpu", cpu.name},
              {"cores", std::to_string(cpu.machine_cores)},
              {"hardware_threads", std::to_string(cpu.machine_hardware_threads)},
              {"core_types", cpu.core_types},
              {"cpu_governor", platform::cpu_power_policy()},
              {"memory", gibibytes(platform::machine_memory_bytes(), 0)}};
  if (cpu.hardware_threads < cpu.machine_hardware_threads) {
    setup["allowed_cores"] = std::to_string(cpu.physical_cores);
    setup["allowed_hardware_threads"] = std::to_string(cpu.hardware_threads);
  }
  if (const size_t limit = platform::total_memory_bytes(); limit < platform::machine_memory_bytes())
    setup["memory_limit"] = gibibytes(limit, 1);
  if (cpu.quota_cores) setup["cpu_quota"] = fmt::format("{:g} cores", *cpu.quota_cores);
  if (const std::optional<bool> battery = platform::on_battery())
    setup["power_source"] = *battery ? "battery" : "mains";
  std::erase_if(setup, [](const auto& entry) { return entry.second.empty(); });
  return setup;
}

void add_variables(Names prefixes, Result& result) {
  for (const auto& [name, value] : platform::environment_variables()) {
    // A path is left out, since it may contain a user's name.
    const bool is_path = value.find_first_of("/\\") != std::string::npos;
    if (is_path || !starts_with_any(name, prefixes)) continue;
    result.setup[name] = value;
    if (starts_with_any(name, kNonstandardVariables))
      result.nonstandard.push_back(fmt::format("{}={}", name, value));
  }
}

void describe_gpu(const Gpu& gpu, Result& result) {
  result.device = {"gpu", gpu.info.name, salted_hash(uuid_for_device_id(gpu.info.uuid)),
                   gpu.info.pci};
  result.memory_bytes = gpu.info.memory_bytes;
  result.setup.insert(gpu.setup.begin(), gpu.setup.end());
  if (!gpu.binding.empty()) result.setup["numa"] = "the card's node";
  add_variables(kGpuVariables, result);
}

void describe_cpu(const platform::Processor& cpu, const Device& device, Result& result) {
  const std::string machine =
      machine_name().empty() ? platform::machine_identity() : result.machine_id;
  result.device = {"cpu", cpu.name, salted_hash(machine + cpu.name)};
  // A system that does not report its memory gives an amount that no result can hold.
  if (const size_t bytes = platform::total_memory_bytes(); bytes < kMostMemoryBytes)
    result.memory_bytes = bytes;
  result.setup.merge(cpu_backend_setup());
  result.setup.merge(placement_setup(device.placement));
  result.setup["threads"] = std::to_string(device.threads);
  if (device.cores > 0) result.setup["cores_used"] = std::to_string(device.cores);
  if (const int asked = std::max(device.threads, device.threads_asked);
      asked != cpu.default_threads())
    result.nonstandard.push_back(fmt::format("--threads {}", asked));
  for (const std::string& limit : cpu_limits(cpu, device)) result.nonstandard.push_back(limit);
  if (device.emulates_math()) result.nonstandard.emplace_back("emulated bf16");
  add_variables(kCpuVariables, result);
}

// The name and the id are the group's own, so that nothing pairs it with one of its devices.
void describe_group(const RankGroup& group, Result& result) {
  std::map<std::string, int> counts;
  for (const std::string& name : group.names) ++counts[name];
  std::vector<std::string> parts;
  for (const auto& [name, count] : counts) parts.push_back(fmt::format("{} x {}", count, name));
  std::vector<std::string> ids = group.ids;
  std::ranges::sort(ids);
  result.device = {result.device.kind, fmt::format("{}, together", fmt::join(parts, " + ")),
                   salted_hash(fmt::format("ranks {}", fmt::join(ids, " ")))};
  result.ranks = static_cast<int>(ids.size());
  result.rank_places = group.places;
  result.setup.insert(group.setup.begin(), group.setup.end());
  if (result.device.kind != "gpu") return;
  add_variables(kNcclVariables, result);
  // These two name a host.
  for (const char* name : {"NCCL_COMM_ID", "NCCL_HOSTID"}) result.setup.erase(name);
}

Result host_heading(const platform::Processor& cpu) {
  return {.id = new_id(),
          .version = trainmark_version(),
          .machine_id = this_machine_id(),
          .setup = host_setup(cpu)};
}

}  // namespace

std::string trainmark_version() { return TRAINMARK_VERSION; }

std::string this_machine_id() {
  return machine_name().empty() ? this_host_id() : named_machine_id(machine_name());
}

std::string named_machine_id(const std::string& name) {
  return std::string(kNamedMachine) + salted_hash(name);
}

std::string this_host_id() { return salted_hash(platform::machine_identity()); }

Result result_heading(const Device& device) {
  const platform::Processor cpu = platform::processor();
  Result result = host_heading(cpu);
  result.selector = device.selector();
  const Limit limit = limits_of(device).gflops(device.math());
  result.peak_gflops = limit.peak.value_or(0);
  result.peak_basis = limit.basis;
  result.setup["math"] = to_string(device.math());
  if (device.gpu) {
    describe_gpu(*device.gpu, result);
  } else {
    describe_cpu(cpu, device, result);
  }
  if (device.group) describe_group(*device.group, result);
  return result;
}

Result machine_heading() {
  Result result = host_heading(platform::processor());
  result.device = {.kind = "unknown", .name = "No device chosen"};
  add_variables(kGpuVariables, result);
  return result;
}

Setup identity_setup(const std::optional<Gpu>& gpu) {
  Setup setup{{kHostKey, platform::host_name()}};
  if (gpu) {
    setup[kGpuIndexKey] = std::to_string(gpu->number);
    setup[kGpuUuidKey] = gpu->info.uuid;
  }
  return setup;
}

}  // namespace trainmark
