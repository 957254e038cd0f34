#include "platform/windows/system.h"
// This needs windows.h before it.
#include <winternl.h>

#include <algorithm>
#include <array>

#include "platform/dynamic_library.h"
#include "platform/process.h"
#include "platform/processor.h"

namespace trainmark::platform {
namespace {

/// Windows divides a machine with more hardware threads into groups.
constexpr int kThreadsPerGroup = 64;

std::vector<int> numbers_in(DWORD_PTR mask) {
  std::vector<int> numbers;
  for (int number = 0; number < kThreadsPerGroup; ++number) {
    if (((mask >> number) & 1U) != 0) numbers.push_back(number);
  }
  return numbers;
}

using ThreadTimes = std::array<SYSTEM_PROCESSOR_PERFORMANCE_INFORMATION, kThreadsPerGroup>;

/// The plain call answers only for the calling thread's own group. winternl.h lacks the other.
ThreadTimes times_in_group(USHORT group) {
  using Query = NTSTATUS(NTAPI*)(SYSTEM_INFORMATION_CLASS, void*, ULONG, void*, ULONG, ULONG*);
  ThreadTimes times{};
  if (GetActiveProcessorGroupCount() == 1) {
    NtQuerySystemInformation(SystemProcessorPerformanceInformation, times.data(), sizeof times,
                             nullptr);
  } else {
    DynamicLibrary("ntdll.dll")
        .function<Query>("NtQuerySystemInformationEx")(SystemProcessorPerformanceInformation,
                                                       &group, sizeof group, times.data(),
                                                       sizeof times, nullptr);
  }
  return times;
}

double busy_seconds() {
  const std::vector<int> allowed = startup_affinity();
  LONGLONG ticks = 0;
  for (USHORT group = 0; group < GetActiveProcessorGroupCount(); ++group) {
    const ThreadTimes threads = times_in_group(group);
    for (int number = 0; number < kThreadsPerGroup; ++number) {
      if (!allowed.empty() && !std::ranges::binary_search(allowed, number)) continue;
      const auto& times = threads[number];  // The kernel's time includes the idle time.
      ticks += times.UserTime.QuadPart + times.KernelTime.QuadPart - times.IdleTime.QuadPart;
    }
  }
  return static_cast<double>(ticks) * kTickSeconds;
}

}  // namespace

// A container is a job, whose cap is in ten-thousandths of the whole machine.
std::optional<double> cpu_quota_cores() {
  JOBOBJECT_CPU_RATE_CONTROL_INFORMATION control{};
  QueryInformationJobObject(nullptr, JobObjectCpuRateControlInformation, &control, sizeof control,
                            nullptr);
  if ((control.ControlFlags & JOB_OBJECT_CPU_RATE_CONTROL_HARD_CAP) == 0) return std::nullopt;
  return control.CpuRate * 1e-4 * GetActiveProcessorCount(ALL_PROCESSOR_GROUPS);
}

std::vector<int> startup_affinity() {
  DWORD_PTR allowed = 0, present = 0;
  // A mask describes one group only.
  if (GetActiveProcessorGroupCount() == 1)
    GetProcessAffinityMask(GetCurrentProcess(), &allowed, &present);
  return numbers_in(allowed);
}

std::vector<int> thread_affinity() {
  GROUP_AFFINITY affinity{};
  if (GetActiveProcessorGroupCount() == 1) GetThreadGroupAffinity(GetCurrentThread(), &affinity);
  return numbers_in(affinity.Mask);
}

std::vector<int> hardware_threads_near(const std::string& /*pci*/) { return {}; }

// Nothing needs restoring: OpenMP pins threads, and here a child inherits the process's affinity
// and not a thread's.
void restore_startup_affinity() {}

CpuCounters cpu_counters() {
  return {.busy_seconds = busy_seconds(),
          .own_seconds = process_cpu_seconds(static_cast<int>(GetCurrentProcessId())).value_or(0)};
}

}  // namespace trainmark::platform
