#include "benchmarks/devices/cpu_limits.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <span>

#include "benchmarks/devices/binding.h"
#include "platform/environment.h"

namespace trainmark {
namespace {

/// Lists those of the variables that are set, as in " (OMP_PROC_BIND=master)".
std::string likely_cause(std::span<const char* const> variables) {
  std::vector<std::string> settings;
  for (const char* name : variables) {
    if (const std::optional<std::string> value = platform::environment_variable(name))
      settings.push_back(fmt::format("{}={}", name, *value));
  }
  return settings.empty() ? "" : fmt::format(" ({})", fmt::join(settings, " "));
}

}  // namespace

std::vector<std::string> cpu_limits(const platform::Processor& cpu, const Device& device) {
  std::vector<std::string> limits;
  if (cpu.physical_cores < cpu.machine_cores)
    limits.push_back(fmt::format("bound to {} of {} cores", cpu.physical_cores, cpu.machine_cores));
  if (cpu.quota_cores && *cpu.quota_cores < cpu.physical_cores)
    limits.push_back(fmt::format("a quota of {:g} of {} core{}", *cpu.quota_cores,
                                 cpu.machine_cores, cpu.machine_cores == 1 ? "" : "s"));
  if (device.threads < device.threads_asked) {
    limits.push_back(
        fmt::format("only {} of {} threads started{}", device.threads, device.threads_asked,
                    likely_cause(std::array{"OMP_THREAD_LIMIT", "OMP_MAX_ACTIVE_LEVELS",
                                            "KMP_DEVICE_THREAD_LIMIT"})));
  }
  if (device.cores > 0 && device.cores < std::min(device.threads, cpu.physical_cores)) {
    limits.push_back(fmt::format("{} threads on {} core{}{}", device.threads, device.cores,
                                 device.cores == 1 ? "" : "s",
                                 likely_cause(kThreadBindingVariables)));
  }
  return limits;
}

}  // namespace trainmark
