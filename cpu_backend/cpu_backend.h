#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/backend.h"
#include "core/backend_options.h"
#include "cpu_backend/placement.h"

namespace trainmark {

struct CpuOptions {
  int threads = 1;
  Placement placement;
  /// In fp32 our own kernels then take the convolutions that would go to oneDNN.
  bool avoids_onednn = false;
  BackendOptions common;
  /// Returns the memory that this process may still take.
  std::function<size_t()> free_bytes = [] { return SIZE_MAX; };
};

/// Starts the process's one team of threads, which includes this one, and flushes their denormals.
/// Use it from the thread that made it.
std::unique_ptr<Backend> make_cpu_backend(const CpuOptions& options);

/// Starts the threads as a backend does, and gives for each the hardware threads on which it may
/// run. OpenMP's settings can start fewer than `threads`, and can tie them to the same core.
std::vector<std::vector<int>> cpu_team_affinities(int threads);

/// Returns text such as "3.13.4", or nothing in a build without oneDNN.
std::optional<std::string> onednn_version();

/// Returns the vector instructions in use, such as "avx512" or "avx2". ONEDNN_MAX_CPU_ISA limits
/// them, for our own kernels too.
std::string cpu_instruction_set();

/// Returns whether products in bf16 run on AMX or AVX512-BF16. They are emulated otherwise.
bool cpu_has_bf16();

/// Measures the peak rate of the newest backend's threads, with a short run of multiply-adds.
double cpu_peak_gflops();
/// Measures the rate that those threads have at this moment, in a few milliseconds. Each times
/// itself, so a wait for another thread does not lower it.
double cpu_momentary_gflops();

/// Measures the share of a core's arithmetic that the calling thread keeps while all those threads
/// work. It is 1, or about 0.5 if two threads share a core, which a hypervisor may arrange unseen.
/// The measurement takes a few milliseconds.
double cpu_core_share();

}  // namespace trainmark
