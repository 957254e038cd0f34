#include <fmt/format.h>

#include "gpu_backend/card_ratings.h"
#include "gpu_backend/nvidia/nvml/nvml_calls.h"

namespace trainmark::nvml {
namespace {

constexpr unsigned kMostLinks = 18;
constexpr int kFarEndIsACard = 0, kFarEndIsASwitch = 2;
/// These are NVML_FI_DEV_NVLINK_SPEED_MBPS_COMMON, and NVML_FI_DEV_NVLINK_GET_SPEED for later
/// cards.
constexpr unsigned kSpeedFields[] = {90, 164};

/// Mirrors nvmlPciInfo_t.
struct PciInfo {
  std::array<char, 16> legacy_name;
  unsigned domain, bus, device, device_id, subsystem_id;
  std::array<char, 32> name;
};

/// Mirrors nvmlFieldValue_t, for a field that is an unsigned int.
struct FieldValue {
  unsigned field, link;
  int64_t timestamp, latency;
  int type, status;
  alignas(8) unsigned value;
};

std::optional<double> link_gb_per_second(const NvmlLibrary& library, void* device, unsigned link) {
  for (const unsigned field : kSpeedFields) {
    FieldValue answer{.field = field, .link = link};
    const int status = call(library, "nvmlDeviceGetFieldValues", device, 1, &answer);
    if (status == kSuccess && answer.status == kSuccess && answer.value > 0)
      return answer.value / 1e3;
  }
  return std::nullopt;
}

}  // namespace

void add_nvlinks(const NvmlLibrary& library, void* device, CardRatings& ratings) {
  for (unsigned link = 0; link < kMostLinks; ++link) {
    if (query<int>(library, "nvmlDeviceGetNvLinkState", device, link) != 1) continue;
    const auto kind = query<int>(library, "nvmlDeviceGetNvLinkRemoteDeviceType", device, link);
    const auto pci = query<PciInfo>(library, "nvmlDeviceGetNvLinkRemotePciInfo_v2", device, link);
    if (kind == kFarEndIsASwitch) {
      ratings.nvlinks.emplace_back();
    } else if (kind == kFarEndIsACard && pci) {
      ratings.nvlinks.push_back(
          fmt::format("{:04x}:{:02x}:{:02x}.0", pci->domain, pci->bus, pci->device));
    }
    if (!ratings.nvlink_gb_per_second)
      ratings.nvlink_gb_per_second = link_gb_per_second(library, device, link);
  }
}

}  // namespace trainmark::nvml
