#pragma once

#include <cstddef>
#include <memory>
#include <string>

namespace trainmark::platform {

/// Returns the machine's memory, whatever limits this process has.
size_t machine_memory_bytes();

/// Returns the machine's memory, or a container's limit if that is less.
size_t total_memory_bytes();

/// Returns what this process can still allocate without swapping, or passing its own limit or its
/// container's.
size_t free_memory_bytes();

/// Returns the most that this process has held in RAM.
size_t peak_resident_bytes();

/// Asks for large pages behind memory that has not been touched yet. The OS may decline.
void prefer_large_pages(void* start, size_t bytes);

/// Holds memory that another of this user's processes can map too. It takes no room in /dev/shm,
/// which is small in a container, and it goes when the last process lets go of it.
struct SharedMemory {
  std::shared_ptr<std::byte> data;
  size_t bytes = 0;
  /// The name is valid while the maker holds the memory.
  std::string name;
};

/// These two throw std::system_error, as they always do on Windows.
SharedMemory make_shared_memory(size_t bytes);
SharedMemory open_shared_memory(const std::string& name, size_t bytes);

}  // namespace trainmark::platform
