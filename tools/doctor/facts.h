#pragma once

// These structs hold what doctor finds out, before any of it is judged. CUDA versions are numbers
// such as 12080 for 12.8, and compute capabilities such as 86 for 8.6.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "gpu_backend/card_ratings.h"
#include "gpu_backend/gpu_backend.h"
#include "gpu_backend/nvidia/card_names.h"
#include "gpu_backend/nvidia/libraries.h"
#include "gpu_backend/nvidia/nvml.h"
#include "gpu_backend/nvidia/nvml_health.h"
#include "platform/machine.h"
#include "platform/nvidia_evidence.h"
#include "platform/nvidia_system.h"
#include "platform/processor.h"

namespace trainmark::doctor {

/// These facts can be read without loading NVIDIA's software.
struct MachineFacts {
  platform::NvidiaSystem system;
  platform::HostEvidence host;
  platform::ProcessLimits limits;
  std::vector<platform::PciCard> pci_cards;
  /// Inside a job, these name its scheduler and say how that is asked for a GPU, as in Scheduler.
  std::string scheduler;
  std::string gpu_request;
  std::string driver_capabilities;             // NVIDIA_DRIVER_CAPABILITIES
  std::string mps_folder;                      // CUDA_MPS_PIPE_DIRECTORY
  std::string mps_memory_limit;                // CUDA_MPS_PINNED_DEVICE_MEM_LIMIT
  std::string mps_thread_share;                // CUDA_MPS_ACTIVE_THREAD_PERCENTAGE
  std::optional<std::string> visible_devices;  // CUDA_VISIBLE_DEVICES
  std::optional<std::string> tf32_override;    // NVIDIA_TF32_OVERRIDE
  platform::Processor cpu;
  std::string power_policy;
  bool on_battery = false;
  std::string own_library_folder;
  /// This is the Python whose package started trainmark. It is empty for an archive or a checkout.
  std::string python;

  bool has_cpu_backend = true;
  /// These are the CUDA version that compiled this build's kernels, and their compute capabilities.
  /// They are 0 and empty in a build without kernels.
  int toolkit = 0;
  std::vector<int> architectures;

  bool windows() const { return system.os == platform::Os::kWindows; }
  bool driver_from_windows() const { return windows() || system.wsl; }
  bool in_job() const { return !scheduler.empty(); }
  /// A batch job, unlike a pod, gets its cards by cgroup and CUDA_VISIBLE_DEVICES.
  bool in_batch_job() const { return in_job() && !host.kubernetes; }
};

enum class Ending : uint8_t { kFinished, kThrew, kGpuError, kOutOfMemory, kCrashed, kHung };

/// Records how a probe ended. The facts that it had gathered until then stand.
struct ProbeStatus {
  Ending ending = Ending::kFinished;
  /// This says what it was doing last, in words that follow "while".
  std::string step;
  /// The cause has no full stop.
  std::string cause;
  /// These three are a GpuError's. After a crash, `code` is the exit status.
  std::string cure;
  GpuError::Source source = GpuError::Source::kDriver;
  int code = 0;

  bool failed() const { return ending != Ending::kFinished; }
};

inline constexpr int kNotCalled = -1;
inline constexpr std::string_view kNvmlStep = "asking NVML";
inline constexpr std::string_view kCublasStep = "asking cuBLAS for its version";

/// The values are those of CUcomputemode.
enum class ComputeMode : uint8_t { kDefault = 0, kProhibited = 2, kExclusiveProcess = 3 };

struct CardFacts {
  /// This is the card's index in nvidia-smi.
  int number = 0;
  int mig_device = kWholeCard;
  std::string name;
  std::string uuid;
  std::string pci;
  int capability = 0;
  size_t memory_bytes = 0;
  int other_processes = 0;
  ComputeMode compute_mode = ComputeMode::kDefault;
  /// This is true if its kernels have a time limit.
  bool watchdog = false;

  std::string selector() const { return gpu_selector(number, mig_device); }
};

struct DriverFacts {
  ProbeStatus probe;
  /// This is the path of the driver's library, with links followed. It is empty if the library
  /// cannot be loaded, and then `load_error` says why.
  std::string path;
  std::string load_error;
  /// This is the release in the file's name, such as "580.65.06". It is empty if the name has none.
  std::string file_release;
  int cuda = 0;
  int init_status = kNotCalled;
  /// These are the cards that CUDA shows, in bus order.
  std::vector<CardFacts> cards;

  int nvml_status = kNotCalled;
  /// This is the release according to NVML, or else `file_release`.
  std::string release;
  /// NVML counts every card, whatever CUDA_VISIBLE_DEVICES says.
  int nvml_cards = 0;

  /// Returns whether the driver started, and stopped only because it found no device.
  bool sees_no_device() const {
    constexpr int kNoDevice = 100, kInvalidDevice = 101;
    return init_status == kNoDevice || init_status == kInvalidDevice;
  }
};

/// This is the evidence that a failure can change. It is gathered without CUDA, which may hang.
struct HealthFacts {
  ProbeStatus probe;
  platform::DeviceEvidence devices;
  std::vector<CardHealth> cards;
};

struct LibraryFacts {
  ProbeStatus probe;
  Installation installed;
  std::string cublas_version;
  /// These name a file of CUDA 9 to 11, and one of cuDNN 7 or 8. Each is empty if there is none.
  std::string old_cuda;
  std::string old_cudnn;
};

/// Holds what was found of the two libraries that only --together needs.
struct CollectiveFacts {
  ProbeStatus probe;
  /// Each version is empty if its library is missing or unfit.
  std::string mpi_version, mpi_path;
  std::string nccl_version;
  LibraryState nccl;
  /// These say what is wrong with NCCL, and how to get one that works.
  std::string nccl_problem, nccl_cure;
};

struct MemoryNeed {
  std::string case_id;
  bool training = false;
  size_t bytes = 0;
};

/// Holds the results of small computations with known answers on one card.
struct TrialFacts {
  ProbeStatus probe;
  bool kernel_right = false;
  bool product_right = false;
  bool convolution_right = false;
  size_t free_bytes = 0;
  /// These cover every scored test, and leave out workspaces.
  std::vector<MemoryNeed> needs;
};

/// Holds what a card reported before and during a short load of matrix products.
struct LoadFacts {
  ProbeStatus probe;
  CardRatings ratings;
  GpuReading idle;
  /// This is empty if the load failed.
  std::vector<GpuReading> busy;
  bool wrong_result = false;
};

struct LearningFacts {
  ProbeStatus probe;
  /// These are the cross-entropy of the first step, and its mean over the last epoch.
  double first_loss = 0;
  double last_loss = 0;
  int held_out = 0;
  int recognised = 0;
  double seconds = 0;
};

/// Supplies the facts. Each call may take seconds.
class Probes {
 public:
  virtual ~Probes() = default;
  virtual MachineFacts machine() = 0;
  virtual DriverFacts driver() = 0;
  virtual HealthFacts health() = 0;
  virtual LibraryFacts libraries() = 0;
  /// It looks for NCCL only if `with_nccl` is set, since that is a large library.
  virtual CollectiveFacts collectives(bool with_nccl) = 0;
  virtual TrialFacts trial(const CardFacts& card) = 0;
  virtual LoadFacts load(const CardFacts& card) = 0;
  /// Trains on the CPU if `card` is empty.
  virtual LearningFacts learning(const std::optional<CardFacts>& card) = 0;
};

}  // namespace trainmark::doctor
