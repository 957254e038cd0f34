#pragma once

#include <optional>
#include <string>
#include <vector>

namespace trainmark::platform {

struct Processor {
  std::string name;
  /// These two count only what this process's affinity allows.
  int physical_cores = 1;
  int hardware_threads = 1;
  /// This describes the machine's cores, as in "8 IntelAtom + 6 IntelCore". It is empty if all are
  /// alike.
  std::string core_types;
  /// This is the processor time that a container grants, counted in cores.
  std::optional<double> quota_cores;
  /// These two count all that the machine has, whatever an affinity or a scheduler's cpuset leaves
  /// to this process.
  int machine_cores = 1;
  int machine_hardware_threads = 1;

  /// Returns one thread for each physical core that the quota can keep busy.
  int default_threads() const;
};

Processor processor();

std::optional<double> cpu_quota_cores();

/// Returns the OS's numbers of the hardware threads that this process was started with, or none if
/// they are unknown.
std::vector<int> startup_affinity();

/// Returns the hardware threads on which the calling thread may run now, or none if they are
/// unknown.
std::vector<int> thread_affinity();

/// Returns how many physical cores some threads can keep busy at once, given the affinity of each.
/// An empty affinity allows every core.
int cores_in_reach(const std::vector<std::vector<int>>& affinities);

/// Returns the hardware threads of each physical core that this process may use, neighbours first.
std::vector<std::vector<int>> allowed_cores();

/// Ties the calling thread, and those that it starts later, to these hardware threads. The system
/// may decline.
void bind_thread(const std::vector<int>& hardware_threads);

/// Returns how many NUMA nodes those hardware threads lie on. An empty list stands for all that
/// this process may use. It is 0 where a program cannot place its memory, or the user has done so,
/// as with `numactl --membind`.
int nodes_to_place_memory_on(const std::vector<int>& hardware_threads);

/// Puts memory on the NUMA nodes of those hardware threads, page by page in turn if there are
/// several.
void place_memory(void* start, size_t bytes, const std::vector<int>& hardware_threads);

/// Returns the hardware threads on the NUMA node of a PCI device, or none if that is unknown.
std::vector<int> hardware_threads_near(const std::string& pci);

/// With OMP_PROC_BIND set, merely loading OpenMP ties the main thread to one core. This unties it,
/// so that child processes do not inherit that one core.
void restore_startup_affinity();

/// These totals only grow, so the difference of two readings describes the time between them. What
/// the system does not count stays 0.
struct CpuCounters {
  /// This is the time of all programs on the hardware threads that this process may use.
  double busy_seconds = 0;
  /// This is the steal time that a hypervisor took from those hardware threads.
  double stolen_seconds = 0;
  double own_seconds = 0;
  /// This is the time for which a container's quota held its programs back.
  double throttled_seconds = 0;
};

CpuCounters cpu_counters();

}  // namespace trainmark::platform
