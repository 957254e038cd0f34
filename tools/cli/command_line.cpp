#include "tools/cli/command_line.h"

#include <cstdio>
#include <map>
#include <sstream>

#include "benchmarks/devices/setup.h"
#include "benchmarks/harness.h"
#include "benchmarks/health/health_worker.h"
#include "benchmarks/ranks/rank_worker.h"
#include "benchmarks/ranks/world.h"
#include "benchmarks/worker/worker.h"
#include "platform/terminal.h"
#include "text/usage_error.h"
#include "tools/cli/commands.h"
#include "tools/cli/exit_codes.h"
#include "tools/cli/flags/run_flags.h"
#include "tools/cli/flags/side_flags.h"
#include "tools/cli/output/console.h"
#include "tools/doctor/examination.h"
#include "tools/doctor/probes/child_probes.h"

namespace trainmark {
namespace {

constexpr const char* kExamples = R"(Examples:
  trainmark                             score every GPU and the CPU on training
  trainmark --device gpu --all          the GPUs' training and inference scores
  trainmark --tests 5,vgg-16 --quick    a first look at two tests
  trainmark --baseline --label before   then upgrade the driver, and run:
  trainmark --against before            is it slower, and in which op?
  trainmark health                      is this machine as fast as it should be?
  trainmark doctor                      check the driver, CUDA and cuDNN
  trainmark verify --math fp32          check the maths without timing it
  trainmark profile 5-train             see where a step's time goes

`trainmark COMMAND --help` has each command's flags.

Exit codes: 0 fine, 1 a test failed or got slower, 2 bad usage or input,
3 a device is unusable, 4 a verdict is unclear, 130 interrupted.)";

std::map<std::string, Action> define_commands(Parser& parser, const HarnessHooks& hooks,
                                              const Substitutes& substitutes) {
  std::map<std::string, Action> actions;
  const auto add = [&](const char* name, const char* summary, auto define, const auto&... more) {
    Flags flags = parser.add_command(name, summary);
    actions[name] = define(flags, more...);
  };
  add("run", "Time the tests and print the score (the default)", define_run, hooks);
  add("health", "Say whether each device is as fast as it should be", define_health, hooks,
      substitutes.adjust_health_plan);
  add("verify", "Check the maths against expected values", define_verify, hooks);
  add("profile", "Show where one test's time goes, op by op", define_profile, hooks);
  add("doctor", "Check the driver and libraries, and that each device learns", define_doctor);
  add("list", "List the cases", define_list);
  add("describe", "Print a network's layers", define_describe);
  add("history", "List the stored results", define_history);
  add("show", "Print a stored result again, in any format", define_show);
  add("compare", "Say whether anything changed between two runs", define_compare);
  add("versus", "Compare two set-ups that exist at once, turn by turn", define_versus);
  add("fleet", "Find the odd one out among many devices' results", define_fleet);
  add("import", "Store the results of an ai-benchmark log", define_import);
  add("report", "Write the results as one HTML page", define_report);
  add("completions", "Print the lines that make a shell complete commands and flags",
      define_completions);
  return actions;
}

std::string diagnose_with_doctor(std::optional<int> gpu_number, int mig_device) {
  return doctor::explain_gpu_failure(*doctor::child_probes(), gpu_number, mig_device);
}

int dispatch(const std::vector<std::string>& arguments, const Substitutes& substitutes) {
  const HarnessHooks hooks{.diagnose = diagnose_with_doctor,
                           .adjust_job = substitutes.adjust_job,
                           .version = substitutes.rank_version.value_or(trainmark_version())};
  if (!arguments.empty() && arguments[0] == kSideArgument) {
    const auto parse = [&] { return parse_side_flags({arguments.begin() + 1, arguments.end()}); };
    return side_main(parse, hooks, substitutes.make_backend);
  }
  Parser parser("trainmark", "How fast this machine trains neural networks, GPU against CPU.");
  const std::map<std::string, Action> actions = define_commands(parser, hooks, substitutes);
  if (constexpr std::string_view kComplete = "--complete=";
      !arguments.empty() && arguments[0].starts_with(kComplete)) {
    for (const std::string& word : parser.completions({arguments.begin() + 1, arguments.end()},
                                                      arguments[0].substr(kComplete.size()), "run"))
      std::puts(word.c_str());
    return exit_code::kFine;
  }
  parser.set_version("trainmark " + trainmark_version());
  // `run` is the default command, so the program's own help lists its flags too.
  Flags own_flags = parser.flags();
  RunArguments for_help_only;
  add_run_flags(own_flags, for_help_only);
  own_flags.set_footer(kExamples);

  const std::optional<std::string> command =
      parser.parse_command(with_sides_protected(arguments), "run");
  if (!command) return exit_code::kFine;
  const int code = actions.at(*command)();
  if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0)
    throw std::runtime_error("standard output could not be written. Is its disk full?");
  return code;
}

int fail(const std::exception& error, int code) {
  std::istringstream lines(error.what());
  for (std::string line; std::getline(lines, line);) say_with_advice("error", line);
  return code;
}

int run_and_report(int argc, char** argv, const Substitutes& substitutes) {
  try {
    platform::use_utf8_streams();
    const std::vector<std::string> arguments = utf8_arguments(argc, argv);
    if (!arguments.empty() && arguments[0] == kWorkerArgument)
      return worker_main(substitutes.make_backend);
    if (!arguments.empty() && arguments[0] == kRankWorkerArgument)
      return rank_worker_main(substitutes.make_backend);
    if (!arguments.empty() && arguments[0] == kHealthWorkerArgument)
      return health_worker_main(substitutes.make_backend);
    if (!arguments.empty() && arguments[0] == doctor::kProbeArgument)
      return doctor::probe_main(substitutes.make_backend);
    return dispatch(arguments, substitutes);
  } catch (const UsageError& error) {
    return fail(error, exit_code::kBadUsage);
  } catch (const DeviceUnusable& error) {
    return fail(error, exit_code::kDeviceUnusable);
  } catch (const Interrupted& error) {
    return fail(error, exit_code::kInterrupted);
  } catch (const std::exception& error) {
    return fail(error, exit_code::kFailed);
  }
}

}  // namespace

int run_command_line(int argc, char** argv, const Substitutes& substitutes) {
  const int code = run_and_report(argc, argv, substitutes);
  World::leave(code);
  return code;
}

}  // namespace trainmark
