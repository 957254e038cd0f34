#include <fmt/format.h>

#include <algorithm>
#include <memory>
#include <tuple>

#include "benchmarks/devices/setup.h"
#include "platform/terminal.h"
#include "platform/utf8.h"
#include "results/ai_benchmark_log.h"
#include "results/health/health_json.h"
#include "results/health/health_text.h"
#include "results/monitoring/junit.h"
#include "results/monitoring/prometheus.h"
#include "results/result_json.h"
#include "text/dates.h"
#include "text/usage_error.h"
#include "tools/cli/commands.h"
#include "tools/cli/exit_codes.h"
#include "tools/cli/flags/common_flags.h"
#include "tools/cli/flags/run_flags.h"
#include "tools/cli/output/live_table.h"
#include "tools/cli/output/messages.h"
#include "tools/cli/output/output_file.h"
#include "tools/cli/output/run/run_text.h"
#include "tools/cli/result_inputs.h"

namespace trainmark {
namespace {

constexpr const char* kShowExamples = R"(Examples:
  trainmark show nightly                   the latest result with that label
  trainmark show 3fa1 --format markdown    an id from `trainmark history`
  trainmark show node7.json --format csv   a file that --json wrote)";

struct ShowArguments {
  std::string name;
  RunOutput output;
};

/// Holds the devices of one run, or else one health result.
struct Shown {
  std::vector<Result> run;
  std::optional<HealthResult> health;

  const std::string& date() const { return health ? health->date : run.front().date; }
  const std::string& machine() const {
    return health ? health->machine_id : run.front().machine_id;
  }
};

std::vector<Shown> all_named(const std::string& name) {
  std::error_code absent;
  if (std::filesystem::is_directory(platform::to_path(name), absent)) {
    throw UsageError(
        fmt::format("{} is a folder, and show takes one result. `trainmark fleet` takes a folder.",
                    printable(name)));
  }
  std::vector<Shown> all;
  std::map<std::string, size_t> places;
  const auto add_to_its_run = [&](Result&& result) {
    const auto [place, is_new] = places.emplace(result.run_id, all.size());
    if (is_new) all.emplace_back();
    all[place->second].run.push_back(std::move(result));
  };
  read_named({name}, {.run = add_to_its_run, .health = [&](HealthResult&& result) {
                        all.push_back({.health = std::move(result)});
                      }});
  return all;
}

/// Takes the latest, on this machine if there is one, as compare does with a label.
Shown select(const std::string& name) {
  std::vector<Shown> all = all_named(name);
  if (all.empty()) throw UsageError(printable(name) + " holds no result.");
  const std::string own = this_machine_id();
  Shown& latest = *std::ranges::max_element(all, {}, [&](const Shown& each) {
    return std::tuple(each.machine() == own, parse_date(each.date()));
  });
  if (all.size() > 1) {
    say("note", fmt::format("\"{}\" stands for {} runs; showing the one of {} UTC.",
                            printable(name), all.size(), short_date(latest.date())));
  }
  return std::move(latest);
}

std::string formatted_run(const std::vector<Result>& run, const RunOutput& output) {
  if (output.ai_benchmark_log) {
    std::string logs;
    for (const Result& result : run) logs += (logs.empty() ? "" : "\n") + ai_benchmark_log(result);
    return logs;
  }
  if (const std::optional<TableFormat> table = as_table_format(output.format))
    return render_run(run, *table, platform::output_columns(stdout));
  return output.format == OutputFormat::kJunit ? to_junit(run) : to_prometheus(run);
}

std::string formatted_health(const HealthResult& result, const RunOutput& output) {
  if (output.ai_benchmark_log)
    throw UsageError("this is a health result, and only a run has ai-benchmark's format.");
  if (const std::optional<TableFormat> table = as_table_format(output.format))
    return health_text(result, *table, platform::output_columns(stdout));
  return output.format == OutputFormat::kJunit ? to_junit(result) : to_prometheus(result);
}

int show_command(const ShowArguments& arguments) {
  const RunOutput& output = arguments.output;
  check_output("--json", output.json, {arguments.name});
  const Shown shown = select(arguments.name);
  const std::string text =
      shown.health ? formatted_health(*shown.health, output) : formatted_run(shown.run, output);
  write_output_file(output.json, shown.health ? to_json(*shown.health) : to_json(shown.run));
  if (output.json != "-") print_now(stdout, text);
  return exit_code::kFine;
}

}  // namespace

Action define_show(Flags& flags) {
  auto arguments = std::make_shared<ShowArguments>();
  flags.add_positional("RESULT", arguments->name, "A run or a health result: a file, id or label")
      .required();
  add_machine_flag(flags);
  add_output_flags(flags, arguments->output);
  flags.set_footer(kShowExamples);
  return [arguments] { return show_command(*arguments); };
}

}  // namespace trainmark
