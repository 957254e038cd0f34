// This build of trainmark shrinks every test to milliseconds, so that a whole run fits in a test.
// The test that $FAULT_CASE names runs and checks the case 8-small, with $FAULT in its kernels.
// For `health`, $FAULT_CASE names a stage, which is "check" or "soak".
// Under mpirun only rank $FAULT_RANK has the fault, and $PATIENCE is the watchdog's limit.

#include <fmt/format.h>
#include <unistd.h>

#include <cmath>
#include <csignal>
#include <span>
#include <thread>
#include <utility>

#include "benchmarks/health/health_worker.h"
#include "platform/environment.h"
#include "tests/tools/cli/wrapped_backend.h"
#include "tools/cli/command_line.h"

namespace trainmark {
namespace {

std::string fault() {
  using platform::environment_variable;
  if (const auto rank = environment_variable("FAULT_RANK");
      rank && environment_variable("OMPI_COMM_WORLD_RANK") != rank &&
      environment_variable("PMI_RANK") != rank) {
    return "";
  }
  return environment_variable("FAULT").value_or("");
}

bool is_target(const std::string& name) {
  return platform::environment_variable("FAULT_CASE") == name;
}

void stop_working(const std::string& how) {
  if (how == "kill") std::raise(SIGKILL);
  if (how == "throw") throw std::runtime_error("the device fell off the bus");
  if (how == "exit") {
    fmt::print(stderr, "cannot load a sub-library");
    std::_Exit(0);
  }
  if (how == "stall") fmt::print(stderr, "process {} has stalled\n", getpid());
  if (how == "stop") std::raise(SIGSTOP);
  if (how == "stop_supervisor") kill(getppid(), SIGSTOP);
  if (how == "kill_supervisor") kill(getppid(), SIGKILL);
  if (how == "hang" || how == "stall") pause();
  if (how == "spin") {
    for (const Stopwatch watch; watch.seconds() < 600;) {
    }
  }
}

class FaultyKernel final : public WrappedKernel {
 public:
  FaultyKernel(std::unique_ptr<Kernel> real, KernelSpec spec)
      : WrappedKernel(std::move(real)), spec_(std::move(spec)) {}

  void run(const Arguments& arguments) override {
    stop_working(fault_);
    if (fault_ == "late_drift" && runs_ >= 2 && std::holds_alternative<Adam>(spec_.op))
      arguments.updated(Adam::slot(0, Adam::kWeight))[0] += 1e-3F;
    if (fault_ == "no_update" && std::holds_alternative<Adam>(spec_.op)) return;
    WrappedKernel::run(arguments);
    ++runs_;
    if (fault_ == "glitch" && runs_ == 2) arguments.out(kMainOutput)[12'345] += 1;
    if (!std::holds_alternative<ConvFilterGrad>(spec_.op)) return;
    const std::span gradient(arguments.out(kMainOutput), spec_.outputs[kMainOutput].elements());
    if (fault_ == "slow") std::this_thread::sleep_for(std::chrono::milliseconds(100));
    if (fault_ == "gradient") {
      for (float& value : gradient) value *= 1.1F;
    }
    if (fault_ == "nan" || (fault_ == "late_nan" && runs_ > 2)) gradient.back() = NAN;
  }

 private:
  KernelSpec spec_;
  std::string fault_ = fault();
  int runs_ = 0;
};

class FaultyBackend final : public WrappedBackend<FaultyKernel> {
 public:
  explicit FaultyBackend(const Device& device) : WrappedBackend(make_backend(device)) {}

  size_t free_bytes() override { return fault() == "memory" ? 1024 : WrappedBackend::free_bytes(); }
};

void shrink(Job& job) {
  if (job.timing) job.timing = TimingRule{0, job.timing->min_steps, 0, 0};
  if (const auto seconds = platform::environment_variable("PATIENCE"))
    job.limits = {.idle_seconds = std::stod(*seconds), .slowest_step_factor = 0};
  if (!is_target(job.name)) {
    job.workload = {.network = "srcnn",
                    .mode = job.together ? CaseMode::kTraining : CaseMode::kInference,
                    .sample = {8, 8, 3}};
    job.expected.reset();
    return;
  }
  const Job small = make_job(classic_suite(), *find_case("8-small"));
  job.workload = small.workload;
  job.expected = small.expected;
  if (fault() == "hang") job.limits.idle_seconds = 1;
  if (fault() == "spin") job.limits.first_step_seconds = 1;
}

void shrink_health(HealthPlan& plan) {
  plan.arithmetic_seconds = plan.idle_seconds = 0.1;
  plan.memory_seconds = plan.training_seconds = 0;
  std::erase_if(plan.training, [](const Job& test) { return test.name != "8-small"; });
  plan.most_host_bytes = 16 << 20;
  if (fault() == "hang") plan.limits.idle_seconds = 1;
}

}  // namespace
}  // namespace trainmark

int main(int argc, char** argv) {
  using namespace trainmark;
  Substitutes substitutes{.adjust_job = shrink, .adjust_health_plan = shrink_health};
  if (fault() == "version") substitutes.rank_version = "0.0.1";
  // A worker's last argument is its job's name.
  if (is_target(argv[argc - 1])) {
    substitutes.make_backend = [](const Device& device, TuningListener* /*listener*/) {
      return std::make_unique<FaultyBackend>(device);
    };
  }
  return run_command_line(argc, argv, substitutes);
}
