// trainmark-speedup measures how much faster several threads train than one, and how much more work
// the same cores do as separate programs. docs/performance.md is its manual.

#include <fmt/format.h>

#include <algorithm>
#include <cstdio>
#include <list>
#include <map>
#include <span>
#include <stdexcept>
#include <thread>
#include <utility>

#include "platform/processor.h"
#include "results/statistics.h"
#include "suites/selection.h"
#include "tools/cli/exit_codes.h"
#include "tools/cli/flags/parser.h"
#include "tools/dev/speedup/side.h"

namespace trainmark::speedup {
namespace {

struct Options {
  int threads = 2, steps = 2, worst_ops = 0;
  bool serves = false;
  std::vector<std::string> tests;
};

/// `copies` is the mean over the one-thread programs that run at once.
struct Seconds {
  double alone = 0, team = 0, copies = 0;
};
using SecondsByOp = std::map<std::string, Seconds>;

/// Cuts a step into turns, and returns how many ops each has. A turn is long enough to refill the
/// caches many times, and short enough that the host's speed seldom moves in it.
std::vector<size_t> turns_of(const std::vector<TimedOp>& step) {
  constexpr double kSecondsATurn = 0.1;
  std::vector<size_t> turns;
  double seconds = kSecondsATurn;
  for (const TimedOp& op : step) {
    if (seconds >= kSecondsATurn) {
      turns.push_back(0);
      seconds = 0;
    }
    ++turns.back();
    seconds += op.seconds;
  }
  return turns;
}

SecondsByOp measure(const Case& test, const Options& options) {
  const int threads = options.threads;
  Side team(test, threads);
  const std::vector<TimedOp> step = team.finish();
  Side alone(test, 1);
  std::list<Side> copies;
  while (std::ssize(copies) < threads) copies.emplace_back(test, 1);
  alone.finish();
  for (Side& copy : copies) copy.finish();

  SecondsByOp by_op;
  for (int repeat = 0, turn = 0; repeat < options.steps; ++repeat) {
    auto first = step.begin();
    for (const size_t count : turns_of(step)) {
      const auto add = [&](Side& side, double Seconds::* total, int among) {
        auto named = first;
        for (const TimedOp& op : side.finish())
          by_op[named++->name].*total += op.seconds / among / options.steps;
      };
      // The cores' speeds may differ, so the lone thread goes from one to the next.
      alone.start(count, turn++ % threads);
      add(alone, &Seconds::alone, 1);
      for (int core = 0; Side& copy : copies) copy.start(count, core++);
      for (Side& copy : copies) add(copy, &Seconds::copies, threads);
      team.start(count);
      add(team, &Seconds::team, 1);
      // The team's threads spin for a while before they leave their cores.
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
      first += static_cast<std::ptrdiff_t>(count);
    }
  }
  return by_op;
}

void print_worst(const SecondsByOp& by_op, const Options& options) {
  const int threads = options.threads;
  std::vector<std::pair<std::string, Seconds>> ops(by_op.begin(), by_op.end());
  const auto lost = [&](const auto& op) { return op.second.team - op.second.alone / threads; };
  std::ranges::sort(ops, std::greater(), lost);
  for (const auto& op : std::span(ops).first(std::min<size_t>(options.worst_ops, ops.size()))) {
    const auto& [name, seconds] = op;
    fmt::print("  loses {:7.2f} of {:7.2f} ms, at {:.2f} against {:.2f}: {}\n", 1e3 * lost(op),
               1e3 * seconds.team, seconds.alone / seconds.team,
               threads * seconds.alone / seconds.copies, name);
  }
}

void report(const std::vector<const Case*>& tests, const Options& options) {
  const int threads = options.threads;
  fmt::print("{:<15}{:>11}{:>9} threads{:>10}{:>9} copies\n", "Test", "1 thread", threads,
             "Speed-up", threads);
  std::vector<double> speedups, limits;
  for (const Case* test : tests) {
    const SecondsByOp by_op = measure(*test, options);
    Seconds sum;
    for (const auto& [name, op] : by_op)
      sum = {sum.alone + op.alone, sum.team + op.team, sum.copies + op.copies};
    speedups.push_back(sum.alone / sum.team);
    limits.push_back(threads * sum.alone / sum.copies);
    fmt::print("{:<15}{:8.0f} ms{:14.0f} ms{:10.3f}{:16.3f}\n", test->id, 1e3 * sum.alone,
               1e3 * sum.team, speedups.back(), limits.back());
    print_worst(by_op, options);
    std::fflush(stdout);
  }
  fmt::print("{:<43}{:10.3f}{:16.3f}\n", "Geometric mean", geometric_mean(speedups),
             geometric_mean(limits));
}

void run(const std::vector<std::string>& arguments) {
  Options options;
  Parser parser("trainmark-speedup", "Measures the speed-up of several threads over one.");
  Flags flags = parser.flags();
  flags.add_number("--threads", options.threads, {1, 1024},
                   "The threads, and the copies, each of which takes a test's memory (2)");
  flags.add_number("--steps", options.steps, {1, 100}, "How many steps are timed (2)");
  flags.add_number("--worst", options.worst_ops, {0, 1000}, "List the ops that lose most");
  flags.add_switch("--serve", options.serves, "").under_heading("");
  flags.add_positional("TEST", options.tests, "Training tests of the classic suite");
  if (!parser.parse(arguments)) return;
  const size_t cores = platform::allowed_cores().size();
  if (std::cmp_less(cores, options.threads))
    throw std::runtime_error(fmt::format("only {} cores are allowed here; lower --threads", cores));
  const std::vector<const Case*> tests =
      select_cases(classic_suite(), CaseGroup::kTraining, options.tests);
  options.serves ? serve(*tests.front(), options.threads) : report(tests, options);
}

}  // namespace
}  // namespace trainmark::speedup

int main(int argc, char** argv) {
  try {
    trainmark::speedup::run({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    return trainmark::exit_code::kBadUsage;
  }
}
