#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "platform/dynamic_library.h"

namespace trainmark {

enum class NvidiaLibrary : uint8_t { kDriver, kNvml, kCudnn, kCublas, kCublasLt, kNccl };

/// Opens one of NVIDIA's libraries, which no other code does. Throws GpuError.
platform::DynamicLibrary open_nvidia_library(NvidiaLibrary library);

/// Records what came of looking for one file, and loading it.
struct LibraryState {
  /// The path is empty if there is no such file.
  std::string path;
  /// Completes the phrase "found through".
  std::string origin;
  bool on_path = false;
  /// Holds the loader's message, if it refused the file.
  std::string error;

  bool loaded() const { return !path.empty() && error.empty(); }
};

struct CudnnPart {
  std::string name;  // "graph"
  /// Describes the part's file in the folder of cuDNN's own.
  LibraryState state;
  /// If that folder lacks the part, this names a file that the system's loader would take instead.
  std::string stray;
};

struct Installation {
  LibraryState cudnn;
  std::vector<CudnnPart> parts;
  int cudnn_version = 0;  // It is 91900 for 9.19.0, and 0 if cuDNN cannot be asked.
  int cudnn_cuda = 0;     // Gives the CUDA that cuDNN was built for, such as 12080 for 12.8.
  LibraryState cublas;
  int cublas_major = 0;
  LibraryState cublas_lt;
  /// cuDNN compiles its attention, and some fused convolutions, with NVRTC.
  LibraryState nvrtc;
};

/// Finds and loads cuDNN, its parts and the cuBLAS that goes with it, on the first call.
const Installation& nvidia_installation();

/// Finds and loads NCCL on the first call. Only --together needs it.
const LibraryState& nccl_library();
/// Returns a version such as "2.28.9". Throws GpuError if NCCL is missing or too old.
std::string nccl_version();

/// Returns the newest CUDA that the driver runs, such as 13000 for 13.0, or 0 without a driver.
int driver_cuda_version();

}  // namespace trainmark
