#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <vector>

namespace trainmark::cpu {

using ThreadCall = void (*)(void* context, int thread);

/// One thread counts, and others wait for the count.
class alignas(128) Counter {
 public:
  /// Returns how long a thread in a team of this size should spin before it sleeps.
  static int spins_for(int threads);

  uint64_t value() const { return value_; }
  void add_one();
  void wait_for(uint64_t value, int spins);

  /// These are a message for those who wait, which shares the count's cache line.
  ThreadCall call = nullptr;
  void* context = nullptr;

 private:
  std::atomic<uint64_t> value_ = 0;
  std::atomic<int> sleepers_ = 0;
  std::mutex mutex_;
  std::condition_variable changed_;
};

/// Hands calls from thread 0 to threads that wait for them. A step has thousands of parallel loops,
/// so the threads spin between them, and sleep only after a longer wait. One of GCC's OpenMP
/// regions takes several times as long on Linux, and on Windows its threads sleep at every barrier.
class Dispatcher {
 public:
  explicit Dispatcher(int threads);

  /// Each of the other threads calls this. It returns once they are dismissed.
  void serve(int thread);
  /// Calls `call` on every thread, and waits for them all.
  void run(ThreadCall call, void* context);
  void dismiss() { run(nullptr, nullptr); }

 private:
  int spins_;
  Counter started_;
  std::vector<Counter> finished_;
};

}  // namespace trainmark::cpu
