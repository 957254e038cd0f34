#pragma once

// The toolkit often lacks nvml.h, so the few calls are typed by hand. NVIDIA never changes a
// function under its name: a change gets a new _vN suffix. Enumerations are ints, a card is an
// opaque pointer, and every call returns a status.

#include <array>
#include <optional>
#include <string>

#include "gpu_backend/nvidia/nvml.h"
#include "platform/dynamic_library.h"

namespace trainmark {

struct NvmlLibrary {
  platform::DynamicLibrary file;
};

namespace nvml {

inline constexpr int kSuccess = 0;
inline constexpr int kInsufficientSize = 7;
inline constexpr int kFunctionNotFound = 13;

/// This is the size of the longest of NVML's name, UUID and version buffers.
inline constexpr unsigned kTextBytes = 96;

template <class... Arguments>
int call(const NvmlLibrary& library, const char* name, Arguments... arguments) {
  const auto function = reinterpret_cast<int (*)(Arguments...)>(library.file.find(name));
  return function != nullptr ? function(arguments...) : kFunctionNotFound;
}

/// Calls a function whose last parameter points to its result.
template <class Result, class... Arguments>
std::optional<Result> query(const NvmlLibrary& library, const char* name, Arguments... arguments) {
  Result result{};
  if (call(library, name, arguments..., &result) != kSuccess) return std::nullopt;
  return result;
}

template <class... Arguments>
std::optional<std::string> text(const NvmlLibrary& library, const char* name,
                                Arguments... arguments) {
  std::array<char, kTextBytes + 1> buffer{};
  if (call(library, name, arguments..., buffer.data(), kTextBytes) != kSuccess) return std::nullopt;
  return buffer.data();
}

/// Returns whether the card is a vGPU that is seen from inside its virtual machine.
inline bool is_virtual_gpu(const NvmlLibrary& library, void* device) {
  constexpr int kGuestVgpu = 2;
  return query<int>(library, "nvmlDeviceGetVirtualizationMode", device) == kGuestVgpu;
}

void add_nvlinks(const NvmlLibrary& library, void* device, CardRatings& ratings);

MemoryErrors memory_errors(const NvmlLibrary& library, void* device);

}  // namespace nvml
}  // namespace trainmark
