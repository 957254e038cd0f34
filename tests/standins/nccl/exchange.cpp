#include "tests/standins/nccl/exchange.h"

#include <chrono>
#include <fstream>
#include <thread>
#include <utility>

namespace standin {
namespace {

namespace fs = std::filesystem;

void wait_for(const fs::path& file) {
  while (!fs::exists(file)) std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

}  // namespace

Exchange::Exchange(fs::path folder, int rank, int ranks)
    : folder_(std::move(folder)), rank_(rank), ranks_(ranks) {}

std::vector<std::string> Exchange::all_gather(const std::string& bytes) {
  publish(bytes);
  std::vector<std::string> all;
  for (int rank = 0; rank < ranks_; ++rank) {
    wait_for(file(calls_, rank));
    std::string& theirs = all.emplace_back(fs::file_size(file(calls_, rank)), '\0');
    std::ifstream(file(calls_, rank), std::ios::binary).read(theirs.data(), std::ssize(theirs));
  }
  // Every rank has reached this call, so all have read the one before.
  fs::remove(file(calls_++ - 1, rank_));
  return all;
}

void Exchange::close() {
  all_gather("");
  publish("");
  if (rank_ != 0) return;
  for (int rank = 0; rank < ranks_; ++rank) wait_for(file(calls_, rank));
  fs::remove_all(folder_);
}

fs::path Exchange::file(int64_t call, int rank) const {
  return folder_ / (std::to_string(call) + "." + std::to_string(rank));
}

void Exchange::publish(const std::string& bytes) const {
  const fs::path draft = folder_ / ("draft." + std::to_string(rank_));
  std::ofstream(draft, std::ios::binary).write(bytes.data(), std::ssize(bytes));
  fs::rename(draft, file(calls_, rank_));
}

}  // namespace standin
