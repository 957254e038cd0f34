// Reads a card's memory errors and its Xid events.

#include "gpu_backend/nvidia/nvml.h"
#include "gpu_backend/nvidia/nvml/nvml_calls.h"

namespace trainmark {
namespace {

using namespace nvml;

constexpr int kCorrected = 0;
constexpr int kUncorrected = 1;
constexpr int kSinceDriverLoad = 0;
constexpr uint64_t kXidEvent = 0x8;
/// An event that concerns the whole card has this in place of a MIG instance's id.
constexpr unsigned kNoInstance = 0xffffffff;

/// Mirrors nvmlEventData_t.
struct Event {
  void* device;
  uint64_t type, xid;
  unsigned gpu_instance, compute_instance;
};
static_assert(sizeof(Event) == 32);

}  // namespace

MemoryErrors nvml::memory_errors(const NvmlLibrary& library, void* device) {
  const auto ecc_errors = [&](int kind) {
    return query<uint64_t>(library, "nvmlDeviceGetTotalEccErrors", device, kind, kSinceDriverLoad);
  };
  MemoryErrors errors{.corrected_ecc = ecc_errors(kCorrected),
                      .uncorrected_ecc = ecc_errors(kUncorrected)};
  // Cards from Ampere on remap rows, and earlier ones retire pages.
  unsigned corrected = 0, uncorrected = 0, pending = 0, failed = 0;
  if (call(library, "nvmlDeviceGetRemappedRows", device, &corrected, &uncorrected, &pending,
           &failed) == kSuccess) {
    errors.remapped_rows = corrected + uncorrected;
    errors.repair_pending = pending != 0;
    errors.remapping_failed = failed != 0;
  } else {
    errors.repair_pending =
        query<int>(library, "nvmlDeviceGetRetiredPagesPendingStatus", device).value_or(0) != 0;
  }
  return errors;
}

MemoryErrors NvmlCard::memory_errors() const { return nvml::memory_errors(*library_, device_); }

std::optional<XidWatch> NvmlCard::watch_xids() const {
  const auto event_set = query<void*>(*library_, "nvmlEventSetCreate");
  if (!event_set) return std::nullopt;
  XidWatch watch;
  watch.library_ = library_;
  watch.event_set_.reset(
      *event_set, [library = library_](void* set) { call(*library, "nvmlEventSetFree", set); });
  // NVML takes only a whole card here, and tags each event with the instance that it concerns.
  if (call(*library_, "nvmlDeviceRegisterEvents", device_, kXidEvent, *event_set) != kSuccess) {
    return std::nullopt;
  }
  if (instance_ != nullptr) {
    watch.gpu_instance_ = query<unsigned>(*library_, "nvmlDeviceGetGpuInstanceId", instance_);
  }
  return watch;
}

std::vector<int> XidWatch::take() const {
  // A failing card can report errors without end, and the caller must get its turn.
  constexpr int kMostEvents = 256;
  constexpr unsigned kTimeoutMs = 0;
  std::vector<int> xids;
  for (int count = 0; count < kMostEvents; ++count) {
    Event event{};
    if (call(*library_, "nvmlEventSetWait_v2", event_set_.get(), &event, kTimeoutMs) != kSuccess) {
      break;
    }
    const bool is_own =
        !gpu_instance_ || event.gpu_instance == kNoInstance || event.gpu_instance == *gpu_instance_;
    if (event.type == kXidEvent && is_own) xids.push_back(static_cast<int>(event.xid));
  }
  return xids;
}

}  // namespace trainmark
