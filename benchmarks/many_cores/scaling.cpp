#include "benchmarks/many_cores/scaling.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "benchmarks/devices/binding.h"
#include "benchmarks/measure/profile.h"
#include "benchmarks/measure/timing.h"
#include "benchmarks/measure/workload.h"
#include "cpu_backend/cpu_backend.h"
#include "kernels/cpu/threads.h"
#include "platform/processor.h"
#include "results/statistics.h"

namespace trainmark::many_cores {
namespace {

double seconds_of_an_empty_loop(int64_t tasks) {
  std::vector<double> seconds;
  cpu::hold_threads([&] {
    for (int repeat = 0; repeat < 2000; ++repeat) {
      const Stopwatch watch;
      cpu::parallel_for(tasks, [](int64_t /*index*/) {});
      seconds.push_back(watch.seconds());
    }
  });
  return median(seconds);
}

size_t padded_bytes(size_t bytes) { return round_up(static_cast<int64_t>(bytes), kAlignment); }

size_t total_bytes(const TensorTypes& types) {
  size_t bytes = 0;
  for (const TensorType& type : types) bytes += type.present() ? padded_bytes(type.bytes()) : 0;
  return bytes;
}

void plan_for(const Machine& machine, cpu::LoopRunner runner = {}) {
  cpu::pretend_threads(machine.cores,
                       machine.slow_cores > 0 ? cpu::Cores::kHybrid : cpu::Cores::kAlike,
                       std::move(runner));
}

// Other programs only ever add to a task's time, and a loop is as slow as its slowest task.
void keep_fastest(OpTrace& best, const OpTrace& latest, bool is_first) {
  if (is_first) best = latest;
  best.serial_seconds = std::min(best.serial_seconds, latest.serial_seconds);
  for (size_t loop = 0; loop < best.loops.size(); ++loop)
    std::ranges::transform(best.loops[loop].tasks, latest.loops[loop].tasks,
                           best.loops[loop].tasks.begin(), std::ranges::min);
}

}  // namespace

ScalingModel::ScalingModel(const Machine& target, double level_seconds) : target_(target) {
  here_.cores = platform::processor().default_threads();
  backend_ = make_cpu_backend(
      {.threads = here_.cores, .placement = place_threads(here_.cores), .avoids_onednn = true});
  constexpr int64_t kTasks = 1024;
  here_.loop_seconds = seconds_of_an_empty_loop(here_.cores);
  here_.task_seconds =
      (seconds_of_an_empty_loop(here_.cores + kTasks) - here_.loop_seconds) / kTasks;
  here_.bytes_per_second = 1e9 * memory_gigabytes_per_second(*backend_);
  // A barrier is a tree, whose depth grows with the logarithm of the threads. Among many threads,
  // every task moves the counter's cache line to another core, as a level does about four times.
  const double one_level =
      level_seconds > 0 ? level_seconds : here_.loop_seconds / std::log2(std::max(here_.cores, 2));
  target_.loop_seconds = one_level * std::log2(target_.cores);
  target_.task_seconds = std::max(here_.task_seconds, one_level / 4);
}

std::vector<OpScaling> ScalingModel::measure(const Case& test, int rounds, bool check) {
  const Graph graph = build_step(workload_of(test), backend_->capabilities()).graph;
  struct LikeOps {
    KernelSpec spec;
    double bytes = 0;
    int count = 0;
  };
  std::map<std::string, LikeOps> distinct;
  auto node = graph.nodes.begin();
  for (KernelSpec& spec : kernel_specs(graph)) {
    const NodeTime facts = describe_node(graph, *node++);
    // The plan gives a reshape's two tensors one address.
    if (is_one_of<Reshape>(spec.op)) continue;
    spec.constant.resize(spec.inputs.size());
    LikeOps& like = distinct[fmt::format("{} {}", facts.kind, facts.shapes)];
    like = {std::move(spec), facts.bytes, like.count + 1};
  }
  std::vector<OpScaling> ops;
  for (const auto& [name, entry] : distinct) {
    OpScaling& op = ops.emplace_back(measure_op(entry.spec, entry.bytes, rounds, check));
    op.name = fmt::format("{} x {}, {}", entry.count, name, op.name);
    for (double* seconds : {&op.one_thread, &op.predicted, &op.predicted_without_memory,
                            &op.predicted_here, &op.measured_here})
      *seconds *= entry.count;
  }
  return ops;
}

OpScaling ScalingModel::measure_op(const KernelSpec& spec, double bytes, int rounds, bool check) {
  std::vector<Machine> machines{{}, target_};
  if (check) machines.push_back(here_);
  std::vector<std::unique_ptr<Kernel>> kernels;
  for (const Machine& machine : machines) {
    plan_for(machine);
    kernels.push_back(backend_->prepare(spec));
  }
  std::vector<OpTrace> traces(machines.size());
  OpScaling op{.name = kernels[1]->implementation(), .measured_here = check ? HUGE_VAL : 0};
  for (int round = 0; round < rounds; ++round) {
    for (size_t i = 0; i < machines.size(); ++i)
      keep_fastest(traces[i], trace(*kernels[i], spec, machines[i]), round == 0);
    if (!check) continue;
    plan_for(here_);
    const Arguments arguments = arguments_for(spec, *kernels.back());
    cpu::hold_threads([&] {
      cpu::on_each_thread([](int /*thread*/) {});  // Within a step the threads are awake.
      const Stopwatch watch;
      kernels.back()->run(arguments);
      op.measured_here = std::min(op.measured_here, watch.seconds());
    });
  }
  // No cache is assumed, and a workspace is written and then read.
  for (size_t i = 0; i < machines.size(); ++i)
    traces[i].bytes = bytes + 2 * static_cast<double>(kernels[i]->workspace_bytes());
  op.one_thread = traces[0].serial_seconds;
  op.predicted = replay(traces[1], target_);
  traces[1].bytes = 0;
  op.predicted_without_memory = replay(traces[1], target_);
  if (check) op.predicted_here = replay(traces[2], here_);
  return op;
}

Arguments ScalingModel::arguments_for(const KernelSpec& spec, const Kernel& kernel) {
  // The numbers are positive, as variances must be.
  const auto reserve = [&](Scratch& scratch, size_t bytes) {
    if (bytes <= scratch.bytes) return scratch.memory.get();
    scratch = {backend_->allocate(2 * bytes), 2 * bytes};
    std::fill_n(reinterpret_cast<float*>(scratch.memory.get()), scratch.bytes / sizeof(float),
                0.01F);
    return scratch.memory.get();
  };
  std::byte* next = nullptr;
  const auto place = [&](const TensorTypes& types) {
    std::vector<void*> addresses;
    for (const TensorType& type : types)
      addresses.push_back(type.present() ? std::exchange(next, next + padded_bytes(type.bytes()))
                                         : nullptr);
    return addresses;
  };
  Arguments arguments;
  next = reserve(inputs_, total_bytes(spec.inputs));
  arguments.inputs = place(spec.inputs);
  const size_t thread_bytes = padded_bytes(kernel.thread_memory_bytes());
  next = reserve(outputs_, thread_bytes + total_bytes(spec.outputs) + kernel.workspace_bytes());
  arguments.thread_memory = {std::exchange(next, next + thread_bytes),
                             kernel.thread_memory_bytes()};
  arguments.outputs = place(spec.outputs);
  arguments.workspace = next;
  return arguments;
}

OpTrace ScalingModel::trace(Kernel& kernel, const KernelSpec& spec, const Machine& machine) {
  OpTrace op;
  Stopwatch serial;
  plan_for(machine, [&](int64_t count, const cpu::Lockstep& shape, cpu::TaskCall call,
                        const void* task) {
    op.serial_seconds += serial.seconds();
    std::vector<double>& tasks = op.loops.emplace_back(std::vector<double>(count), shape).tasks;
    for (int64_t index = 0; index < count; ++index) {
      const Stopwatch watch;
      call(task, index);
      tasks[index] = watch.seconds();
    }
    serial.restart();
  });
  const Arguments arguments = arguments_for(spec, kernel);
  serial.restart();
  kernel.run(arguments);
  op.serial_seconds += serial.seconds();
  plan_for(machine);
  return op;
}

}  // namespace trainmark::many_cores
