#pragma once

// The command's side of the loads: it starts a worker for each device, and gathers what they see.

#include <functional>
#include <optional>
#include <vector>

#include "benchmarks/harness.h"
#include "benchmarks/health/health_worker.h"
#include "benchmarks/health/judge.h"

namespace trainmark {

/// Follows one device through the stages.
struct Subject {
  Device device;
  Evidence evidence;
  /// The device has soaked for this long. It is empty before the soak.
  std::optional<double> soak_seconds;
  /// It is true while a stage that the plan has for the device is still to end.
  bool is_pending = true;
};

/// Checks all cards at once, their links and then the CPU, and soaks them all together if the plan
/// says so. It returns early after Ctrl-C.
///
/// A soak may well end with the machine losing its power. So `on_checkpoint` is called before each
/// stage, every half minute, and as soon as a device errs.
void run_stages(const HealthPlan& plan, std::vector<Subject>& subjects, HarnessListener& listener,
                const std::function<void()>& on_checkpoint);

}  // namespace trainmark
