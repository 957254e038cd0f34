#include "benchmarks/worker/session.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "benchmarks/measure/telemetry.h"
#include "platform/memory.h"
#include "results/statistics.h"

namespace trainmark {
namespace {

constexpr int kMaxPausesInARow = 4;

/// The ops' times are the medians of up to this many steps.
constexpr size_t kMostStepsByNode = 9;
/// Steps that are run for those times alone take at most this share of the test's time.
constexpr double kMostShareForOps = 0.03;

constexpr double kTurnSeconds = 0.05;

}  // namespace

void judge(const Job& job, const Observation& seen, Outcome& outcome) {
  outcome.errors = measure_errors(seen, job.expected.value_or(seen));
  const std::string excess =
      describe_excess(outcome.errors, suite_named(job.suite).tolerances(job.device.math()));
  if (!excess.empty()) throw WrongNumbers(excess);
  outcome.test.verified = job.expected.has_value();
}

size_t peak_bytes(const Device& device, const Program& program) {
  return device.gpu ? program.device_bytes() : platform::peak_resident_bytes();
}

void TimedSteps::time_steps(const TimingRule& rule, Telemetry& telemetry, TestResult& test) {
  enter("warming up");
  warm_up();

  enter("timing");
  StepTimes times(rule);
  pauses_.paused();  // Forget any pause that is already over.
  telemetry.start();
  while (!times.enough()) {
    const std::vector<double> steps = run_timed();
    for (const double seconds : steps) {
      if (!times.enough()) times.add(seconds);
    }
    if (steps.empty()) {
      warm_up();
      telemetry.resume();
    } else {
      telemetry.between_steps();
    }
  }
  test.samples_ms = times.samples_ms();
  test.ms = median(test.samples_ms);
  telemetry.finish(test);
  require_finite_output();
  if (times.unsteady()) test.flags.emplace_back(flag::kUnsteady);
  if (pauses_in_a_row_ > kMaxPausesInARow) test.flags.emplace_back(flag::kPaused);
}

bool TimedSteps::drops(bool paused) {
  if (pauses_in_a_row_ > kMaxPausesInARow) return false;
  pauses_in_a_row_ = paused ? pauses_in_a_row_ + 1 : 0;
  return paused;
}

Session::Session(const Job& job, Backend& backend, const ProgressReport& report)
    : job_(job),
      backend_(backend),
      report_(report),
      step_(build_step(job.workload, backend.capabilities())),
      program_(backend, std::exchange(step_.graph, {})) {}

void Session::check(Outcome& outcome) {
  pauses_.paused();  // A pause in the set-up is no step's.
  enter("checking");
  judge(job_, observe(program_, step_, [&] { run_step(untimed_pass()); }), outcome);
}

void Session::warm_up() {
  // A card lowers its clocks whenever it idles, as it does while the check reads it or in a pause.
  if (job_.device.gpu) seconds_in_steps_ = 0;
  while (seconds_in_steps_ < job_.timing.value().warm_up_seconds) run_step(untimed_pass());
}

void Session::time(TestResult& test) {
  Telemetry telemetry(job_.device, backend_.make_control());
  time_steps(job_.timing.value(), telemetry, test);
}

std::vector<double> Session::run_timed() {
  const std::optional<double> seconds = run_step(Pass::kWhole);
  require_finite_loss();
  return seconds ? std::vector{*seconds} : std::vector<double>();
}

void Session::require_finite_output() {
  if (!std::isfinite(output_rms(program_, step_)))
    throw WrongNumbers(fmt::format("the output became NaN or infinite by step {}", steps_));
}

double Session::take_turn() {
  progress_.phase = "timing";
  pauses_.paused();  // The worker is suspended between its turns.
  std::vector<double> steps_ms;
  for (const Stopwatch watch; steps_ms.empty() || watch.seconds() < kTurnSeconds;) {
    if (const std::optional<double> seconds = run_step(Pass::kWhole))
      steps_ms.push_back(*seconds * 1e3);
  }
  require_finite_loss();
  return median(steps_ms);
}

std::vector<OpTime> Session::ops() {
  const double allowed_seconds = kMostShareForOps * since_start_.seconds();
  double last_seconds = progress_.slowest_step_seconds;
  for (const Stopwatch spent;
       node_timer_.steps() == 0 || (node_timer_.steps() < kMostStepsByNode &&
                                    spent.seconds() + last_seconds < allowed_seconds);)
    last_seconds = run_step(Pass::kByNode).value_or(last_seconds);
  return node_timer_.ops();
}

std::vector<NodeTime> Session::profile() {
  enter("profiling");
  return time_nodes(program_, [&] { report_(progress_); });
}

void Session::enter(const char* phase) {
  progress_.phase = phase;
  report_(progress_);
}

// On the CPU a step by node is the same loop as a whole step, so the check's second step and the
// warm-up give the ops' times for nothing. A GPU has to check and warm up its CUDA graph.
Session::Pass Session::untimed_pass() const {
  const bool is_free = !job_.device.gpu && job_.timing && steps_ > 0;
  return is_free && node_timer_.steps() < kMostStepsByNode ? Pass::kByNode : Pass::kWhole;
}

std::optional<double> Session::run_step(Pass pass) {
  const Stopwatch watch;
  if (pass == Pass::kWhole) {
    program_.step();
  } else {
    node_timer_.step();
  }
  const double seconds = watch.seconds();
  ++steps_;
  if (drops(pauses_.paused())) {
    report_(progress_);
    return std::nullopt;
  }
  seconds_in_steps_ += seconds;
  progress_.slowest_step_seconds = std::max(progress_.slowest_step_seconds, seconds);
  if (since_report_.seconds() > 0.5) {
    report_(progress_);
    since_report_.restart();
  }
  return seconds;
}

// A device may go wrong only once it is hot, which is after it has passed the check.
void Session::require_finite_loss() const {
  if (job_.workload.training() && !std::isfinite(read_loss(program_, step_)))
    throw WrongNumbers(fmt::format("the loss became NaN or infinite by step {}", steps_));
}

}  // namespace trainmark
