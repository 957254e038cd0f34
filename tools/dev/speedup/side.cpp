#include "tools/dev/speedup/side.h"

#include <fmt/format.h>

#include <cstdio>
#include <iostream>
#include <sstream>
#include <stdexcept>

#include "benchmarks/devices/binding.h"
#include "benchmarks/measure/profile.h"
#include "benchmarks/measure/timing.h"
#include "benchmarks/measure/workload.h"
#include "cpu_backend/cpu_backend.h"
#include "kernels/cpu/threads.h"
#include "platform/process.h"
#include "platform/processor.h"

namespace trainmark::speedup {
namespace {

constexpr std::string_view kEnd = "end";

void reply(const std::vector<TimedOp>& ops) {
  for (const TimedOp& op : ops) fmt::print("{} {}\n", op.seconds, op.name);
  fmt::print("{}\n", kEnd);
  std::fflush(stdout);
}

}  // namespace

Side::Side(const Case& test, int threads)
    : child_({platform::own_executable().string(), "--serve", "--threads", std::to_string(threads),
              std::string(test.id)}) {}

void Side::start(size_t count, int core) { child_.write_line(fmt::format("{} {}", count, core)); }

std::vector<TimedOp> Side::finish() {
  std::vector<TimedOp> ops;
  while (!child_.exit_status()) {
    for (const std::string& line : child_.read_lines(std::chrono::minutes(1))) {
      if (line == kEnd) return ops;
      std::istringstream words(line);
      TimedOp& op = ops.emplace_back();
      if (!std::getline(words >> op.seconds >> std::ws, op.name))
        throw std::runtime_error("a side said: " + line);
    }
  }
  throw std::runtime_error("a side " + platform::describe_exit(*child_.exit_status()));
}

void serve(const Case& test, int threads) {
  platform::become_worker();
  const std::vector<std::vector<int>> cores = platform::allowed_cores();
  Placement placement = place_threads(threads);
  if (threads > 1) placement.cores.assign(cores.begin(), cores.begin() + threads);
  const auto backend = make_cpu_backend({.threads = threads, .placement = placement});
  Program program(*backend, build_step(workload_of(test), backend->capabilities()).graph);
  std::vector<TimedOp> ops;
  std::vector<std::unique_ptr<Step>> steps;
  program.step_by_node([&](const Node& node, const Kernel& kernel, double seconds) {
    const NodeTime facts = describe_node(program.graph(), node);
    ops.push_back(
        {seconds, fmt::format("{}, {}: {}", facts.kind, kernel.implementation(), facts.shapes)});
    steps.push_back(program.partial_step([&](const Op& op) { return &op == &node.op; }));
  });
  reply(ops);
  for (size_t next = 0, count = 0, core = 0; std::cin >> count >> core;) {
    if (threads == 1) platform::bind_thread(cores.at(core));
    std::vector<TimedOp> turn;
    cpu::on_each_thread([](int /*thread*/) {});  // Within a step the threads are awake.
    for (; turn.size() < count; next = (next + 1) % ops.size()) {
      const Stopwatch watch;
      steps[next]->run();
      turn.push_back({watch.seconds(), ops[next].name});
    }
    reply(turn);
  }
}

}  // namespace trainmark::speedup
