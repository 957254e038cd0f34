#include "gpu_backend/nvidia/driver_api.h"

#include <fmt/format.h>

#include "gpu_backend/gpu_backend.h"
#include "gpu_backend/nvidia/errors.h"
#include "gpu_backend/nvidia/libraries.h"

namespace trainmark::gpu {
namespace {

DriverApi load_driver_api() {
  const platform::DynamicLibrary library = open_nvidia_library(NvidiaLibrary::kDriver);
  DriverApi api;
  try {
    TRAINMARK_DRIVER_FUNCTIONS(TRAINMARK_API_LOAD)
  } catch (const platform::LibraryError& error) {
    throw GpuError(GpuError::Source::kDriver,
                   fmt::format("NVIDIA's driver is too old ({})", error.what()),
                   "Update the driver.");
  }
  return api;
}

}  // namespace

const DriverApi& driver() {
  static const DriverApi api = load_driver_api();
  return api;
}

void check(CUresult result, const char* doing) {
  if (result == CUDA_SUCCESS) return;
  const char* name = nullptr;
  if (driver().cuGetErrorName(result, &name) != CUDA_SUCCESS) name = "unknown to it";
  const auto code = static_cast<int>(result);
  const DriverError error = driver_error(code);
  throw GpuError(GpuError::Source::kDriver,
                 fmt::format("NVIDIA's driver could not {} (error {}, {}): {}", doing, code, name,
                             error.meaning),
                 error.cure, code);
}

}  // namespace trainmark::gpu
