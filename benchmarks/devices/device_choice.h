#pragma once

#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "benchmarks/devices/binding.h"
#include "benchmarks/worker/supervisor.h"

namespace trainmark {

inline constexpr int kMaxThreads = 4096;

/// Holds the user's choice of devices and how to use them.
struct DeviceRequest {
  /// This is "cpu", "gpu", "gpu:N" or "gpu:N:M". If empty, it picks every GPU and then the CPU.
  std::string selector;
  int expected_gpus = 0;
  /// This narrows the choice to the first GPU, or to the CPU on a machine with no card.
  bool first_device = false;
  std::optional<int> threads;
  BackendOptions options;
  /// The suite decides the default math mode, and which modes there are.
  const Suite* suite = &classic_suite();
  /// The devices train one model together.
  bool together = false;
  /// A rank under a launcher takes only this one of the GPUs that the selector picks, counting
  /// round again after the last.
  std::optional<int> nth_gpu;
  /// Ranks that may run on the same cores divide them.
  CoreShare core_share;
};

/// Throws UsageError if the request asks for a half type that the suite does not run in.
void require_math(const Suite& suite, const DeviceRequest& request);

/// Holds what is known of a card that was asked for and cannot be used.
struct UnusableGpu {
  /// This is empty if the driver does not list the card.
  std::optional<Device> device;
  /// Holds the card's PCI address if the card shows on the bus alone.
  std::string pci;
  std::string reason;
};

struct DeviceChoice {
  /// `choose_devices` returns at least one device. Each GPU here has run a convolution.
  std::vector<Device> devices;
  /// Each says why a device that should be usable is not. The command goes on, and exits 3.
  std::vector<std::string> faults;
  /// Each says why a kind of device is left out, where that is not a fault.
  std::vector<std::string> notes;
  std::vector<UnusableGpu> unusable;
};

/// Means that the command cannot start. It prints the message and exits 3.
class DeviceUnusable : public std::runtime_error {
 public:
  explicit DeviceUnusable(const std::string& message, DeviceChoice choice = {})
      : std::runtime_error(message), choice_(std::make_shared<DeviceChoice>(std::move(choice))) {}

  /// Returns what the search found, which may include no device.
  const DeviceChoice& choice() const { return *choice_; }

 private:
  std::shared_ptr<const DeviceChoice> choice_;
};

/// Returns the cause and the fix after a GPU has failed or, given no number, after none was found.
/// Returns an empty string if it finds no fault.
using Diagnose = std::function<std::string(std::optional<int> gpu_number, int mig_device)>;

/// Throws UsageError if --device cannot take that value.
void require_selector(std::string_view selector);

/// Finds and tries the devices, using NVIDIA's libraries only through `run_job`. Throws UsageError
/// or DeviceUnusable.
DeviceChoice choose_devices(const DeviceRequest& request, const JobRunner& run_job,
                            const Diagnose& diagnose = {});

/// Returns the one device, or throws UsageError if there are several.
const Device& only_device(const std::vector<Device>& devices);

}  // namespace trainmark
