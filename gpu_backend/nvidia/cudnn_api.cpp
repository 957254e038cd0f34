#include "gpu_backend/nvidia/cudnn_api.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "gpu_backend/gpu_backend.h"
#include "gpu_backend/nvidia/libraries.h"

namespace trainmark::gpu {
namespace {

CudnnApi load_cudnn_api() {
  const platform::DynamicLibrary library = open_nvidia_library(NvidiaLibrary::kCudnn);
  CudnnApi api;
  try {
    TRAINMARK_CUDNN_FUNCTIONS(TRAINMARK_API_LOAD)
  } catch (const platform::LibraryError& error) {
    throw GpuError(GpuError::Source::kCudnn, fmt::format("cuDNN is incomplete ({})", error.what()),
                   "Install cuDNN 9 again.");
  }
  return api;
}

const char* cure_for(cudnnStatus_t status) {
  switch (status) {
    case CUDNN_STATUS_SUBLIBRARY_VERSION_MISMATCH:
      return "Parts of two cuDNN installations are on the library path: remove one.";
    case CUDNN_STATUS_SUBLIBRARY_LOADING_FAILED:
    case CUDNN_STATUS_NOT_SUPPORTED_SUBLIBRARY_UNAVAILABLE:
      return "A part of cuDNN is missing: install cuDNN 9 again.";
    case CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED:
      return "Memory ran out, and `trainmark doctor` looks for why.";
    default:
      return kAskDoctor;
  }
}

}  // namespace

const CudnnApi& cudnn() {
  static const CudnnApi api = load_cudnn_api();
  return api;
}

std::string cudnn_version() {
  const size_t version = cudnn().cudnnGetVersion();
  return fmt::format("{}.{}.{}", version / 10000, version / 100 % 100, version % 100);
}

void check(cudnnStatus_t status, const char* doing) {
  if (status == CUDNN_STATUS_SUCCESS) return;
  std::array<char, 400> detail{};
  cudnn().cudnnGetLastErrorString(detail.data(), detail.size() - 1);
  std::ranges::replace(detail, '\n', ' ');
  throw GpuError(
      GpuError::Source::kCudnn,
      fmt::format("cuDNN could not {} ({}{}{})", doing, cudnn().cudnnGetErrorString(status),
                  detail[0] != 0 ? ": " : "", detail.data()),
      cure_for(status), status);
}

}  // namespace trainmark::gpu
