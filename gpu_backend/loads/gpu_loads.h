#pragma once

// Declares loads that each keep one part of a card busy and check what it computes. The header
// needs no CUDA toolkit. CUDA events time every load, so no time here is the host's.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "core/ranks.h"
#include "gpu_backend/nvidia/nvml.h"

namespace trainmark {

enum class GpuLoad : uint8_t {
  kGemmFp32,    // FLOP/s
  kGemmTf32,    // FLOP/s
  kGemmBf16,    // FLOP/s
  kGemmFp16,    // FLOP/s
  kMemoryCopy,  // bytes/s, read plus written
  kUpload,      // bytes/s, from pinned host memory
  kDownload,    // bytes/s, to pinned host memory
};

struct LoadSample {
  double per_second = 0;
  /// NVML is read while the card works, so the clocks and the link are those under load.
  GpuReading reading;
};

struct LoadResult {
  /// This is the median of the samples.
  double per_second = 0;
  std::vector<LoadSample> samples;
  /// The last result of each sample is checked.
  bool wrong_result = false;
};

struct GpuSoakSample {
  /// Counts from the start of the soak to the end of this sample.
  double elapsed_seconds = 0;
  /// The GEMMs share the time with the memory test, so this rate lies well below the card's peak.
  /// Compare it with the same soak's earlier samples.
  double flops_per_second = 0;
  /// Counts the memory that has been written and then checked so far.
  size_t tested_memory_bytes = 0;
  /// Each of these stays true from the first error on.
  bool wrong_gemm = false;
  bool wrong_memory = false;
  GpuReading reading;
};

/// Loads one card. Any call may throw GpuError or OutOfMemory. Use it from the thread that made it,
/// and destroy it before main returns.
class GpuLoads {
 public:
  virtual ~GpuLoads() = default;

  /// Warms the card up, and then runs the load for about that long. A GEMM in a mode that the card
  /// lacks runs in fp32.
  virtual LoadResult measure(GpuLoad load, double seconds) = 0;

  /// Sums that many bytes over the ranks by NCCL, and gives the bus bandwidth in bytes/s. All the
  /// ranks must call it at once, and it gathers from them once.
  virtual LoadResult measure_all_reduce(Ranks& ranks, size_t bytes) = 0;

  /// Soaks the card for about that much longer, with GEMMs and a pattern test of its memory, and
  /// checks every result. The first call takes most of the free memory, and the object keeps it.
  virtual GpuSoakSample soak(double seconds) = 0;

  /// Returns the seconds since this object was made, by the card's own clock. Two readings also
  /// time whatever a backend has finished on the same card between them.
  virtual double clock_seconds() = 0;
};

/// Opens the card with that GpuInfo::index. Throws GpuError if it is unusable.
std::unique_ptr<GpuLoads> make_gpu_loads(int device);

}  // namespace trainmark
