#include "platform/nvidia_system.h"

#include <fmt/format.h>

#include <fstream>
#include <sstream>

#include "platform/environment.h"
#include "platform/posix/system_files.h"

namespace trainmark::platform {
namespace {

namespace fs = std::filesystem;

#ifdef __aarch64__
constexpr const char* kDebianLibraries = "usr/lib/aarch64-linux-gnu";
#else
constexpr const char* kDebianLibraries = "usr/lib/x86_64-linux-gnu";
#endif

bool system_has(const char* relative) {
  std::error_code unreadable;
  return fs::exists(system_path(relative), unreadable);
}

/// Reads the release from a line such as "NVRM version: NVIDIA UNIX x86_64 Kernel Module 580.65.06
/// Sun Jul 27 ...".
std::string kernel_module_release() {
  std::istringstream words(first_line(system_path("proc/driver/nvidia/version")));
  for (std::string word; words >> word;) {
    if (word.find_first_not_of("0123456789.") == std::string::npos) return word;
  }
  return {};
}

/// Returns the folders that ldconfig gathers the loader's cache from.
std::vector<fs::path> loader_folders() {
  std::vector<fs::path> files = entries_of(system_path("etc/ld.so.conf.d"));
  std::erase_if(files, [](const fs::path& file) { return file.extension() != ".conf"; });
  files.push_back(system_path("etc/ld.so.conf"));
  std::vector<fs::path> folders;
  for (const fs::path& file : files) {
    std::ifstream lines(file);
    for (std::string line; std::getline(lines, line);) {
      if (line.starts_with('/')) folders.push_back(system_path(fs::path(line).relative_path()));
    }
  }
  for (const char* folder : {kDebianLibraries, "usr/lib64", "usr/lib"})
    folders.push_back(system_path(folder));
  return folders;
}

/// Returns the folders that a variable such as PATH lists.
std::vector<fs::path> folders_in(const char* variable) {
  std::vector<fs::path> folders;
  std::istringstream list(environment_variable(variable).value_or(""));
  for (std::string folder; std::getline(list, folder, ':');) {
    if (!folder.empty()) folders.emplace_back(folder);
  }
  return folders;
}

void add_wheels(std::vector<LibraryPlace>& places) {
  const std::string origin = "pip's NVIDIA wheels";
  std::vector<fs::path> prefixes = folders_in("VIRTUAL_ENV");
  for (const fs::path& conda : folders_in("CONDA_PREFIX")) prefixes.push_back(conda);
  for (const fs::path& home : folders_in("HOME")) prefixes.push_back(home / ".local");
  for (const fs::path& bin : folders_in("PATH")) prefixes.push_back(bin.parent_path());
  for (const fs::path& prefix : prefixes) {
    places.push_back(
        {origin,
         prefix,
         {"lib/python3*/site-packages/nvidia/*/lib", "lib/python3*/dist-packages/nvidia/*/lib"}});
  }
  for (const fs::path& folder : folders_in("PYTHONPATH"))
    places.push_back({origin, folder, wheel_patterns()});
}

}  // namespace

NvidiaSystem nvidia_system() {
  const std::string kernel = first_line(system_path("proc/sys/kernel/osrelease"));
  return {.os = Os::kLinux,
          .wsl = kernel.find("microsoft") != std::string::npos || system_has("dev/dxg"),
          .container = system_has(".dockerenv") || system_has("run/.containerenv") ||
                       system_has(".singularity.d") || system_has("run/secrets/kubernetes.io"),
          .kernel_module = kernel_module_release(),
          .device_files = system_has("dev/nvidiactl")};
}

std::vector<fs::path> cuda_driver_files() {
  return {"libcuda.so.1", system_path("usr/lib/wsl/lib/libcuda.so.1")};
}

std::vector<fs::path> nvml_files() {
  return {"libnvidia-ml.so.1", system_path("usr/lib/wsl/lib/libnvidia-ml.so.1")};
}

std::string cuda_library_file(std::string_view stem, std::string_view version) {
  return fmt::format("lib{}.so.{}", stem, version);
}

std::vector<LibraryPlace> library_places(const fs::path& build_folder) {
  std::vector<LibraryPlace> places;
  for (const fs::path& folder : folders_in("LD_LIBRARY_PATH"))
    places.push_back({.origin = "LD_LIBRARY_PATH", .root = folder, .on_path = true});
  for (const fs::path& folder : folders_in(kWheelsVariable))
    places.push_back({"pip's NVIDIA wheels", folder, wheel_patterns()});
  for (const fs::path& folder : loader_folders())
    places.push_back({.origin = "the system's library path", .root = folder, .on_path = true});
  for (const char* variable : {"CUDNN_HOME", "CUDNN_PATH", "CUDA_PATH", "CUDA_HOME"}) {
    for (const fs::path& root : folders_in(variable))
      places.push_back({variable, root, {"lib64", "lib", "targets/*/lib", ""}});
  }
  if (!build_folder.empty())
    places.push_back({"the folder it was built with", system_path(build_folder.relative_path())});
  places.push_back({"NVIDIA's default folders",
                    system_path(""),
                    {"usr/local/cuda/lib64", "usr/local/cuda*/lib64", "opt/cuda/lib64",
                     std::string(kDebianLibraries) + "/libcublas/*"}});
  for (const fs::path& conda : folders_in("CONDA_PREFIX"))
    places.push_back({"a conda environment", conda, {"lib"}});
  add_wheels(places);
  return places;
}

std::vector<std::string> wheel_patterns() { return {"nvidia/*/lib"}; }

}  // namespace trainmark::platform
