#include "gpu_backend/stream_plan.h"

#include <algorithm>

namespace trainmark::gpu {
namespace {

/// Holds a bound for each stream: its tasks with a smaller number are known to have finished.
using Progress = std::vector<size_t>;

void merge(Progress& into, const Progress& other) {
  for (size_t stream = 0; stream < into.size(); ++stream)
    into[stream] = std::max(into[stream], other[stream]);
}

bool overlap(const Access& a, const Access& b) {
  if (a.end <= b.begin || b.end <= a.begin) return false;
  if (a.pitch == 0 || a.pitch != b.pitch) return true;
  // Two bands of one tensor's channels interleave, and need not overlap.
  const auto& [low, high] = std::minmax(a, b, [](auto& x, auto& y) { return x.begin < y.begin; });
  const size_t start = (high.begin - low.begin) % a.pitch;
  return start < low.width || start + high.width > a.pitch;
}

/// Prefers a stream whose work the task must wait for anyway, since that costs it nothing. Of those
/// it takes the one used last, which leaves the idler ones to other tasks. If there is none, it
/// takes the stream that has been idle longest.
size_t choose_stream(const Progress& awaited, const Progress& queued, size_t stream_count) {
  size_t chosen = std::min_element(queued.data(), queued.data() + stream_count) - queued.data();
  bool free = false;
  for (size_t stream = 0; stream < stream_count; ++stream) {
    if (awaited[stream] < queued[stream] || (free && queued[stream] <= queued[chosen])) continue;
    chosen = stream;
    free = true;
  }
  return chosen;
}

}  // namespace

bool conflict(const Accesses& first, const Accesses& second) {
  return std::ranges::any_of(first, [&](const Access& a) {
    return std::ranges::any_of(
        second, [&](const Access& b) { return (a.writes || b.writes) && overlap(a, b); });
  });
}

std::vector<Placement> plan_streams(const std::vector<Accesses>& tasks,
                                    const std::vector<bool>& background, size_t stream_count,
                                    const std::vector<bool>& collective) {
  std::vector<Placement> plan;
  std::vector<Progress> after;  // It is indexed by task.
  Progress queued(stream_count + 1);
  for (size_t task = 0; task < tasks.size(); ++task) {
    Progress awaited(stream_count + 1);
    std::vector<size_t> waits;
    for (size_t earlier = task; earlier-- > 0;) {
      if (earlier < awaited[plan[earlier].stream] || !conflict(tasks[task], tasks[earlier]))
        continue;
      waits.push_back(earlier);
      merge(awaited, after[earlier]);
    }
    const auto is_marked = [task](const std::vector<bool>& marks) {
      return task < marks.size() && marks[task];
    };
    size_t stream = choose_stream(awaited, queued, stream_count - 1);
    if (is_marked(background)) stream = stream_count - 1;
    if (is_marked(collective)) stream = stream_count;
    if (queued[stream] > 0) {
      const Progress& in_stream = after[queued[stream] - 1];
      std::erase_if(waits,
                    [&](size_t earlier) { return earlier < in_stream[plan[earlier].stream]; });
      merge(awaited, in_stream);
    }
    awaited[stream] = queued[stream] = task + 1;
    after.push_back(std::move(awaited));
    plan.push_back({stream, std::move(waits)});
  }
  return plan;
}

}  // namespace trainmark::gpu
