#include "platform/memory.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

#include "platform/posix/system_files.h"

namespace trainmark::platform {
namespace {

constexpr double kKibibyte = 1024;
constexpr double kUnlimited = 0x1p62;

/// Each version of cgroups has its own names for these files and keys. Beyond memory.high a process
/// is not killed, but the kernel holds it back so hard that its times mean nothing.
struct CgroupNames {
  const char *limit, *usage, *active_cache, *inactive_cache;
};
constexpr CgroupNames kCgroupLimits[] = {
    {"memory.high", "memory.current", "active_file ", "inactive_file "},
    {"memory.max", "memory.current", "active_file ", "inactive_file "},
    {"memory.limit_in_bytes", "memory.usage_in_bytes", "total_active_file ",
     "total_inactive_file "},
};

double meminfo_bytes(const char* key) {
  const std::optional<double> kibibytes = number_after(system_path("proc/meminfo"), key);
  return kibibytes ? *kibibytes * kKibibyte : kUnlimited;
}

// Usage counts the file cache, which the kernel gives up before it refuses memory.
double held_bytes(const std::filesystem::path& group, const CgroupNames& names) {
  return number_after(group / names.usage).value_or(0) -
         number_after(group / "memory.stat", names.active_cache).value_or(0) -
         number_after(group / "memory.stat", names.inactive_cache).value_or(0);
}

/// Returns what a limit such as `ulimit -v` leaves. `key` names what counts against it.
double left_under(int resource, const char* key) {
  rlimit limit{};
  if (getrlimit(resource, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) return kUnlimited;
  return static_cast<double>(limit.rlim_cur) -
         number_after("/proc/self/status", key).value_or(0) * kKibibyte;
}

/// Takes over the file, which may be the -1 of a call that has just failed.
SharedMemory map_shared(int file, size_t bytes) {
  const bool sized = file >= 0 && ftruncate(file, static_cast<off_t>(bytes)) == 0;
  void* start =
      sized ? mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE, file, 0)
            : MAP_FAILED;
  if (start == MAP_FAILED) {
    const int error = errno;
    close(file);
    throw std::system_error(error, std::system_category(), "cannot share memory between processes");
  }
  const auto release = [file, bytes](std::byte* data) {
    munmap(data, bytes);
    close(file);
  };
  return {{static_cast<std::byte*>(start), release},
          bytes,
          fmt::format("/proc/{}/fd/{}", getpid(), file)};
}

}  // namespace

SharedMemory make_shared_memory(size_t bytes) {
  return map_shared(memfd_create("trainmark", MFD_CLOEXEC), bytes);
}

SharedMemory open_shared_memory(const std::string& name, size_t bytes) {
  return map_shared(open(name.c_str(), O_RDWR | O_CLOEXEC), bytes);
}

size_t machine_memory_bytes() { return static_cast<size_t>(meminfo_bytes("MemTotal:")); }

size_t total_memory_bytes() {
  double bytes = meminfo_bytes("MemTotal:");
  for (const auto& group : cgroup_folders("memory")) {
    for (const CgroupNames& names : kCgroupLimits) {
      bytes = std::min(bytes, number_after(group / names.limit).value_or(kUnlimited));
    }
  }
  return static_cast<size_t>(bytes);
}

size_t free_memory_bytes() {
  double bytes = std::min({meminfo_bytes("MemAvailable:"), left_under(RLIMIT_AS, "VmSize:"),
                           left_under(RLIMIT_DATA, "VmData:")});
  for (const auto& group : cgroup_folders("memory")) {
    for (const CgroupNames& names : kCgroupLimits) {
      if (const auto limit = number_after(group / names.limit)) {
        bytes = std::min(bytes, *limit - held_bytes(group, names));
      }
    }
  }
  return static_cast<size_t>(std::max(bytes, 0.0));
}

// getrusage is of no use here, since its figure includes the parent's size at the fork.
size_t peak_resident_bytes() {
  return static_cast<size_t>(number_after("/proc/self/status", "VmHWM:").value_or(0) * kKibibyte);
}

void prefer_large_pages(void* start, size_t bytes) { madvise(start, bytes, MADV_HUGEPAGE); }

}  // namespace trainmark::platform
