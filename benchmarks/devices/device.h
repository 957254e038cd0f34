#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/backend.h"
#include "core/backend_options.h"
#include "cpu_backend/placement.h"
#include "gpu_backend/card_ratings.h"
#include "gpu_backend/gpu_backend.h"
#include "gpu_backend/nvidia/card_names.h"

namespace trainmark {

struct Gpu {
  GpuInfo info;
  /// Holds the card's index in nvidia-smi.
  int number = 0;
  /// Holds the card's entries in a result's `setup`: driver, libraries, power limit and link.
  std::map<std::string, std::string> setup;
  /// A MIG instance has this number within its card.
  int mig_device = kWholeCard;
  CardRatings ratings;
  /// Its worker keeps to these hardware threads, which are on the card's NUMA node, if there are
  /// any.
  std::vector<int> binding;

  std::string selector() const { return gpu_selector(number, mig_device); }
};

/// Describes the devices of all ranks as one.
struct RankGroup {
  /// Says where each rank runs, as in "gpu:2 on node7".
  std::vector<std::string> places;
  /// Lists each rank's DeviceIdentity::name and id.
  std::vector<std::string> names, ids;
  /// Holds the entries of a result's `setup` that describe MPI, NCCL and the nodes.
  std::map<std::string, std::string> setup;
};

/// Describes a device and how a command uses it. It is sent to worker processes, so it holds
/// plain data alone.
struct Device {
  /// This is empty for the CPU.
  std::optional<Gpu> gpu;
  std::string name;
  /// Counts the CPU threads that really start.
  int threads = 1;
  /// Counts the threads that were asked of OpenMP. It is 0 if that is unknown.
  int threads_asked = 0;
  /// Counts the physical cores that the threads can keep busy. It is 0 if that is unknown.
  int cores = 0;
  Placement placement;
  BackendOptions options;
  /// The suite runs in mixed precision, so a GPU takes its best half type unless the options say
  /// otherwise.
  bool mixed_precision = false;
  /// Makes a GPU take the first algorithm that works, without timing any or writing its cache.
  bool untuned = false;
  TuningCaution caution;
  /// If this is set, the device is that of the first rank, and stands for them all.
  std::optional<RankGroup> group;

  /// Returns the name that --device takes: "cpu", "gpu:1" or "gpu:1:0".
  std::string selector() const;
  /// Returns the mode in which the device computes, which is fp32 if it lacks the one asked for.
  Math math() const;
  /// Returns true for a CPU in bf16 that has no instructions for it.
  bool emulates_math() const;
};

/// Throws UsageError if the device is a card that lacks the half type which its options ask for.
void require_math(const Device& device);

/// Call this in a worker process only, since NVIDIA's libraries may abort or hang. The listener may
/// be null, and must otherwise outlive the backend.
std::unique_ptr<Backend> make_backend(const Device& device, TuningListener* listener = nullptr);
using BackendFactory = std::function<std::unique_ptr<Backend>(const Device&, TuningListener*)>;

/// Describes the team of threads that OpenMP starts, given its settings and the process's affinity.
struct CpuTeam {
  int threads = 0;
  /// Counts the physical cores that the threads can keep busy at once.
  int cores = 0;
};
/// Call this in a worker process only, since OpenMP ends a process that cannot start its threads.
CpuTeam survey_cpu(const Device& device);

/// Moves this thread to the card's NUMA node, so that the driver's threads and pinned memory are
/// there too. Call it before the card is opened.
void move_near(const Gpu& gpu);

bool has_cpu_backend();
bool cpu_uses_openmp();
/// Measures the CPU's rate of multiply-adds in registers, once its backend has been made. Returns
/// nothing for a GPU.
std::optional<double> multiply_add_peak_gflops(const Device& device);
/// Measures `cpu_core_share`. Returns nothing for a GPU or for a single thread.
std::optional<double> core_share(const Device& device);
/// Returns the CPU backend's entries in a result's `setup`.
std::map<std::string, std::string> cpu_backend_setup();

}  // namespace trainmark
