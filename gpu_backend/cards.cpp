#include "gpu_backend/cards.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>

#include "gpu_backend/nvidia/card_names.h"
#include "gpu_backend/nvidia/cublas_api.h"
#include "gpu_backend/nvidia/cudnn_api.h"
#include "gpu_backend/nvidia/requirements.h"

namespace trainmark {
namespace gpu {
namespace {

using Source = GpuError::Source;

/// Turns 1000 * major + 10 * minor into text such as "13.0".
std::string cuda_release(int version) {
  return fmt::format("{}.{}", version / 1000, version % 1000 / 10);
}

int driver_version() {
  int version = 0;
  check(driver().cuDriverGetVersion(&version), "tell its version");
  return version;
}

int attribute(CUdevice device, CUdevice_attribute which) {
  int value = 0;
  check(driver().cuDeviceGetAttribute(&value, which, device), "describe a card");
  return value;
}

std::string uuid_of(CUdevice device, std::string_view name) {
  CUuuid uuid{};
  check(driver().cuDeviceGetUuid_v2(&uuid, device), "identify a card");
  return device_uuid(std::bit_cast<std::array<unsigned char, 16>>(uuid), name);
}

GpuInfo describe(CUdevice device) {
  std::array<char, 256> name{};
  check(driver().cuDeviceGetName(name.data(), name.size() - 1, device), "name a card");
  size_t memory_bytes = 0;
  check(driver().cuDeviceTotalMem(&memory_bytes, device), "describe a card");
  const auto ask = [&](CUdevice_attribute which) { return attribute(device, which); };
  return {.name = name.data(),
          .uuid = uuid_of(device, name.data()),
          .pci = fmt::format("{:04x}:{:02x}:{:02x}.0", ask(CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID),
                             ask(CU_DEVICE_ATTRIBUTE_PCI_BUS_ID),
                             ask(CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID)),
          .compute_capability = 10 * ask(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
                                ask(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR),
          .multiprocessors = ask(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
          .memory_bytes = memory_bytes,
          .cuda_driver = cuda_release(driver_version()),
          .shares_host_memory = ask(CU_DEVICE_ATTRIBUTE_INTEGRATED) != 0};
}

/// Sorts the cards by bus as nvidia-smi does, since the driver puts the fastest card first.
std::vector<Card> cards_in_bus_order() {
  int count = 0;
  if (const CUresult started = driver().cuInit(0); started != CUDA_ERROR_NO_DEVICE) {
    check(started, "start");
    check(driver().cuDeviceGetCount(&count), "count the cards");
  }
  if (count == 0) {
    throw GpuError(Source::kNoDevice, "NVIDIA's driver sees no card",
                   "If there is one, `trainmark doctor` says why.", CUDA_ERROR_NO_DEVICE);
  }
  std::vector<Card> cards(count);
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    check(driver().cuDeviceGet(&cards[ordinal].device, ordinal), "open a card");
    cards[ordinal].info = describe(cards[ordinal].device);
  }
  std::ranges::stable_sort(cards, {}, [](const Card& card) { return card.info.pci; });
  for (int index = 0; index < count; ++index) cards[index].info.index = index;
  return cards;
}

/// A driver runs every release of its own major version of CUDA, and all earlier ones.
void require_driver_for(int cuda_version, Source source, const std::string& what) {
  const int major = cuda_version / 1000, driver_major = driver_version() / 1000;
  if (major <= driver_major) return;
  const char* alternative = driver_major >= 12 ? ", or use one built for CUDA 12" : "";
  throw GpuError(source,
                 fmt::format("{} is built for CUDA {}, and the driver runs CUDA {} at most", what,
                             major, cuda_release(driver_version())),
                 fmt::format("Update the driver to {} or newer{}.",
                             requirements::least_driver(major), alternative));
}

void require_turing(const GpuInfo& card, Source source, const std::string& what,
                    const std::string& cure) {
  if (card.compute_capability >= requirements::kTuring) return;
  throw GpuError(source,
                 fmt::format("{} needs compute capability {:.1f}, and the {} has {}.{}", what,
                             requirements::kTuring / 10.0, card.name, card.compute_capability / 10,
                             card.compute_capability % 10),
                 cure);
}

void require_compatible(const GpuInfo& card) {
  const auto cudnn_cuda = static_cast<int>(cudnn().cudnnGetCudartVersion());
  const std::string cudnn_name = "cuDNN " + cudnn_version();
  if (requirements::cudnn_needs_turing(static_cast<int>(cudnn().cudnnGetVersion()), cudnn_cuda)) {
    require_turing(
        card, Source::kCudnn, cudnn_name,
        fmt::format("Install cuDNN {} with CUDA 12.", requirements::kLastCudnnBeforeTuring));
  }
  if (CUDA_VERSION >= requirements::kFirstCudaNeedingTuring) {
    require_turing(card, Source::kBuild, "a trainmark built with CUDA " + gpu_toolkit_version(),
                   "Build it with CUDA 12.");
  }
  require_driver_for(CUDA_VERSION, Source::kBuild, "this trainmark");
  require_driver_for(cudnn_cuda, Source::kCudnn, cudnn_name);
  require_driver_for(1000 * std::stoi(cublas_version()), Source::kCublas,
                     "cuBLAS " + cublas_version());
}

}  // namespace

Card listed_card(int index) {
  const std::vector<Card> cards = cards_in_bus_order();
  if (index < 0 || index >= std::ssize(cards)) {
    throw GpuError(Source::kNoDevice,
                   fmt::format("there is no card {}: the driver sees {}", index, cards.size()),
                   "Cards are numbered from 0.");
  }
  return cards[index];
}

Card usable_card(int index) {
  Card card = listed_card(index);
  require_compatible(card.info);
  return card;
}

}  // namespace gpu

std::string gpu_toolkit_version() { return gpu::cuda_release(CUDA_VERSION); }

std::vector<int> gpu_architectures() { return {TRAINMARK_GPU_ARCHITECTURES}; }

std::vector<GpuInfo> list_gpus() {
  std::vector<GpuInfo> gpus;
  for (const gpu::Card& card : gpu::cards_in_bus_order()) gpus.push_back(card.info);
  return gpus;
}

GpuLibraries gpu_libraries() {
  return {.cudnn = gpu::cudnn_version(), .cublas = gpu::cublas_version()};
}

}  // namespace trainmark
