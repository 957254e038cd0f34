// This build of trainmark has a watchdog that gives up on an idle worker within seconds, and its
// `health` has one training test, which is tiny. It tries the links only if TRY_LINKS is set.

#include "benchmarks/health/health_worker.h"
#include "platform/environment.h"
#include "tools/cli/command_line.h"

int main(int argc, char** argv) {
  using namespace trainmark;
  const auto train_briefly = [](HealthPlan& plan) {
    plan.training = {make_job("tiny", {.network = "srcnn", .sample = {4, 4, 3}})};
    plan.training_seconds = 0;
    plan.link_bytes = platform::environment_variable("TRY_LINKS") ? size_t{4} << 20U : 0;
  };
  return run_command_line(argc, argv,
                          {.adjust_job = [](Job& job) { job.limits.idle_seconds = 4; },
                           .adjust_health_plan = train_briefly});
}
