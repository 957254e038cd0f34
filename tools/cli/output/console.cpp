#include "tools/cli/output/console.h"

#include "benchmarks/devices/setup.h"
#include "benchmarks/ranks/follower.h"
#include "tools/cli/exit_codes.h"
#include "tools/cli/output/check_text.h"
#include "tools/cli/output/live_table.h"
#include "tools/cli/output/messages.h"
#include "tools/cli/output/run/device_lines.h"
#include "tools/doctor/diagnosis/advice.h"

namespace trainmark {
namespace {

const char* severity_name(Severity severity) {
  if (severity == Severity::kNote) return "note";
  return severity == Severity::kWarning ? "warning" : "error";
}

}  // namespace

void Console::on_message(Severity severity, const std::string& text) {
  say_with_advice(severity_name(severity), text);
}

void Console::on_job_planned(const Job& job) { bar_.forecast().expect(job); }

void Console::on_job_done(const Job& job, const TestResult& test, double seconds) {
  bar_.forecast().finish(job, test, seconds);
}

void Console::on_waiting(const Job& job, const Progress& progress) { bar_.draw(job, progress); }

void Console::on_output(const std::string& line) {
  bar_.hide();
  print_now(stderr, line + "\n");
}

void Console::on_end() { bar_.end_job(); }

void say_with_advice(std::string_view kind, std::string_view text) {
  const size_t width = message_columns();
  const bool wraps = kind.size() + 2 + text.size() > width;
  const std::string_view command = wraps ? doctor::closing_command(text) : "";
  say(kind, text.substr(0, text.size() - command.size()));
  if (!command.empty())
    print_now(stderr, command_lines(command, platform::nvidia_system().os, width));
}

std::string device_summary(const Device& device) {
  return printable(device_summary(result_heading(device)));
}

int on_all_ranks(const DeviceRequest& request, const HarnessHooks& hooks,
                 const std::function<int(const HarnessHooks&)>& command) {
  if (!request.together) return command(hooks);
  Console console;
  return lead_or_follow(hooks, console, command);
}

int exit_code_for(Conclusion conclusion) {
  if (conclusion == Conclusion::kPassed) return exit_code::kFine;
  return conclusion == Conclusion::kFailed ? exit_code::kFailed : exit_code::kDeviceUnusable;
}

}  // namespace trainmark
