#include "gpu_backend/nvidia/cublas_api.h"

#include <fmt/format.h>

#include "gpu_backend/gpu_backend.h"
#include "gpu_backend/nvidia/libraries.h"

namespace trainmark::gpu {
namespace {

[[noreturn]] void refuse_incomplete(const platform::LibraryError& error) {
  throw GpuError(GpuError::Source::kCublas, fmt::format("cuBLAS is incomplete ({})", error.what()),
                 "Install cuBLAS again.");
}

CublasApi load_cublas_api() {
  const platform::DynamicLibrary library = open_nvidia_library(NvidiaLibrary::kCublas);
  CublasApi api;
  try {
    TRAINMARK_CUBLAS_FUNCTIONS(TRAINMARK_API_LOAD)
  } catch (const platform::LibraryError& error) {
    refuse_incomplete(error);
  }
  return api;
}

CublasLtApi load_lt() {
  const platform::DynamicLibrary library = open_nvidia_library(NvidiaLibrary::kCublasLt);
  CublasLtApi api;
  try {
    TRAINMARK_CUBLAS_LT_FUNCTIONS(TRAINMARK_API_LOAD)
  } catch (const platform::LibraryError& error) {
    refuse_incomplete(error);
  }
  return api;
}

int version_part(libraryPropertyType part) {
  int value = 0;
  check(cublas().cublasGetProperty(part, &value), "tell its version");
  return value;
}

}  // namespace

const CublasApi& cublas() {
  static const CublasApi api = load_cublas_api();
  return api;
}

const CublasLtApi& cublas_lt() {
  static const CublasLtApi api = load_lt();
  return api;
}

std::string cublas_version() {
  return fmt::format("{}.{}.{}", version_part(MAJOR_VERSION), version_part(MINOR_VERSION),
                     version_part(PATCH_LEVEL));
}

void check(cublasStatus_t status, const char* doing) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  throw GpuError(
      GpuError::Source::kCublas,
      fmt::format("cuBLAS could not {} ({})", doing, cublas().cublasGetStatusName(status)),
      status == CUBLAS_STATUS_ALLOC_FAILED ? "Memory ran out, and `trainmark doctor` looks for why."
                                           : kAskDoctor,
      status);
}

}  // namespace trainmark::gpu
