#include "gpu_backend/tasks.h"

#include <algorithm>
#include <utility>

#include "gpu_backend/ops/routines.h"

namespace trainmark::gpu {
namespace {

const GpuKernel& kernel_of(const Launch& launch) {
  return dynamic_cast<const GpuKernel&>(*launch.kernel);
}

/// Holds neighbouring launches that become one.
struct Group {
  const Launch* first;
  size_t count;
  Accesses accesses;
  Jobs jobs;
};

std::vector<Group> grouped(const std::vector<Launch>& launches) {
  std::vector<Group> groups;
  for (const Launch& launch : launches) {
    Group next{&launch, 1, kernel_of(launch).accesses(launch.arguments),
               kernel_of(launch).jobs(launch.arguments)};
    if (next.jobs.empty() || groups.empty() || groups.back().jobs.empty() ||
        conflict(groups.back().accesses, next.accesses)) {
      groups.push_back(std::move(next));
      continue;
    }
    Group& group = groups.back();
    ++group.count;
    group.accesses.insert(group.accesses.end(), next.accesses.begin(), next.accesses.end());
    group.jobs.insert(group.jobs.end(), next.jobs.begin(), next.jobs.end());
  }
  return groups;
}

Accesses on_device(const Transfer& transfer, bool writes) {
  const auto begin = reinterpret_cast<uintptr_t>(transfer.device);
  return {{begin, begin + transfer.bytes, writes}};
}

}  // namespace

Tasks::Tasks(const Context& context, const Stream& stream, const Schedule& schedule) {
  for (const Transfer& t : schedule.uploads) {
    enqueue.emplace_back([&t](const Stream& in) { in.upload(t.device, t.host, t.bytes); });
    accesses.push_back(on_device(t, true));
    background.push_back(true);
  }
  collective.resize(enqueue.size());
  bool in_bucket = false;
  for (Group& group : grouped(schedule.launches)) {
    const Launch& launch = *group.first;
    accesses.push_back(std::move(group.accesses));
    // The jobs that follow an update finish the gradients of its bucket's other weights.
    const auto updates = [](const Launch& each) { return kernel_of(each).updates_weights(); };
    in_bucket =
        std::any_of(&launch, &launch + group.count, updates) || (in_bucket && !group.jobs.empty());
    background.push_back(in_bucket);
    collective.push_back(kernel_of(launch).is_collective());
    if (group.count == 1) {
      enqueue.emplace_back([&kernel = kernel_of(launch), &launch](const Stream& in) {
        kernel.enqueue(in, launch.arguments);
      });
      continue;
    }
    const size_t bytes = group.jobs.size() * sizeof(cuda::WeightJob);
    void* table = tables.emplace_back(context.allocate(bytes)).get();
    stream.upload(table, group.jobs.data(), bytes);
    stream.synchronize();
    enqueue.emplace_back([table, count = std::ssize(group.jobs)](const Stream& in) {
      launch_jobs(in, table, count);
    });
  }
  for (const Transfer& t : schedule.downloads) {
    enqueue.emplace_back([&t](const Stream& in) { in.download(t.host, t.device, t.bytes); });
    accesses.push_back(on_device(t, false));
  }
}

}  // namespace trainmark::gpu
