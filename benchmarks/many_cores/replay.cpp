#include "benchmarks/many_cores/replay.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <queue>
#include <utility>

namespace trainmark::many_cores {
namespace {

// As in run_tasks, a thread starts with the task of its own number, and then takes the next.
double replay_loop(const std::vector<double>& tasks, const Machine& machine) {
  using FreeAt = std::pair<double, int>;
  std::priority_queue<FreeAt, std::vector<FreeAt>, std::greater<>> threads;
  double counter_free_at = 0, end = 0;
  for (int index = 0; index < std::ssize(tasks); ++index) {
    int core = index;
    double start = 0;
    if (index >= machine.cores) {
      core = threads.top().second;
      start = counter_free_at =
          std::max(counter_free_at, threads.top().first) + machine.task_seconds;
      threads.pop();
    }
    const double done = start + tasks[index] * machine.slowness(core);
    threads.emplace(done, core);
    end = std::max(end, done);
  }
  return machine.loop_seconds + end;
}

// After each step a group's members meet at a barrier, which is a smaller tree than a loop's.
double replay_steps(const LoopTrace& loop, const Machine& machine) {
  const cpu::Lockstep& shape = loop.shape;
  const double barrier = machine.loop_seconds * std::log2(shape.members) / std::log2(machine.cores);
  auto task = loop.tasks.begin();
  double end = 0;
  for (int64_t group = 0; group < shape.groups; ++group) {
    double seconds = 0;
    for (int64_t step = 0; step < shape.steps; ++step) {
      double longest = 0;
      for (int64_t member = 0; member < shape.members; ++member)
        longest = std::max(longest, *task++ * machine.slowness(group * shape.members + member));
      seconds += longest + barrier;
    }
    end = std::max(end, seconds);
  }
  return machine.loop_seconds + end;
}

}  // namespace

double replay(const OpTrace& op, const Machine& machine) {
  double seconds = op.serial_seconds;
  for (const LoopTrace& loop : op.loops)
    seconds +=
        loop.shape.groups > 0 ? replay_steps(loop, machine) : replay_loop(loop.tasks, machine);
  return std::max(seconds, op.bytes / machine.bytes_per_second);
}

}  // namespace trainmark::many_cores
