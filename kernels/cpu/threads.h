#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <functional>

namespace trainmark::cpu {

/// A hybrid processor has fast and slow cores.
enum class Cores : uint8_t { kAlike, kHybrid };

/// Starts the team, and flushes denormals on its threads. Settings such as OMP_THREAD_LIMIT can
/// make the team smaller than `count`.
void start_threads(int count, Cores cores = Cores::kAlike);
/// Returns the size of the team that really started. It is the same inside a parallel loop.
int thread_count();
/// Returns into how many tasks to cut work whose every task has a cost of its own, such as a
/// partial sum. That is one for each thread, or several where fast cores would wait for slow ones.
int64_t least_tasks();
/// Returns the calling thread's place in the team, for finding its scratch memory.
int thread_index();

/// `work` must start no parallel loop.
void on_each_thread(std::function<void(int thread)> work);

/// Calls `work` with the threads kept waiting for its parallel loops, which then start sooner. It
/// must not call oneDNN, which would find them taken.
void hold_threads(const std::function<void()>& work);

/// Returns how fast `work` runs on the calling thread while the whole team does it too, divided by
/// its speed alone. Both are timed on the same thread, so a mix of fast and slow cores does not
/// affect the ratio.
double speed_under_contention(double (*work)());

using TaskCall = void (*)(const void* task, int64_t index);
void run_tasks(int64_t count, TaskCall call, const void* task);

/// Describes groups of threads that each go through the same steps. Its tasks are numbered by
/// group, then by step, and then by member.
struct Lockstep {
  int64_t groups = 0, steps = 0, members = 0;
  int64_t tasks() const { return groups * steps * members; }
};
void run_steps(const Lockstep& shape, TaskCall call, const void* task);

/// Until the next start_threads, kernels divide their work for `count` threads, and `runner` runs
/// each parallel loop's tasks on the calling thread. That lets them be timed one by one. The
/// shape is empty for a plain loop.
using LoopRunner =
    std::function<void(int64_t count, const Lockstep& shape, TaskCall call, const void* task)>;
void pretend_threads(int count, Cores cores, LoopRunner runner);

template <class Task>
void call_task(const void* task, int64_t index) {
  (*static_cast<const Task*>(task))(index);
}

/// Calls task(0) to task(count - 1), each on whichever thread is free. Inside another such loop it
/// stays on the calling thread, so one routine can serve as a thread's task or as the whole team's.
template <class Task>
void parallel_for(int64_t count, const Task& task) {
  run_tasks(count, call_task<Task>, &task);
}

/// Calls task(group, step, member). A group starts a step when all its members have ended the one
/// before, and waits for no other group. The team must have a thread for each member of each group.
template <class Task>
void parallel_steps(const Lockstep& shape, const Task& task) {
  const auto numbered = [&](int64_t index) {
    const int64_t step = index / shape.members;
    task(step / shape.steps, step % shape.steps, index % shape.members);
  };
  run_steps(shape, call_task<decltype(numbered)>, &numbered);
}

/// From this many threads on, an op may have too few of its usual tasks, and is cut in other ways.
inline constexpr int kManyThreads = 8;
/// In the choice among those ways, one more parallel loop costs as much as this many multiply-adds,
/// and so does a number that passes from one core to another.
inline constexpr int64_t kLoopCost = 200'000, kPassingCost = 32;

struct Span {
  int64_t begin = 0, end = 0;
  int64_t size() const { return end - begin; }
};

/// Cuts `total` items into `parts` nearly equal parts, and returns part `index`.
inline Span share(int64_t total, int64_t parts, int64_t index) {
  return {total * index / parts, total * (index + 1) / parts};
}

/// Cuts `total` items into blocks of `size`, and returns block `index`.
inline Span block(int64_t total, int64_t size, int64_t index) {
  return {index * size, std::min(total, (index + 1) * size)};
}

/// A task that touches this many numbers is worth waking a thread for.
inline constexpr int64_t kTaskFloats = 8192;

/// Returns into how many parts, at most `most`, to cut work that touches `floats` numbers.
inline int64_t parts_for(int64_t floats, int64_t most) {
  return std::clamp<int64_t>(floats / kTaskFloats, 1, std::max<int64_t>(most, 1));
}

/// Cuts items into rounds of equal spans, each round taking half of what is left. So the threads
/// end together after few tasks, even if their cores' speeds differ, as on a shared host. That is
/// factoring (Hummel, Schonberg and Flynn, 1992). The cuts never depend on timing, so sums that are
/// taken span by span repeat exactly.
class Spans {
 public:
  Spans() = default;
  /// A round has `each` spans, and the halving stops at about `least` items.
  Spans(int64_t items, int64_t least, int64_t each = least_tasks());
  /// Returns spans that are worth a task, over items that each touch `floats_each` numbers. `least`
  /// serves where a span has a cost of its own, such as a partial sum.
  static Spans of_floats(int64_t items, int64_t floats_each, int64_t least = 1);

  int64_t count() const { return count_; }
  Span operator[](int64_t index) const;

 private:
  static constexpr int64_t kMostRounds = 8;
  int64_t each_ = 1, count_ = 0;
  /// Holds each round's first item, and then the end.
  std::array<int64_t, kMostRounds + 1> firsts_{};
};

/// Calls task(span) for each span.
template <class Task>
void parallel_spans(const Spans& spans, const Task& task) {
  parallel_for(spans.count(), [&](int64_t index) { task(spans[index]); });
}

/// Calls task(span) over `items`, each of which touches `floats_each` numbers.
template <class Task>
void parallel_spans(int64_t items, int64_t floats_each, const Task& task) {
  parallel_spans(Spans::of_floats(items, floats_each), task);
}

}  // namespace trainmark::cpu
