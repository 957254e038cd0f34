#include "kernels/cpu/threads.h"

#include <atomic>
#include <chrono>
#include <stdexcept>
#include <utility>
#include <vector>

#include "core/shape.h"
#include "kernels/cpu/team.h"
#include "platform/denormals.h"

namespace trainmark::cpu {
namespace {

int team_size = 1, spins = 0;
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
  spins = Counter::spins_for(team_size);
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
    substitute(count, {}, call, task);
  } else {
    Loop loop{count, call, task};
    team::run([](void* self, int thread) { static_cast<Loop*>(self)->take_part(thread); }, &loop);
  }
  in_a_loop = false;
}

void run_steps(const Lockstep& shape, TaskCall call, const void* task) {
  const int64_t threads = shape.groups * shape.members;
  if (in_a_loop || threads > team_size) throw std::logic_error("a member of a group has no thread");
  if (substitute) {
    in_a_loop = true;
    substitute(shape.tasks(), shape, call, task);
    in_a_loop = false;
    return;
  }
  std::vector<Counter> ended(threads);
  parallel_for(threads, [&](int64_t thread) {
    const int64_t group = thread / shape.members, member = thread % shape.members;
    for (int64_t step = 0; step < shape.steps; ++step) {
      for (int64_t other = 0; other < shape.members; ++other)
        ended[group * shape.members + other].wait_for(step, spins);
      call(task, (group * shape.steps + step) * shape.members + member);
      ended[thread].add_one();
    }
  });
}

Spans::Spans(int64_t items, int64_t least, int64_t each) : each_(each) {
  const bool is_alone = each == 1 && team_size == 1;
  for (int64_t round = 0; firsts_[round] < items; ++round) {
    const int64_t rest = items - firsts_[round], size = ceil_div(rest, 2 * each);
    const bool is_last = is_alone || size < least || rest <= each || round + 1 == kMostRounds;
    firsts_[round + 1] = is_last ? items : firsts_[round] + size * each;
    count_ += std::min(each, rest);
  }
}

Spans Spans::of_floats(int64_t items, int64_t floats_each, int64_t least) {
  constexpr int64_t kLeastFloats = 1024, kThreadsInAQueue = 16;
  const int64_t floats = items * floats_each;
  if (floats < 2 * kTaskFloats) return {items, items, 1};
  // Once a loop has started, a first task for each thread costs nothing. The threads queue for
  // further ones, so those must be longer the more threads there are.
  const int64_t further = kTaskFloats * ceil_div(team_size, kThreadsInAQueue);
  return {items, std::max(least, ceil_div(further, floats_each)),
          std::min(least_tasks(), floats / kLeastFloats)};
}

Span Spans::operator[](int64_t index) const {
  const int64_t round = index / each_, first = firsts_[round];
  const Span own =
      share(firsts_[round + 1] - first, std::min(each_, count_ - round * each_), index % each_);
  return {first + own.begin, first + own.end};
}

}  // namespace trainmark::cpu
