#pragma once

// Declares the backend for NVIDIA GPUs, without NVIDIA's headers. A broken cuDNN installation can
// end the process that loads it, so call these in a child process.

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "core/backend.h"
#include "core/backend_options.h"

namespace trainmark {

/// Says why no GPU, or one GPU, cannot be used. what() gives the cause and the cure on one line.
class GpuError : public std::runtime_error {
 public:
  enum class Source : uint8_t {
    kBuild,     // This executable has no GPU backend, or no code for the card.
    kNoDriver,  // The driver's library is not installed.
    kNoDevice,  // The driver sees no card, or none with that number.
    kDriver,    // `code` is a CUresult.
    kCudnn,     // `code` is a cudnnStatus_t.
    kCublas,    // `code` is a cublasStatus_t.
    kNccl,      // `code` is an ncclResult_t.
  };

  /// `cause` has no full stop. `cure` is a whole sentence.
  GpuError(Source from, std::string why, std::string remedy, int raw_code = 0)
      : std::runtime_error(why + ". " + remedy),
        source(from),
        cause(std::move(why)),
        cure(std::move(remedy)),
        code(raw_code) {}

  Source source;
  std::string cause;
  std::string cure;
  int code;  // It is 0 where no call failed.
};

struct GpuInfo {
  /// Gives the card's place in PCI order, as in nvidia-smi, among the cards that
  /// CUDA_VISIBLE_DEVICES leaves.
  int index = 0;
  std::string name;
  std::string uuid;            // "GPU-1b2c3d4e-....", as NVML spells it
  std::string pci;             // "0000:41:00.0"
  int compute_capability = 0;  // 86 for 8.6
  int multiprocessors = 0;
  size_t memory_bytes = 0;
  std::string cuda_driver;  // Names the newest CUDA that the driver runs, such as "13.0".
  /// The card is integrated, as in a Jetson or a DGX Spark.
  bool shares_host_memory = false;

  bool has_tf32() const { return compute_capability >= 80; }
  /// Returns whether the card has tensor cores for the mode. Every card has fp32.
  bool has(Math math) const {
    if (math == Math::kFp16) return compute_capability >= 70;
    return math == Math::kFp32 || has_tf32();
  }
};

struct GpuLibraries {
  std::string cudnn;   // "9.19.0"
  std::string cublas;  // "13.1.0"
};

/// Returns the version of the CUDA toolkit that compiled our kernels, such as "13.0". In a build
/// without a toolkit it is empty, and the functions below throw GpuError.
std::string gpu_toolkit_version();

/// Returns the compute capabilities for which this build has machine code, in ascending order.
/// There are none in a build without a toolkit.
std::vector<int> gpu_architectures();

/// Lists the cards with the driver alone, and makes no context. Throws GpuError if there is none.
std::vector<GpuInfo> list_gpus();

/// Loads cuDNN and cuBLAS, and returns their versions. Throws GpuError.
GpuLibraries gpu_libraries();

class TuningListener;

/// Says what the tuner is to avoid, since earlier processes have failed.
struct TuningCaution {
  /// Lists the engines that faulted or hung, as TuningListener::on_trial named them.
  std::vector<std::string> barred_engines;
  /// Counts how often this test has run out of memory after tuning began. From 1 on nothing is
  /// timed, and from 2 on workspaces get less room.
  int memory_shortages = 0;

  /// After this many shortages, workspaces get no room at all.
  static constexpr int kMostShortages = 3;
};

struct GpuOptions {
  int device = 0;  // a GpuInfo::index
  BackendOptions common;
  /// The tuner remembers its choices in this folder, or nowhere if it is empty.
  std::filesystem::path cache_folder;
  /// Names the driver's release, such as "580.65.06", if it is known. Each release is tuned anew.
  std::string driver_release;
  /// Launches node by node on one stream, without a CUDA graph. So does TRAINMARK_GPU_EAGER=1.
  bool eager = false;
  /// Times nothing, and takes the first algorithm that can be planned. So does
  /// TRAINMARK_GPU_UNTUNED=1.
  bool untuned = false;
  /// Holds words with commas between them, for tests. Where some algorithms of a node have one in
  /// their name, the others are left out. TRAINMARK_GPU_ONLY sets it too.
  std::string only_algorithms;
  TuningCaution caution;
  /// The listener is optional, and must outlive the backend.
  TuningListener* listener = nullptr;
};

/// Throws GpuError if that card is unusable; so may any later call on the backend. Use it from the
/// thread that made it, and destroy it before main returns.
std::unique_ptr<Backend> make_gpu_backend(const GpuOptions& options);

}  // namespace trainmark
