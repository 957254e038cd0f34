#include <algorithm>
#include <memory>

#include "platform/process.h"
#include "platform/terminal.h"
#include "results/health/health_json.h"
#include "results/health/health_text.h"
#include "results/monitoring/junit.h"
#include "results/monitoring/prometheus.h"
#include "tools/cli/commands.h"
#include "tools/cli/exit_codes.h"
#include "tools/cli/flags/common_flags.h"
#include "tools/cli/flags/output_format.h"
#include "tools/cli/health_doctor.h"
#include "tools/cli/output/console.h"
#include "tools/cli/output/live_table.h"
#include "tools/cli/output/output_file.h"

namespace trainmark {
namespace {

constexpr const char* kHealthExamples = R"(Examples:
  trainmark health                          a verdict on every device
  trainmark health --device gpu --soak 30   burn the cards in for half an hour
  trainmark health --identify --json n.json for `trainmark fleet`

Exit codes: 0 healthy, 1 slow or faulty, 3 a device is unusable, 4 unclear.)";

struct HealthArguments {
  HealthOptions options;
  std::string json;
  OutputFormat format = OutputFormat::kText;
};

void print(const HealthResult& result, const HealthArguments& arguments) {
  std::FILE* out = arguments.json == "-" ? stderr : stdout;
  const std::optional<TableFormat> table = as_table_format(arguments.format);
  // Where the output is for a program, a person can still read the verdict on standard error.
  std::FILE* text = table ? out : stderr;
  print_now(text, health_text(result, table.value_or(TableFormat::kText),
                              platform::output_columns(text)));
  if (table) return;
  print_now(out,
            arguments.format == OutputFormat::kJunit ? to_junit(result) : to_prometheus(result));
}

int exit_code_for(const HealthResult& result) {
  if (!std::ranges::all_of(result.devices, &DeviceHealth::usable))
    return exit_code::kDeviceUnusable;
  if (result.verdict == HealthVerdict::kHealthy) return exit_code::kFine;
  return result.verdict == HealthVerdict::kUnclear ? exit_code::kUnclear : exit_code::kFailed;
}

int health_command(const HealthArguments& arguments, HealthHooks hooks) {
  const std::string& selector = arguments.options.devices.selector;
  require_output_file("--json", arguments.json);
  require_selector(selector);

  Console console;
  const auto write_json = [&](const HealthResult& result) {
    write_output_file(arguments.json, to_json(result));
  };
  if (can_be_rewritten(arguments.json)) hooks.export_unfinished = write_json;
  hooks.ask_doctor = [&](const DeviceChoice& choice) {
    return ask_doctor(selector, choice, console);
  };
  const HealthResult result = check_health(arguments.options, hooks, console);
  print(result, arguments);
  write_json(result);
  if (platform::interrupted()) throw Interrupted();
  return exit_code_for(result);
}

}  // namespace

Action define_health(Flags& flags, const HarnessHooks& hooks,
                     const std::function<void(HealthPlan&)>& adjust_plan) {
  auto arguments = std::make_shared<HealthArguments>();
  HealthOptions& options = arguments->options;
  add_device_choice_flags(flags, options.devices);
  flags.add_minutes("--soak", options.soak_minutes,
                    "Then keep every device under full load for that long");
  flags.add_text_or_empty("--label", options.label, "TEXT", "A name for this check");
  add_identify_flag(flags, options.identify);
  add_machine_flag(flags);
  add_json_flag(flags, arguments->json);
  add_format_flag(flags, arguments->format);
  flags.set_footer(kHealthExamples);
  return [arguments, &hooks, adjust_plan] {
    return health_command(*arguments, {.harness = hooks, .adjust_plan = adjust_plan});
  };
}

}  // namespace trainmark
