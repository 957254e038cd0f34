#pragma once

#include <functional>

#include "benchmarks/worker/job.h"

namespace trainmark {

struct HealthPlan;

/// A test's own executable replaces these functions. The shipped one has no way to inject a fault.
struct Substitutes {
  BackendFactory make_backend = trainmark::make_backend;
  /// Sees each job just before its worker starts.
  std::function<void(Job&)> adjust_job = [](Job& /*job*/) {};
  /// If set, it sees the plan of `health` before any load starts.
  std::function<void(HealthPlan&)> adjust_health_plan;
  /// If set, a rank tells the others that it has this version.
  std::optional<std::string> rank_version;
};

/// Does all the work of `main`, and returns the exit code.
int run_command_line(int argc, char** argv, const Substitutes& substitutes = {});

}  // namespace trainmark
