// trainmark-many-cores predicts how the training tests scale. docs/performance.md is its manual.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <span>

#include "benchmarks/many_cores/scaling.h"
#include "suites/selection.h"
#include "tools/cli/exit_codes.h"
#include "tools/cli/flags/parser.h"

namespace trainmark::many_cores {
namespace {

struct Options {
  Machine machine{.cores = 64};
  int gigabytes_per_second = 500, loop_nanoseconds = 0, rounds = 3, worst_ops = 0;
  bool check = false;
  std::vector<std::string> tests;
};

void print_worst(std::vector<OpScaling> ops, const Options& options) {
  const double capacity = options.machine.capacity();
  const auto lost = [&](const OpScaling& op) { return op.predicted - op.one_thread / capacity; };
  std::ranges::sort(ops, std::greater(), lost);
  for (const OpScaling& op :
       std::span(ops).first(std::min<size_t>(options.worst_ops, ops.size()))) {
    fmt::print("  loses {:6.2f} ms, at {:3.0f}% or {:3.0f}%: {}\n", 1e3 * lost(op),
               100 * op.one_thread / capacity / op.predicted,
               100 * op.one_thread / capacity / op.predicted_without_memory, op.name);
  }
}

void predict(const Options& options) {
  const std::vector<const Case*> tests =
      select_cases(classic_suite(), CaseGroup::kTraining, options.tests);
  ScalingModel model(options.machine, 1e-9 * options.loop_nanoseconds);
  const Machine &target = model.target(), &here = model.here();
  for (const Machine* machine : {&target, &here}) {
    fmt::print("{} cores: {:.0f} GB/s, {:.2f} us a loop, {:.0f} ns a task\n", machine->cores,
               machine->bytes_per_second / 1e9, 1e6 * machine->loop_seconds,
               1e9 * machine->task_seconds);
  }
  fmt::print("{:<15}{:>11}{:>11}{:>17}{}\n", "Efficiency", "1 thread", "Predicted", "Memory aside",
             options.check ? "   Predicted here    Measured here" : "");
  std::vector<double> log_sums(options.check ? 4 : 2);
  const auto print_row = [&](std::string_view name, const std::string& time, const auto& share) {
    fmt::print("{:<15}{:>11}", name, time);
    for (size_t i = 0; i < log_sums.size(); ++i)
      fmt::print("{:{}.1f}%", 100 * share(i), i == 0 ? 10 : 16);
    fmt::print("\n");
    std::fflush(stdout);
  };
  for (const Case* test : tests) {
    const std::vector<OpScaling> ops = model.measure(*test, options.rounds, options.check);
    const auto total = [&](double OpScaling::* seconds) {
      double sum = 0;
      for (const OpScaling& op : ops) sum += op.*seconds;
      return sum;
    };
    const double alone = total(&OpScaling::one_thread);
    const double shares[] = {
        alone / target.capacity() / total(&OpScaling::predicted),
        alone / target.capacity() / total(&OpScaling::predicted_without_memory),
        alone / here.capacity() / total(&OpScaling::predicted_here),
        alone / here.capacity() / total(&OpScaling::measured_here)};
    for (size_t i = 0; i < log_sums.size(); ++i) log_sums[i] += std::log(shares[i]);
    print_row(test->id, fmt::format("{:.0f} ms", 1e3 * alone), [&](size_t i) { return shares[i]; });
    print_worst(ops, options);
  }
  print_row("Geometric mean", "",
            [&](size_t i) { return std::exp(log_sums[i] / static_cast<double>(tests.size())); });
}

void run(const std::vector<std::string>& arguments) {
  Options options;
  Parser parser("trainmark-many-cores", "Predicts the CPU backend's efficiency on many cores.");
  Flags flags = parser.flags();
  flags.add_number("--cores", options.machine.cores, {2, 1024}, "The cores to replay on (64)");
  flags.add_number("--slow-cores", options.machine.slow_cores, {0, 1024},
                   "How many of them have half the speed");
  flags.add_number("--bandwidth", options.gigabytes_per_second, {1, 100'000},
                   "Their memory's GB/s (500)");
  flags.add_number("--loop-ns", options.loop_nanoseconds, {1, 1'000'000},
                   "What a parallel loop costs on two of them (as measured here)");
  flags.add_number("--rounds", options.rounds, {1, 100}, "How often each op is timed (3)");
  flags.add_number("--worst", options.worst_ops, {0, 1000}, "List the ops that lose most");
  flags.add_switch("--check", options.check, "Also predict and measure on this machine's cores");
  flags.add_positional("TEST", options.tests, "Training tests of the classic suite");
  if (!parser.parse(arguments)) return;
  options.machine.slow_cores = std::min(options.machine.slow_cores, options.machine.cores);
  options.machine.bytes_per_second = 1e9 * options.gigabytes_per_second;
  predict(options);
}

}  // namespace
}  // namespace trainmark::many_cores

int main(int argc, char** argv) {
  try {
    trainmark::many_cores::run({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    return trainmark::exit_code::kBadUsage;
  }
}
