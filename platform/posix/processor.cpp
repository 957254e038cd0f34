#include "platform/processor.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <ctime>
#include <fstream>
#include <set>
#include <sstream>

#include "platform/posix/system_files.h"

namespace trainmark::platform {
namespace {

constexpr int kMostCpus = 8 * CPU_SETSIZE;
using CpuSet = cpu_set_t[kMostCpus / CPU_SETSIZE];
CpuSet startup_cpus;

void remember_affinity() { sched_getaffinity(0, sizeof startup_cpus, startup_cpus); }

// Runs before any shared library's constructor, and so before OpenMP's.
[[gnu::used, gnu::section(".preinit_array")]] void (*const kAtStartup)() = remember_affinity;

std::vector<int> numbers_in(const CpuSet& cpus) {
  std::vector<int> numbers;
  for (int number = 0; number < kMostCpus; ++number) {
    if (CPU_ISSET_S(number, sizeof cpus, cpus)) numbers.push_back(number);
  }
  return numbers;
}

std::optional<double> quota_of(const std::filesystem::path& group) {
  double quota_us = number_after(group / "cpu.cfs_quota_us").value_or(0);
  double period_us = number_after(group / "cpu.cfs_period_us").value_or(0);
  if (period_us == 0) std::ifstream(group / "cpu.max") >> quota_us >> period_us;
  if (quota_us > 0 && period_us > 0) return quota_us / period_us;
  return std::nullopt;
}

double throttled_seconds() {
  double seconds = 0;
  for (const auto& group : cgroup_folders("cpu")) {
    seconds += number_after(group / "cpu.stat", "throttled_usec ").value_or(0) * 1e-6;
    seconds += number_after(group / "cpu.stat", "throttled_time ").value_or(0) * 1e-9;
  }
  return seconds;
}

}  // namespace

std::optional<double> cpu_quota_cores() {
  std::optional<double> least;
  for (const auto& group : cgroup_folders("cpu")) {
    if (const auto quota = quota_of(group)) least = std::min(*quota, least.value_or(*quota));
  }
  return least;
}

std::vector<int> startup_affinity() { return numbers_in(startup_cpus); }

std::vector<int> thread_affinity() {
  CpuSet cpus{};
  sched_getaffinity(0, sizeof cpus, cpus);
  return numbers_in(cpus);
}

std::vector<int> hardware_threads_near(const std::string& pci) {
  // The file holds ranges such as "0-15,64-79".
  std::istringstream ranges(first_line(system_path("sys/bus/pci/devices") / pci / "local_cpulist"));
  std::vector<int> numbers;
  for (int first = 0; ranges >> first; ranges.ignore()) {
    int last = first;
    if (ranges.peek() == '-') ranges.ignore() >> last;
    while (first <= std::min(last, kMostCpus)) numbers.push_back(first++);
  }
  return numbers;
}

void restore_startup_affinity() { sched_setaffinity(0, sizeof startup_cpus, startup_cpus); }

CpuCounters cpu_counters() {
  CpuCounters counters{.own_seconds = static_cast<double>(std::clock()) / CLOCKS_PER_SEC,
                       .throttled_seconds = throttled_seconds()};
  std::set<std::string> allowed;
  for (const int number : startup_affinity()) allowed.insert("cpu" + std::to_string(number));
  const auto ticks_per_second = static_cast<double>(sysconf(_SC_CLK_TCK));

  std::ifstream lines(system_path("proc/stat"));
  for (std::string line; std::getline(lines, line) && line.starts_with("cpu");) {
    std::string name;
    double user = 0, nice = 0, system = 0, idle = 0, waiting = 0, irq = 0, soft_irq = 0, steal = 0;
    std::istringstream(line) >> name >> user >> nice >> system >> idle >> waiting >> irq >>
        soft_irq >> steal;
    if (!allowed.contains(name)) continue;
    counters.busy_seconds += (user + nice + system + irq + soft_irq) / ticks_per_second;
    counters.stolen_seconds += steal / ticks_per_second;
  }
  return counters;
}

}  // namespace trainmark::platform
