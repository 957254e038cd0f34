#include "gpu_backend/card_ratings.h"

#include "gpu_backend/cards.h"
#include "gpu_backend/nvidia/card_names.h"
#include "gpu_backend/nvidia/nvml.h"

namespace trainmark {
namespace {

/// The driver answers 0 for some figures that it does not know.
std::optional<int> positive_attribute(CUdevice device, CUdevice_attribute which) {
  int value = 0;
  if (gpu::driver().cuDeviceGetAttribute(&value, which, device) != CUDA_SUCCESS || value <= 0) {
    return std::nullopt;
  }
  return value;
}

std::optional<int> megahertz(std::optional<int> kilohertz) {
  if (!kilohertz) return std::nullopt;
  return (*kilohertz + 500) / 1000;
}

bool has_laptop_name(const std::string& name) {
  return name.find("Laptop") != std::string::npos || name.find("Max-Q Design") != std::string::npos;
}

}  // namespace

CardRatings card_ratings(int device) {
  const gpu::Card card = gpu::listed_card(device);
  const auto ask = [&](CUdevice_attribute which) { return positive_attribute(card.device, which); };
  // NVML's highest clock is the top of the card's voltage curve, which a GeForce never reaches
  // under load. The driver's clock is the one on the box.
  CardRatings ratings{.compute_capability = card.info.compute_capability,
                      .multiprocessors = card.info.multiprocessors,
                      .sm_clock_mhz = megahertz(ask(CU_DEVICE_ATTRIBUTE_CLOCK_RATE)),
                      .memory_clock_mhz = megahertz(ask(CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE)),
                      .memory_bus_bits = ask(CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH),
                      .laptop = has_laptop_name(card.info.name),
                      .mig_instance = is_mig_uuid(card.info.uuid),
                      .shares_host_memory = card.info.shares_host_memory};
  if (const auto managed = NvmlCard::open(card.info.uuid)) managed->add_ratings(ratings);
  return ratings;
}

}  // namespace trainmark
