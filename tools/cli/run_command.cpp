#include <fmt/format.h>

#include <memory>

#include "benchmarks/regression/repetition.h"
#include "platform/terminal.h"
#include "results/compare/comparison_output.h"
#include "results/result_json.h"
#include "text/usage_error.h"
#include "tools/cli/commands.h"
#include "tools/cli/exit_codes.h"
#include "tools/cli/flags/fork_flags.h"
#include "tools/cli/output/case_list.h"
#include "tools/cli/output/console.h"
#include "tools/cli/output/formatted.h"
#include "tools/cli/output/output_file.h"
#include "tools/cli/output/run/run_printer.h"
#include "tools/cli/result_inputs.h"

namespace trainmark {
namespace {

constexpr const char* kRunExamples = R"(Examples:
  trainmark run --device gpu:1 --math fp32     one card, without TF32
  trainmark run --suite modern                 transformers, in mixed precision
  mpirun -n 16 trainmark run --together        one model on 16 cards
  trainmark run --baseline --label good        a result to judge later runs by
  trainmark run --against good                 exit 1 if this run is slower
  trainmark run --expect-gpus 8 --json -       exit 3 if a card is gone
  trainmark run --strict --format junit        for CI; exit 1 on any flag
  trainmark run -c -i 0 --format ai-benchmark  the old flags and the old log)";

ResultExport json_export(const std::string& file) {
  using When = ResultExport::When;
  if (file.empty()) return {};
  return {.when = can_be_rewritten(file) ? When::kAfterEveryTest : When::kAtTheEnd,
          .write = [file](const std::vector<Result>& results) {
            write_output_file(file, to_json(results));
          }};
}

int dry_run(const Run& run, const RunArguments& arguments) {
  const RunOutput& output = arguments.output;
  std::FILE* stream = output.json == "-" ? stderr : stdout;
  const TableFormat format = as_table_format(output.format).value_or(TableFormat::kText);
  print_now(stream, case_list(run.cases(), format, platform::output_columns(stream),
                              arguments.options.resizing));
  if (output.json == "-") print_now(stdout, to_json(std::vector<Result>{}));
  return exit_code::kFine;
}

int run_command(const RunArguments& arguments, const HarnessHooks& hooks) {
  const Run run(arguments.options);
  if (arguments.output.ai_benchmark_log && &run.suite() == &modern_suite()) {
    throw UsageError(
        "ai-benchmark's format cannot hold the modern suite. Choose another --format.");
  }
  if (arguments.output.ai_benchmark_log && arguments.options.devices.together)
    throw UsageError("ai-benchmark's format holds one device. Give --together another --format.");
  require_output_file("--json", arguments.output.json);
  require_selector(arguments.options.devices.selector);
  if (arguments.dry) return dry_run(run, arguments);

  Console console;
  RunPrinter printer(arguments.options, arguments.output);
  return exit_code_for(run.execute(hooks, json_export(arguments.output.json), console, printer));
}

/// Prints a run as text, and keeps its results for the comparison.
class KeepingPrinter final : public RunPrinter {
 public:
  using RunPrinter::RunPrinter;

  void on_run_end(const std::vector<Result>& run) override {
    results = run;
    RunPrinter::on_run_end(run);
  }
  void on_unusable(const std::vector<Result>& run) override { results = run; }

  std::vector<Result> results;
};

int run_against(RunArguments arguments, bool keep_math, const HarnessHooks& hooks) {
  RunOptions& options = arguments.options;
  const RunOutput& output = arguments.output;
  if (output.ai_benchmark_log)
    throw UsageError("--against prints a comparison, which ai-benchmark's format cannot hold.");
  check_output("--json", output.json, {arguments.against});
  require_selector(options.devices.selector);
  const History history = history_for({arguments.against});
  RoundGoal& goal = options.goal.emplace(arguments.goal);
  goal.against =
      baseline_for(announced(history.select_run(arguments.against)), options.devices.selector);
  goal.comparison.stored = history.results();
  repeat_baseline(goal.against, keep_math, options);

  // The rounds go to standard error unless standard output is for a person.
  const bool for_a_person = output.format == OutputFormat::kText && output.json != "-";
  const RunOutput rounds_output{.json = for_a_person ? "" : "-"};
  Console console;
  KeepingPrinter printer(options, rounds_output);
  Conclusion conclusion = Conclusion::kPassed;
  try {
    conclusion = Run(options).execute(hooks, json_export(output.json), console, printer);
  } catch (const DeviceUnusable& error) {
    // The comparison calls a device that has gone a failure.
    say_with_advice("error", error.what());
  }
  const Comparison comparison = compare(goal.against, printer.results, goal.comparison);
  print_now(output.json == "-" ? stderr : stdout,
            (for_a_person ? "\n" : "") + formatted(comparison, output.format));
  if (options.strict && conclusion == Conclusion::kFailed) return exit_code::kFailed;
  return exit_code_for(comparison.verdict);
}

void refuse_without(const Flags& flags, const char* flag, bool has_use, const char* partners) {
  if (flags.given(flag) && !has_use)
    throw UsageError(fmt::format("{} has no effect without {}.", flag, partners));
}

}  // namespace

Action define_run(Flags& flags, const HarnessHooks& hooks) {
  auto arguments = std::make_shared<RunArguments>();
  add_run_flags(flags, *arguments);
  auto fork_flags = std::make_shared<ForkFlags>(flags);
  flags.set_footer(kRunExamples);
  return [arguments, fork_flags, flags, &hooks] {
    const bool against = !arguments->against.empty();
    for (const char* flag : {"--threshold", "--minutes"})
      refuse_without(flags, flag, against || arguments->baseline, "--against or --baseline");
    refuse_without(flags, "--match", against, "--against");
    return on_all_ranks(arguments->options.devices, hooks, [&](const HarnessHooks& own) {
      if (against) return run_against(*arguments, flags.given("--math"), own);
      fork_flags->apply_to(*arguments);
      if (arguments->baseline) arguments->options.goal = arguments->goal;
      return run_command(*arguments, own);
    });
  };
}

}  // namespace trainmark
