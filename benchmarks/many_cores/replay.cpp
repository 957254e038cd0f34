#include "benchmarks/many_cores/replay.h"

#include <algorithm>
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
    const double done = start + tasks[index] * (core < machine.cores - machine.slow_cores ? 1 : 2);
    threads.emplace(done, core);
    end = std::max(end, done);
  }
  return machine.loop_seconds + end;
}

}  // namespace

double replay(const OpTrace& op, const Machine& machine) {
  double seconds = op.serial_seconds;
  for (const std::vector<double>& tasks : op.loops) seconds += replay_loop(tasks, machine);
  return std::max(seconds, op.bytes / machine.bytes_per_second);
}

}  // namespace trainmark::many_cores
