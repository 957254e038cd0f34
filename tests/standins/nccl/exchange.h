#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace standin {

/// Lets the ranks' processes pass bytes to each other, through files in one folder.
class Exchange {
 public:
  Exchange(std::filesystem::path folder, int rank, int ranks);

  /// Returns what each rank has passed in its call of the same number, once all have.
  std::vector<std::string> all_gather(const std::string& bytes);
  /// Waits for the others to close too, and removes the folder.
  void close();

 private:
  std::filesystem::path file(int64_t call, int rank) const;
  void publish(const std::string& bytes) const;

  std::filesystem::path folder_;
  int rank_, ranks_;
  int64_t calls_ = 0;
};

}  // namespace standin
