#include "gpu_backend/nvidia/libraries.h"

#include <fmt/format.h>

#include <algorithm>
#include <string>

#include "gpu_backend/gpu_backend.h"
#include "gpu_backend/nvidia/library_search.h"
#include "platform/nvidia_system.h"
#include "platform/utf8.h"

// Loaders match a name against the libraries already loaded before they search for it. So loading
// by full path all that cuDNN will later open by name works off the path, and keeps a part of
// another installation from being taken.

namespace trainmark {
namespace {

namespace fs = std::filesystem;
using platform::DynamicLibrary;
using Source = GpuError::Source;

/// Each of cuDNN's parts is listed after those that it needs.
constexpr const char* kParts[] = {
    "graph", "ops", "cnn", "adv", "heuristic", "engines_precompiled", "engines_runtime_compiled"};
/// Only releases after 9.20 have these parts.
constexpr const char* kLaterParts[] = {"engines_tensor_ir", "ext"};

constexpr const char* kCure = "If there is an NVIDIA card, run `trainmark doctor`.";

DynamicLibrary open_first(const std::vector<fs::path>& files, const std::string& title) {
  std::string why;
  for (const fs::path& file : files) {
    try {
      return DynamicLibrary(file);
    } catch (const platform::LibraryError& error) {
      if (why.empty()) why = error.what();
    }
  }
  throw GpuError(Source::kNoDriver, title + " cannot be loaded (" + why + ")", kCure);
}

LibraryState load(const LibraryFile& file) {
  LibraryState state{platform::to_utf8(file.path), file.origin, file.on_path};
  try {
    if (file.found()) const DynamicLibrary library(file.path);
  } catch (const platform::LibraryError& error) {
    state.error = error.what();
  }
  return state;
}

LibraryFile beside(LibraryFile file, const std::string& stem, const std::string& version) {
  std::error_code unreadable;
  file.path.replace_filename(platform::cuda_library_file(stem, version));
  return fs::exists(file.path, unreadable) ? file : LibraryFile();
}

CudnnPart load_part(const std::string& name, const LibraryFile& cudnn,
                    const LibrarySearch& search) {
  CudnnPart part{name, load(beside(cudnn, "cudnn_" + name, "9"))};
  if (!part.state.path.empty()) return part;
  const std::vector<LibraryFile> others = search.all("cudnn_" + name, "9");
  const auto stray = std::ranges::find_if(others, &LibraryFile::on_path);
  if (stray != others.end()) part.stray = platform::to_utf8(stray->path);
  return part;
}

void load_cudnn(const LibrarySearch& search, int driver_major, Installation& installed) {
  const LibraryFile file = search.cudnn(driver_major);
  if (!file.found()) return;
  for (const char* name : kParts) installed.parts.push_back(load_part(name, file, search));
  for (const char* name : kLaterParts) {
    const CudnnPart part = load_part(name, file, search);
    if (!part.state.path.empty()) installed.parts.push_back(part);
  }
  installed.cudnn = load(file);
  // Without its graph part, cuDNN answers any call by ending the process.
  if (!installed.cudnn.loaded() || !installed.parts.front().state.loaded()) return;
  try {
    const DynamicLibrary cudnn(file.path);
    installed.cudnn_version = static_cast<int>(cudnn.function<size_t (*)()>("cudnnGetVersion")());
    installed.cudnn_cuda =
        static_cast<int>(cudnn.function<size_t (*)()>("cudnnGetCudartVersion")());
  } catch (const platform::LibraryError& error) {
    installed.cudnn.error = error.what();
  }
}

/// On Windows NVRTC opens its built-in headers by name, which fails off the path.
LibraryState load_nvrtc(LibraryFile file) {
  LibraryState state = load(file);
  std::error_code unreadable;
  for (const fs::path& sibling : fs::directory_iterator(file.path.parent_path(), unreadable)) {
    file.path = sibling;
    if (platform::to_utf8(sibling.filename()).starts_with("nvrtc-builtins64_")) load(file);
  }
  return state;
}

void load_cublas(const LibrarySearch& search, int driver_major, Installation& installed) {
  const int wanted = installed.cudnn_cuda > 0 ? installed.cudnn_cuda / 1000 : driver_major;
  for (const int major : {std::max(wanted, 12), 13, 12}) {
    const std::string version = std::to_string(major);
    const LibraryFile file = search.first("cublas", version);
    if (!file.found()) continue;
    // If this fails, so does cuBLAS, whose error names it.
    installed.cublas_lt = load(beside(file, "cublasLt", version));
    installed.nvrtc = load_nvrtc(search.first("nvrtc", version));
    installed.cublas = load(file);
    installed.cublas_major = major;
    return;
  }
}

DynamicLibrary reopen(const LibraryState& state, Source source, const std::string& title,
                      const std::string& cure = kCure) {
  if (state.loaded()) return DynamicLibrary(platform::to_path(state.path));
  if (state.path.empty()) throw GpuError(source, title + " is not installed", cure);
  throw GpuError(source, title + " cannot be loaded (" + state.error + ")", cure);
}

std::string nccl_cure() {
  if (platform::nvidia_system().os == platform::Os::kWindows)
    return "NVIDIA makes it for Linux only, so run --together there or under WSL.";
  return fmt::format("Install NVIDIA's package libnccl2, or run `pip install nvidia-nccl-cu{}`.",
                     std::clamp(driver_cuda_version() / 1000, 12, 13));
}

/// Refuses a cuDNN that might work at first, and end the process at a later convolution.
DynamicLibrary open_cudnn(const Installation& installed) {
  const DynamicLibrary cudnn = reopen(installed.cudnn, Source::kCudnn, "cuDNN 9");
  for (const CudnnPart& part : installed.parts)
    reopen(part.state, Source::kCudnn, "cuDNN's " + part.name + " part");
  if (installed.cudnn_version < 90000)
    throw GpuError(Source::kCudnn, installed.cudnn.path + " is not cuDNN 9", kCure);
  if (installed.cublas_major != 0 && installed.cublas_major != installed.cudnn_cuda / 1000)
    throw GpuError(Source::kCudnn, "cuDNN and cuBLAS are for different versions of CUDA", kCure);
  return cudnn;
}

}  // namespace

int driver_cuda_version() {
  int version = 0;
  try {
    const DynamicLibrary driver = open_nvidia_library(NvidiaLibrary::kDriver);
    return driver.function<int (*)(int*)>("cuDriverGetVersion")(&version) == 0 ? version : 0;
  } catch (const std::runtime_error&) {
    return 0;
  }
}

const Installation& nvidia_installation() {
  static const Installation installation = [] {
    const LibrarySearch search;
    const int driver_major = driver_cuda_version() / 1000;
    Installation installed;
    load_cudnn(search, driver_major, installed);
    load_cublas(search, driver_major, installed);
    return installed;
  }();
  return installation;
}

const LibraryState& nccl_library() {
  static const LibraryState state = load(LibrarySearch().first("nccl", "2"));
  return state;
}

std::string nccl_version() {
  // This is the first release with ncclGetLastError. Up to 2.8 the major version counted thousands.
  constexpr int kLeastCode = 21300;
  int code = 0;
  open_nvidia_library(NvidiaLibrary::kNccl).function<int (*)(int*)>("ncclGetVersion")(&code);
  if (code < kLeastCode)
    throw GpuError(Source::kNccl, nccl_library().path + " is older than NCCL 2.13", nccl_cure());
  return fmt::format("{}.{}.{}", code / 10000, code / 100 % 100, code % 100);
}

DynamicLibrary open_nvidia_library(NvidiaLibrary library) {
  switch (library) {
    case NvidiaLibrary::kDriver:
      return open_first(platform::cuda_driver_files(), "NVIDIA's driver");
    case NvidiaLibrary::kNvml:
      return open_first(platform::nvml_files(), "NVML");
    case NvidiaLibrary::kCudnn:
      return open_cudnn(nvidia_installation());
    case NvidiaLibrary::kCublasLt:
      return reopen(nvidia_installation().cublas_lt, Source::kCublas, "cuBLASLt, beside cuBLAS,");
    case NvidiaLibrary::kNccl:
      return reopen(nccl_library(), Source::kNccl, "NCCL", nccl_cure());
    case NvidiaLibrary::kCublas:
      break;
  }
  return reopen(nvidia_installation().cublas, Source::kCublas, "cuBLAS 12 or 13");
}

}  // namespace trainmark
