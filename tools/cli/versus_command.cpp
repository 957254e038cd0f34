#include <memory>

#include "benchmarks/regression/versus.h"
#include "platform/process.h"
#include "tools/cli/commands.h"
#include "tools/cli/flags/common_flags.h"
#include "tools/cli/flags/side_flags.h"
#include "tools/cli/output/comparison_outputs.h"
#include "tools/cli/output/console.h"

namespace trainmark {
namespace {

constexpr const char* kVersusExamples =
    R"(A side is one argument: NAME=VALUE settings, and then any of --threads, --math,
--retune and --program FILE. "" is the present set-up.

Examples:
  trainmark versus "" "LD_LIBRARY_PATH=/opt/cudnn-9.10" --device gpu:0
  trainmark versus "--math fp32" "--math tf32" --tests 5,7
  trainmark versus "--program old/trainmark" "" --threshold 2

The exit codes are compare's: 1 if B is slower, and 4 if that is unclear.)";

struct VersusArguments {
  std::string a, b;
  VersusOptions options;
  ComparisonOutputs outputs;
};

int versus_command(VersusArguments arguments) {
  VersusOptions& options = arguments.options;
  options.sides = {parse_side("A", arguments.a), parse_side("B", arguments.b)};
  require_selector(options.selector);
  arguments.outputs.check({});

  Console console;
  const VersusRecord record = run_versus(options, console);
  const Comparison comparison = record.compared(options.threshold_percent);
  arguments.outputs.write(comparison);
  if (platform::interrupted()) throw Interrupted();
  return exit_code_for(comparison.verdict);
}

}  // namespace

Action define_versus(Flags& flags) {
  auto arguments = std::make_shared<VersusArguments>();
  VersusOptions& options = arguments->options;
  flags.add_positional("A", arguments->a, "The set-up to judge by").required();
  flags.add_positional("B", arguments->b, "The set-up to be judged").required();
  flags.add_text("--device", options.selector, "cpu|gpu|gpu:N",
                 "The CPU, every GPU, or one, numbered as in nvidia-smi");
  add_suite_flag(flags, options.suite);
  flags.add_list("--tests", options.tests, "LIST", "A subset, such as 1,5,vgg-16")
      .comma_separated();
  add_threshold_flag(flags, options.threshold_percent);
  flags.add_minutes("--minutes", options.minutes, "The time limit (10)");
  arguments->outputs.add_flags(flags);
  flags.set_footer(kVersusExamples);
  return [arguments] { return versus_command(*arguments); };
}

}  // namespace trainmark
