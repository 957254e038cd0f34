// trainmark-peak-share [TEST...] gives each test's share of the CPU's peak, for the modern suite by
// default. A shared host's cores change speed within seconds, so a peak that is measured once says
// little of a step that follows it. Here the ops and bursts of multiply-adds take turns, and the
// share is the step's arithmetic over all that the cores could have done in its time.
#include <fmt/format.h>

#include <cstdio>
#include <exception>
#include <utility>

#include "benchmarks/measure/workload.h"
#include "core/program.h"
#include "cpu_backend/cpu_backend.h"
#include "platform/processor.h"
#include "suites/selection.h"

namespace trainmark {
namespace {

constexpr int kSteps = 2;
constexpr double kSecondsBetweenBursts = 0.02;

void measure(const Case& test_case, Backend& backend) {
  const Workload workload = workload_of(test_case);
  Program program(backend, build_step(workload, backend.capabilities()).graph);
  program.step();

  double seconds = 0, since_burst = 0, possible_gflop = 0, rate = cpu_momentary_gflops();
  const auto take_burst = [&] {
    const double before = std::exchange(rate, cpu_momentary_gflops());
    possible_gflop += std::exchange(since_burst, 0) * (before + rate) / 2;
  };
  for (int step = 0; step < kSteps; ++step) {
    program.step_by_node([&](const Node& /*node*/, const Kernel& /*kernel*/, double taken) {
      seconds += taken;
      since_burst += taken;
      if (since_burst >= kSecondsBetweenBursts) take_burst();
    });
  }
  take_burst();
  const double gflop = kSteps * step_flops(workload) / 1e9;
  fmt::print("{:<14} {:8.0f} ms {:6.0f} of {:.0f} GFLOP/s, {:.1f}%\n", test_case.id,
             1e3 * seconds / kSteps, gflop / seconds, possible_gflop / seconds,
             100 * gflop / possible_gflop);
  std::fflush(stdout);
}

}  // namespace
}  // namespace trainmark

int main(int argc, char** argv) {
  using namespace trainmark;
  try {
    const std::vector<std::string> names(argv + 1, argv + argc);
    const Suite& suite = names.empty() ? modern_suite() : suite_of_names(names);
    const auto backend = make_cpu_backend({.threads = platform::processor().default_threads()});
    for (const Case* test_case : select_cases(suite, CaseGroup::kTraining, names))
      measure(*test_case, *backend);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    return 2;
  }
}
