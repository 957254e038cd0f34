#include "gpu_backend/nvidia/nvml_health.h"

#include <algorithm>
#include <span>

#include "gpu_backend/gpu_backend.h"
#include "gpu_backend/nvidia/libraries.h"
#include "gpu_backend/nvidia/nvml/nvml_calls.h"

namespace trainmark {
namespace {

using namespace nvml;

/// Mirrors nvmlMemory_t.
struct Memory {
  uint64_t total, free, used;
};

/// Mirrors nvmlGridLicensableFeatures_t, as version 4 of its call fills it in.
struct Licences {
  struct Feature {
    int code;
    unsigned licensed;
    std::array<char, 128> deprecated, product;
    unsigned enabled;
    std::array<unsigned, 4> expiry;
  };
  int supported;
  unsigned count;
  std::array<Feature, 3> features;
};
static_assert(sizeof(Licences) == 860);

DeviceMemoryUse memory_use(const NvmlLibrary& library, void* device) {
  const Memory memory =
      query<Memory>(library, "nvmlDeviceGetMemoryInfo", device).value_or(Memory{});
  return {text(library, "nvmlDeviceGetUUID", device).value_or(""), memory.total, memory.free};
}

bool lacks_licence(const NvmlLibrary& library, void* device) {
  const auto licences = query<Licences>(library, "nvmlDeviceGetGridLicensableFeatures_v4", device);
  if (!licences || licences->supported == 0 || licences->count == 0) return false;
  const size_t count = std::min<size_t>(licences->count, licences->features.size());
  return std::ranges::none_of(std::span(licences->features).first(count),
                              &Licences::Feature::licensed);
}

void read_memory_errors(const NvmlLibrary& library, void* device, CardHealth& health) {
  const MemoryErrors errors = memory_errors(library, device);
  health.uncorrected_ecc_errors = errors.uncorrected_ecc.value_or(0);
  health.repair_pending = errors.repair_pending;
  health.remapping_failed = errors.remapping_failed;
}

void read_mig(const NvmlLibrary& library, void* device, CardHealth& health) {
  unsigned now = 0, after_reset = 0;
  health.mig_mode =
      call(library, "nvmlDeviceGetMigMode", device, &now, &after_reset) == kSuccess && now != 0;
  if (!health.mig_mode) return;
  const unsigned most =
      query<unsigned>(library, "nvmlDeviceGetMaxMigDeviceCount", device).value_or(0);
  for (unsigned index = 0; index < most; ++index) {
    if (const auto instance =
            query<void*>(library, "nvmlDeviceGetMigDeviceHandleByIndex", device, index))
      health.mig_instances.push_back(memory_use(library, *instance));
  }
}

CardHealth examine_card(const NvmlLibrary& library, unsigned index) {
  void* device = nullptr;
  CardHealth health{.number = static_cast<int>(index),
                    .status = call(library, "nvmlDeviceGetHandleByIndex_v2", index, &device)};
  if (health.status != kSuccess) return health;
  health.whole = memory_use(library, device);
  health.virtual_gpu = is_virtual_gpu(library, device);
  health.unlicensed = health.virtual_gpu && lacks_licence(library, device);
  read_memory_errors(library, device, health);
  read_mig(library, device, health);
  return health;
}

}  // namespace

std::vector<CardHealth> card_health() {
  std::vector<CardHealth> cards;
  try {
    const NvmlLibrary library{open_nvidia_library(NvidiaLibrary::kNvml)};
    if (call(library, "nvmlInit_v2") != kSuccess) return {};
    const unsigned count = query<unsigned>(library, "nvmlDeviceGetCount_v2").value_or(0);
    for (unsigned index = 0; index < count; ++index) cards.push_back(examine_card(library, index));
  } catch (const GpuError&) {
    return {};
  }
  return cards;
}

}  // namespace trainmark
