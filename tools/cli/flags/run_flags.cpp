#include "tools/cli/flags/run_flags.h"

#include <fmt/format.h>

#include "tools/cli/flags/common_flags.h"

namespace trainmark {
namespace {

void add_test_flags(Flags& flags, RunOptions& options) {
  const size_t training = classic_suite().training_tests.size();
  const size_t inference = classic_suite().inference_tests.size();
  add_suite_flag(flags, options.suite);
  flags
      .add_list("--tests", options.tests, "LIST",
                "A subset, such as 1,5,vgg-16: times, but no score")
      .comma_separated();
  flags.add_switch(
      "--inference", [&] { options.group = CaseGroup::kInference; },
      fmt::format("The {} inference tests instead", inference));
  flags
      .add_switch(
          "--all", [&] { options.group = CaseGroup::kTrainingAndInference; },
          fmt::format("All {} tests", training + inference))
      .excludes("--inference");
}

void add_timing_flags(Flags& flags, RunOptions& options) {
  flags.add_switch(
      "--quick", [&] { options.timing = TimingMode::kQuick; }, "Time one step or one second");
  flags
      .add_switch(
          "--precise", [&] { options.timing = TimingMode::kPrecise; }, "Time ten times as long")
      .excludes("--quick");
  flags.add_number("--repeat", options.rounds, {1, 1000},
                   "Interleaved rounds; a test's time is their median");
}

void add_regression_flags(Flags& flags, RunArguments& arguments) {
  flags.add_switch("--baseline", arguments.baseline, "Enough rounds to judge later runs by")
      .excludes("--repeat");
  const Flag against = flags.add_text("--against", arguments.against, "RESULT",
                                      "Repeat that run until the verdict is clear");
  for (const char* flag : {"--baseline", "--repeat", "--tests", "--inference", "--all", "--quick",
                           "--precise", "--batch", "--input", "--suite", "--first-device"})
    against.excludes(flag);
  add_threshold_flag(flags, arguments.goal.comparison.threshold_percent);
  flags.add_minutes("--minutes", arguments.goal.minutes, "The time limit of those two (30)");
  add_match_flag(flags, arguments.goal.comparison.match);
}

}  // namespace

void add_output_flags(Flags& flags, RunOutput& output) {
  add_json_flag(flags, output.json);
  std::vector<std::string> formats = output_format_names();
  formats.emplace_back("ai-benchmark");
  flags.add_choice(
      "--format", formats,
      [&](const std::string& name) {
        output.format = output_format(name);
        output.ai_benchmark_log = name == "ai-benchmark";
      },
      "How results are printed");
}

void add_run_flags(Flags& flags, RunArguments& arguments) {
  RunOptions& options = arguments.options;
  add_device_flags(flags, options.devices);
  add_together_flag(flags, options.devices);
  flags
      .add_switch("--first-device", options.devices.first_device,
                  "Only the first GPU, or the CPU if there is no card")
      .excludes("--device")
      .excludes("--together");
  add_test_flags(flags, options);
  add_timing_flags(flags, options);
  add_resizing_flags(flags, options.resizing);
  add_regression_flags(flags, arguments);
  flags.add_switch("--strict", options.strict, "Exit 1 if a test is flagged, as for a low clock");
  flags.add_text_or_empty("--label", options.label, "TEXT",
                          "A name for this run in history and compare");
  add_machine_flag(flags);
  add_identify_flag(flags, options.identify);
  add_output_flags(flags, arguments.output);
}

}  // namespace trainmark
