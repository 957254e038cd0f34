#include "tools/cli/doctor_command.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "benchmarks/devices/setup.h"
#include "benchmarks/harness.h"
#include "platform/machine.h"
#include "platform/process.h"
#include "platform/terminal.h"
#include "text/fitting.h"
#include "tools/cli/exit_codes.h"
#include "tools/cli/output/check_text.h"
#include "tools/cli/output/live_table.h"
#include "tools/cli/output/output_file.h"
#include "tools/doctor/examination.h"

namespace trainmark {
namespace {

using doctor::Check;
using doctor::Status;

constexpr const char* kDigitsCredit =
    "The digits are by E. Alpaydin and C. Kaynak (UCI, doi:10.24432/C50P49), under CC BY 4.0.";

std::string counted(ptrdiff_t count, const char* noun) {
  return fmt::format("{} {}{}", count == 0 ? "no" : std::to_string(count), noun,
                     count == 1 ? "" : "s");
}

std::string checks_json(const std::vector<Check>& checks) {
  nlohmann::ordered_json report{{"version", trainmark_version()}, {"os", platform::os_name()}};
  for (const Check& check : checks) {
    report["checks"].push_back({{"name", check.name},
                                {"status", status_name(check.status)},
                                {"found", check.found},
                                {"fix", check.fix}});
  }
  return report.dump(2, ' ', false, nlohmann::json::error_handler_t::replace) + "\n";
}

}  // namespace

int doctor_command(const DoctorOptions& options) {
  require_output_file("--json", options.json);
  platform::restore_startup_affinity();
  platform::catch_interrupts();
  std::FILE* stream = options.json == "-" ? stderr : stdout;
  const size_t width = platform::output_columns(stream);
  const platform::Os os = platform::nvidia_system().os;
  print_now(
      stream,
      wrap(fmt::format("trainmark {} on {}", trainmark_version(), platform::os_name()), width) +
          "\n");

  std::vector<Check> checks;
  doctor::examine(*doctor::child_probes(options.step_seconds),
                  options.quick ? doctor::Depth::kWithTrials : doctor::Depth::kWithLearning,
                  [&](const Check& check) {
                    if (platform::interrupted()) throw Interrupted();
                    print_now(stream, check_text(check, checks, os, width));
                    checks.push_back(check);
                  });

  const auto count = [&](Status status) {
    return std::ranges::count(checks, status, &Check::status);
  };
  print_now(stream,
            fmt::format("\n{}Found {} and {}.\n",
                        checks.back().name.ends_with("learning") ? wrap(kDigitsCredit, width) : "",
                        counted(count(Status::kFault), "fault"),
                        counted(count(Status::kWarning), "warning")));
  write_output_file(options.json, checks_json(checks));
  return count(Status::kFault) > 0 ? exit_code::kFailed : exit_code::kFine;
}

}  // namespace trainmark
