#pragma once

// These functions say where this OS keeps NVIDIA's software, and what it shows of it without
// loading any.

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace trainmark::platform {

enum class Os : uint8_t { kLinux, kWindows };

struct NvidiaSystem {
  Os os = Os::kLinux;
  bool wsl = false;
  bool container = false;
  bool remote_desktop = false;
  /// This is the release of the loaded Linux kernel module, such as "580.65.06". It is empty if
  /// none is loaded.
  std::string kernel_module;
  /// This says whether the module's device files are there. A container has them only if it was
  /// given a GPU.
  bool device_files = false;
};

NvidiaSystem nvidia_system();

/// These return the names to try, in order, when loading the driver's library and NVML.
std::vector<std::filesystem::path> cuda_driver_files();
std::vector<std::filesystem::path> nvml_files();

/// Returns a library's file name. "cublas" and "13" give libcublas.so.13 or cublas64_13.dll.
std::string cuda_library_file(std::string_view stem, std::string_view version);

/// Describes folders that may hold cuDNN or cuBLAS.
struct LibraryPlace {
  /// These words follow "found through", as in "CUDNN_HOME" or "a conda environment".
  std::string origin;
  std::filesystem::path root;
  /// These are relative to the root. A part that ends in * stands for every folder that starts like
  /// it.
  std::vector<std::string> patterns = {""};
  /// This says whether the system's loader looks there.
  bool on_path = false;
};

/// The Python package sets this variable to the folder that it is installed in, where its extras
/// put NVIDIA's wheels.
inline constexpr const char* kWheelsVariable = "TRAINMARK_WHEELS";

/// Returns the places to search, the preferred first. `build_folder` held the libraries when
/// trainmark was built.
std::vector<LibraryPlace> library_places(const std::filesystem::path& build_folder);

/// Returns where `pip install --target` puts NVIDIA's libraries, as patterns below that target.
std::vector<std::string> wheel_patterns();

}  // namespace trainmark::platform
