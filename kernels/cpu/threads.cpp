#include "kernels/cpu/threads.h"

#include <atomic>
#include <chrono>
#include <utility>

#include "kernels/cpu/team.h"
#include "platform/denormals.h"

namespace trainmark::cpu {
namespace {

int team_size = 1;
Cores core_kind = Cores::kAlike;
LoopRunner substitute;
/// Only the first thread sets this, while no other runs.
bool in_a_loop = false;

// A thread's first task is the one of its own number. So a loop with a task for each thread gives
// each the same data every time, which then stays in its cache.
struct Loop {
  int64_t count;
  TaskCall call;
  const void* task;
  alignas(128) std::atomic<int64_t> next = team_size;

  void take_part(int thread) {
    platform::flush_denormals();  // The runtime may have replaced a thread.
    for (int64_t index = thread; index<count; index = count> team_size ? next++ : count)
      call(task, index);
  }
};

}  // namespace

void start_threads(int count, Cores cores) {
  team_size = team::start(count);
  core_kind = cores;
  substitute = nullptr;
  on_each_thread([](int /*thread*/) { platform::flush_denormals(); });
}

void pretend_threads(int count, Cores cores, LoopRunner runner) {
  team_size = count;
  core_kind = cores;
  substitute = std::move(runner);
}

int thread_count() { return team_size; }

int64_t least_tasks() { return int64_t{team_size} * (core_kind == Cores::kAlike ? 1 : 4); }

int thread_index() { return team::own_number(); }

void on_each_thread(std::function<void(int thread)> work) {
  team::run([](void* self, int thread) { (*static_cast<decltype(work)*>(self))(thread); }, &work);
}

void hold_threads(const std::function<void()>& work) { team::hold(work); }

double speed_under_contention(double (*work)()) {
  const auto seconds = [work] {
    const auto start = std::chrono::steady_clock::now();
    work();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  };
  double together = 0;
  on_each_thread([](int /*thread*/) {});  // This wakes the threads.
  on_each_thread([&](int thread) {
    const double taken = seconds();
    if (thread == 0) together = taken;
  });
  return seconds() / together;
}

void run_tasks(int64_t count, TaskCall call, const void* task) {
  if (count == 1 || in_a_loop || team_size == 1) {
    for (int64_t index = 0; index < count; ++index) call(task, index);
    return;
  }
  in_a_loop = true;
  if (substitute) {
    substitute(count, call, task);
  } else {
    Loop loop{count, call, task};
    team::run([](void* self, int thread) { static_cast<Loop*>(self)->take_part(thread); }, &loop);
  }
  in_a_loop = false;
}

}  // namespace trainmark::cpu
