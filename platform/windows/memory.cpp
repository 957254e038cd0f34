#include "platform/windows/system.h"
// This needs windows.h before it.
#include <psapi.h>

#include <algorithm>
#include <system_error>

#include "platform/memory.h"

namespace trainmark::platform {
namespace {

MEMORYSTATUSEX memory_status() {
  MEMORYSTATUSEX status{.dwLength = sizeof(MEMORYSTATUSEX)};
  GlobalMemoryStatusEx(&status);
  return status;
}

}  // namespace

size_t machine_memory_bytes() { return memory_status().ullTotalPhys; }

size_t total_memory_bytes() { return machine_memory_bytes(); }

// The second figure is what the process may still commit, which a container limits.
size_t free_memory_bytes() {
  const MEMORYSTATUSEX status = memory_status();
  return std::min(status.ullAvailPhys, status.ullAvailPageFile);
}

size_t peak_resident_bytes() {
  PROCESS_MEMORY_COUNTERS counters{};
  GetProcessMemoryInfo(GetCurrentProcess(), &counters, sizeof counters);
  return counters.PeakWorkingSetSize;
}

// Windows grants large pages only at allocation, and only to a user with a special privilege.
void prefer_large_pages(void* /*start*/, size_t /*bytes*/) {}

SharedMemory make_shared_memory(size_t /*bytes*/) {
  throw std::system_error(std::make_error_code(std::errc::not_supported), "CPU ranks need Linux");
}

SharedMemory open_shared_memory(const std::string& /*name*/, size_t bytes) {
  return make_shared_memory(bytes);
}

}  // namespace trainmark::platform
