#pragma once

#include <functional>

#include "benchmarks/harness.h"

namespace trainmark {

/// Runs `command` in the leader alone, and returns its exit code. Its hooks hold the MPI job, if a
/// launcher started this process. Any other rank follows the leader's orders to the end, and
/// returns 0. Throws UsageError if MPI cannot start.
int lead_or_follow(HarnessHooks hooks, WorkerListener& listener,
                   const std::function<int(const HarnessHooks&)>& command);

}  // namespace trainmark
