// A step has thousands of parallel loops, so the threads spin between them, and sleep only after a
// longer wait. GCC's OpenMP for Windows sleeps at every barrier.
#include <hwy/cache_control.h>

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <thread>
#include <vector>

#include "kernels/cpu/team.h"
#include "platform/environment.h"

namespace trainmark::cpu::team {
namespace {

thread_local int number = 0;

/// Lets threads wait until a counter has reached a value.
class alignas(128) Counter {
 public:
  void add_one() {
    ++value_;
    if (sleepers_ == 0) return;
    const std::scoped_lock lock(mutex_);
    changed_.notify_all();
  }

  void wait_for(uint64_t value, int spins) {
    for (; spins > 0 && value_ < value; --spins) hwy::Pause();
    if (value_ >= value) return;
    std::unique_lock lock(mutex_);
    ++sleepers_;
    changed_.wait(lock, [&] { return value_ >= value; });
    --sleepers_;
  }

 private:
  std::atomic<uint64_t> value_ = 0;
  std::atomic<int> sleepers_ = 0;
  std::mutex mutex_;
  std::condition_variable changed_;
};

class Team {
 public:
  explicit Team(int count) {
    // This is a few milliseconds. A thread that spins where there are too few cores holds up the
    // one that it waits for.
    constexpr int kSpins = 1 << 17;
    const bool crowded = static_cast<unsigned>(count) > std::thread::hardware_concurrency();
    spins_ = crowded || platform::environment_variable("OMP_WAIT_POLICY") == "passive" ? 0 : kSpins;
    for (int thread = 1; thread < count; ++thread) helpers_.emplace_back(&Team::help, this, thread);
  }
  Team(const Team&) = delete;
  Team& operator=(const Team&) = delete;
  ~Team() {
    call_ = nullptr;
    started_.add_one();
    for (std::thread& helper : helpers_) helper.join();
  }

  void run(void (*call)(void*, int), void* context) {
    call_ = call;
    context_ = context;
    started_.add_one();
    call(context, 0);
    finished_.wait_for(++runs_ * helpers_.size(), spins_);
  }

 private:
  void help(int thread) {
    number = thread;
    for (uint64_t run = 1;; ++run) {
      started_.wait_for(run, spins_);
      if (call_ == nullptr) return;
      call_(context_, thread);
      finished_.add_one();
    }
  }

  Counter started_, finished_;
  void (*call_)(void*, int) = nullptr;
  void* context_ = nullptr;
  uint64_t runs_ = 0;
  int spins_ = 0;
  std::vector<std::thread> helpers_;
};

/// The last team is never destroyed, since Windows ends a process's threads before its statics.
Team* current = nullptr;

}  // namespace

int start(int count) {
  delete current;
  current = new Team(count);
  return count;
}

void run(void (*call)(void* context, int thread), void* context) { current->run(call, context); }

int own_number() { return number; }

}  // namespace trainmark::cpu::team
