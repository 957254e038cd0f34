#include "platform/nvidia_system.h"

#include <fmt/format.h>

#include <sstream>

#include "platform/environment.h"
#include "platform/process.h"
#include "platform/utf8.h"

namespace trainmark::platform {
namespace {

namespace fs = std::filesystem;

/// Returns the folders that a variable such as PATH lists. An entry may stand in quotes.
std::vector<fs::path> folders_in(const char* variable) {
  std::vector<fs::path> folders;
  std::istringstream list(environment_variable(variable).value_or(""));
  for (std::string folder; std::getline(list, folder, ';');) {
    std::erase(folder, '"');
    if (!folder.empty()) folders.push_back(to_path(folder));
  }
  return folders;
}

void add_wheels(std::vector<LibraryPlace>& places) {
  const auto add = [&](const char* variable, const std::string& site_packages) {
    std::vector<std::string> patterns = wheel_patterns();
    patterns.emplace_back("torch/lib");
    for (std::string& pattern : patterns) pattern.insert(0, site_packages);
    for (const fs::path& root : folders_in(variable))
      places.push_back({"pip's NVIDIA wheels", root, patterns});
  };
  for (const char* variable : {"VIRTUAL_ENV", "CONDA_PREFIX", "PATH"})
    add(variable, "Lib/site-packages/");
  add("APPDATA", "Python/Python3*/site-packages/");
  add("LOCALAPPDATA", "Programs/Python/Python3*/Lib/site-packages/");
  add("PYTHONPATH", "");
}

}  // namespace

NvidiaSystem nvidia_system() {
  return {.os = Os::kWindows,
          .remote_desktop = environment_variable("SESSIONNAME").value_or("").starts_with("RDP-")};
}

std::vector<fs::path> cuda_driver_files() { return {"nvcuda.dll"}; }

std::vector<fs::path> nvml_files() {
  std::vector<fs::path> files{"nvml.dll"};
  for (const fs::path& programs : folders_in("ProgramFiles"))
    files.push_back(programs / "NVIDIA Corporation" / "NVSMI" / "nvml.dll");
  return files;
}

std::string cuda_library_file(std::string_view stem, std::string_view version) {
  std::string digits(version);
  std::erase(digits, '.');
  return fmt::format("{}64_{}{}.dll", stem, digits, stem == "nvrtc" ? "0_0" : "");
}

std::vector<LibraryPlace> library_places(const fs::path& build_folder) {
  std::vector<LibraryPlace> places{
      {.origin = "trainmark's folder", .root = own_executable().parent_path(), .on_path = true}};
  for (const fs::path& folder : folders_in(kWheelsVariable))
    places.push_back({"pip's NVIDIA wheels", folder, wheel_patterns()});
  for (const fs::path& folder : folders_in("PATH"))
    places.push_back({.origin = "PATH", .root = folder, .on_path = true});
  // cuDNN's installer makes a folder for each CUDA release, such as bin\12.8.
  const std::vector<std::string> below_root = {"bin/x64", "bin", "bin/1*/x64", "bin/1*", ""};
  for (const char* variable : {"CUDNN_HOME", "CUDNN_PATH", "CUDA_PATH", "CUDA_HOME"}) {
    for (const fs::path& root : folders_in(variable))
      places.push_back({variable, root, below_root});
  }
  // The build knows the folder of the import libraries, lib or lib\x64.
  if (!build_folder.empty())
    places.push_back({"the folder it was built with", build_folder, {"../bin", "../../bin"}});
  for (const fs::path& programs : folders_in("ProgramFiles")) {
    for (const std::string product :
         {"NVIDIA/CUDNN/v*/", "NVIDIA GPU Computing Toolkit/CUDA/v*/"}) {
      places.push_back({"NVIDIA's default folders", programs, below_root});
      for (std::string& pattern : places.back().patterns) pattern.insert(0, product);
    }
  }
  for (const fs::path& conda : folders_in("CONDA_PREFIX"))
    places.push_back({"a conda environment", conda, {"Library/bin/x64", "Library/bin", "bin"}});
  add_wheels(places);
  return places;
}

std::vector<std::string> wheel_patterns() { return {"nvidia/*/bin/x86_64", "nvidia/*/bin"}; }

}  // namespace trainmark::platform
