#include "benchmarks/devices/device.h"

#include <fmt/format.h>

#include <algorithm>

#include "cpu_backend/cpu_backend.h"
#include "platform/folders.h"
#include "platform/memory.h"
#include "platform/processor.h"
#include "text/usage_error.h"

namespace trainmark {
namespace {

BackendOptions effective_options(const Device& device) {
  BackendOptions options = device.options;
  options.math = device.math();
  return options;
}

std::unique_ptr<Backend> backend_on_gpu(const Device& device, const Gpu& gpu,
                                        TuningListener* listener) {
  move_near(gpu);
  const auto driver = gpu.setup.find("driver");
  return make_gpu_backend({.device = gpu.info.index,
                           .common = effective_options(device),
                           .cache_folder = platform::cache_folder(),
                           .driver_release = driver != gpu.setup.end() ? driver->second : "",
                           .untuned = device.untuned,
                           .caution = device.caution,
                           .listener = listener});
}

}  // namespace

std::string Device::selector() const {
  if (!gpu) return "cpu";
  return group ? "gpu" : gpu->selector();
}

Math Device::math() const {
  if (!gpu) return options.math == Math::kBf16 ? Math::kBf16 : Math::kFp32;
  Math wanted = Math::kTf32;
  if (mixed_precision) wanted = gpu->info.has(Math::kBf16) ? Math::kBf16 : Math::kFp16;
  wanted = options.math.value_or(wanted);
  return gpu->info.has(wanted) ? wanted : Math::kFp32;
}

void require_math(const Device& device) {
  const Math math = device.options.math.value_or(Math::kFp32);
  if (!device.gpu || !is_mixed_precision(math) || device.gpu->info.has(math)) return;
  const GpuInfo& card = device.gpu->info;
  throw UsageError(
      fmt::format("{} ({}) has no {}, which needs compute capability {}; it has {}.{}. Pass --math "
                  "{}, or leave "
                  "--math out to get each device's best.",
                  device.selector(), device.name, to_string(math),
                  math == Math::kBf16 ? "8.0" : "7.0", card.compute_capability / 10,
                  card.compute_capability % 10, card.has(Math::kFp16) ? "fp16" : "fp32"));
}

void move_near(const Gpu& gpu) {
  if (!gpu.binding.empty()) platform::bind_thread(gpu.binding);
}

std::unique_ptr<Backend> make_backend(const Device& device, TuningListener* listener) {
  if (device.gpu) return backend_on_gpu(device, *device.gpu, listener);
#ifdef TRAINMARK_HAS_CPU_BACKEND
  return make_cpu_backend({.threads = device.threads,
                           .placement = device.placement,
                           .common = effective_options(device),
                           .free_bytes = platform::free_memory_bytes});
#else
  throw std::logic_error("this build has no CPU backend");
#endif
}

#ifdef TRAINMARK_HAS_CPU_BACKEND
CpuTeam survey_cpu(const Device& device) {
  const std::vector<std::vector<int>> affinities = cpu_team_affinities(device.threads);
  return {.threads = static_cast<int>(affinities.size()),
          .cores = platform::cores_in_reach(affinities)};
}
bool Device::emulates_math() const { return !gpu && math() == Math::kBf16 && !cpu_has_bf16(); }
bool has_cpu_backend() { return true; }
bool cpu_uses_openmp() { return onednn_version().has_value(); }
std::optional<double> multiply_add_peak_gflops(const Device& device) {
  if (device.gpu) return std::nullopt;
  return cpu_peak_gflops();
}
std::optional<double> core_share(const Device& device) {
  if (device.gpu || device.threads < 2) return std::nullopt;
  if (device.cores == 0) return cpu_core_share();
  // The trial is so short that threads which share a hardware thread can each finish undisturbed.
  return std::min(cpu_core_share(), static_cast<double>(device.cores) / device.threads);
}
std::map<std::string, std::string> cpu_backend_setup() {
  return {{"onednn", onednn_version().value_or("none")}, {"instructions", cpu_instruction_set()}};
}
#else
CpuTeam survey_cpu(const Device& /*device*/) { return {}; }
bool Device::emulates_math() const { return !gpu && math() == Math::kBf16; }
bool has_cpu_backend() { return false; }
bool cpu_uses_openmp() { return false; }
std::optional<double> multiply_add_peak_gflops(const Device& /*device*/) { return std::nullopt; }
std::optional<double> core_share(const Device& /*device*/) { return std::nullopt; }
std::map<std::string, std::string> cpu_backend_setup() { return {}; }
#endif

}  // namespace trainmark
