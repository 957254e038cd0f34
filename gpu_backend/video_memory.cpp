#include "gpu_backend/video_memory.h"

#include <algorithm>

#include "platform/dynamic_library.h"

// The calls are those of d3dkmthk.h, which MinGW and Linux lack, so their structs are typed here.
// Each returns an NTSTATUS, which is 0 for success.

namespace trainmark::gpu {
namespace {

#ifdef _WIN32
constexpr const char* kLibrary = "gdi32.dll";
#else
constexpr const char* kLibrary = "libdxcore.so";  // WSL offers the same calls here.
#endif

struct OpenAdapterFromLuid {
  std::array<char, 8> luid{};
  uint32_t adapter = 0;
};

}  // namespace

/// With its fields left at zero, this asks about the calling process and the card's own memory.
struct QueryVideoMemoryInfo {
  void* process = nullptr;
  uint32_t adapter = 0;
  uint32_t segment_group = 0;
  uint64_t budget = 0, current_usage = 0, current_reservation = 0, available_for_reservation = 0;
  uint32_t physical_adapter = 0;
};

struct VideoMemoryBudget::Adapter {
  uint32_t handle;
  int32_t (*query)(QueryVideoMemoryInfo*);
};

std::optional<VideoMemoryBudget> VideoMemoryBudget::open(const std::array<char, 8>& luid) {
  try {
    const platform::DynamicLibrary library(kLibrary);
    const auto query = library.function<decltype(Adapter::query)>("D3DKMTQueryVideoMemoryInfo");
    const auto close = library.function<int32_t (*)(const uint32_t*)>("D3DKMTCloseAdapter");
    const auto open_adapter =
        library.function<int32_t (*)(OpenAdapterFromLuid*)>("D3DKMTOpenAdapterFromLuid");
    OpenAdapterFromLuid request{.luid = luid};
    if (open_adapter(&request) != 0) return std::nullopt;
    VideoMemoryBudget budget;
    budget.adapter_.reset(new Adapter{request.adapter, query}, [close](const Adapter* adapter) {
      close(&adapter->handle);
      delete adapter;
    });
    return budget;
  } catch (const platform::LibraryError&) {
    return std::nullopt;
  }
}

std::optional<size_t> VideoMemoryBudget::bytes_left() const {
  QueryVideoMemoryInfo info{.adapter = adapter_->handle};
  if (adapter_->query(&info) != 0 || info.budget == 0) return std::nullopt;
  return info.budget - std::min(info.budget, info.current_usage);
}

}  // namespace trainmark::gpu
