#pragma once

// Each `define_` function defines one command's flags and returns the action that runs it. To add a
// command, declare its function here and give it a row in the table in command_line.cpp.

#include <functional>

#include "tools/cli/flags/parser.h"

namespace trainmark {

struct HarnessHooks;
struct HealthPlan;

/// Runs a command with the options that parsing has filled in, and returns its exit code. It may
/// throw UsageError, DeviceUnusable or Interrupted.
using Action = std::function<int()>;

/// The hooks outlive the action.
Action define_run(Flags& flags, const HarnessHooks& hooks);
Action define_verify(Flags& flags, const HarnessHooks& hooks);
Action define_profile(Flags& flags, const HarnessHooks& hooks);
Action define_health(Flags& flags, const HarnessHooks& hooks,
                     const std::function<void(HealthPlan&)>& adjust_plan);

Action define_doctor(Flags& flags);
Action define_list(Flags& flags);
Action define_describe(Flags& flags);
Action define_completions(Flags& flags);

Action define_history(Flags& flags);
Action define_show(Flags& flags);
Action define_compare(Flags& flags);
Action define_versus(Flags& flags);
Action define_fleet(Flags& flags);
Action define_import(Flags& flags);
Action define_report(Flags& flags);

}  // namespace trainmark
