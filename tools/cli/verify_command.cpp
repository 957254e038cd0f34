#include <fmt/format.h>

#include <algorithm>
#include <memory>

#include "benchmarks/devices/setup.h"
#include "benchmarks/verification.h"
#include "platform/terminal.h"
#include "text/fitting.h"
#include "tools/cli/commands.h"
#include "tools/cli/flags/common_flags.h"
#include "tools/cli/output/console.h"
#include "tools/cli/output/job_json.h"
#include "tools/cli/output/live_table.h"
#include "tools/cli/output/output_file.h"
#include "tools/cli/result_inputs.h"

namespace trainmark {
namespace {

std::vector<Column> columns() {
  return {{"Case"},
          {"Math"},
          {"Output", Align::kRight},
          {"Loss", Align::kRight},
          {"Gradient", Align::kRight},
          {"Update", Align::kRight},
          {"Result"}};
}

std::vector<std::string> row_of(const Job& job, const Outcome& outcome) {
  std::vector<std::string> cells{case_name(job.name), std::string(to_string(job.device.math()))};
  for (const char* measure : kMeasureNames) {
    const auto error = outcome.errors.find(measure);
    cells.push_back(error != outcome.errors.end() ? fmt::format("{:.1e}", error->second) : "");
  }
  cells.push_back(outcome.test.ok() ? "ok" : status_in_words(outcome.test.status) + ":");
  return cells;
}

// A NaN becomes null.
Json case_json(const Job& job, const Outcome& outcome) {
  Json json = outcome_json(outcome.test);
  json["math"] = to_string(job.device.math());
  json["errors"] = outcome.errors;
  json["limits"] = suite_named(job.suite).tolerances(job.device.math());
  return json;
}

struct VerifyOutput {
  TableFormat format = TableFormat::kText;
  std::string json;
};

/// Prints a line as each case ends. Where standard output is for Markdown or CSV, those lines go to
/// standard error, and one table of all devices follows at the end.
class VerifyPrinter : public VerifyListener {
 public:
  explicit VerifyPrinter(const VerifyOutput& output)
      : format_(output.json == "-" ? TableFormat::kText : output.format),
        json_file_(output.json),
        stream_(output.format == TableFormat::kText && output.json != "-" ? stdout : stderr) {
    all_rows_.columns = columns();
    all_rows_.columns.insert(all_rows_.columns.begin(), {"Device"});
  }

  void on_device_begin(const Device& device, const std::vector<Job>& jobs) override {
    size_t name_width = 0;
    for (const Job& job : jobs) name_width = std::max(name_width, case_name(job.name).size());
    const size_t width = platform::output_columns(stream_);
    print_now(stream_, (table_ ? "\n" : "") + wrap(device_summary(device), width, 2) + "\n");
    table_.emplace(columns(), std::vector<size_t>{name_width, 0, 7, 7, 7, 7}, width);
    print_now(stream_, table_->titles());
    passed_ = 0;
    devices_json_.push_back(heading_json(result_heading(device)));
    devices_json_.back()["tests"] = Json::array();
  }

  void on_case(const Job& job, const Outcome& outcome) override {
    std::vector<std::string> row = row_of(job, outcome);
    print_now(stream_, table_->row(row, outcome.test.message));
    if (!outcome.test.ok()) row.back() = failure_in_words(outcome.test);
    row.insert(row.begin(), job.device.selector());
    all_rows_.rows.push_back(row);
    if (outcome.test.ok()) ++passed_;
    devices_json_.back()["tests"].push_back(case_json(job, outcome));
  }

  void on_device_end(const Device& device, const std::vector<Job>& jobs) override {
    print_now(stream_,
              fmt::format("\n{} of {} verified on {}.\n", passed_, jobs.size(), device.selector()));
  }

  void on_verify_end() override {
    if (format_ != TableFormat::kText) print_now(stdout, render(all_rows_, format_));
  }

  void write_json(bool passed, const std::string& error = "") const {
    write_output_file(json_file_, json_text({{"passed", passed},
                                             {"error", error.empty() ? Json() : Json(error)},
                                             {"devices", devices_json_}}));
  }

 private:
  TableFormat format_;
  std::string json_file_;
  Json devices_json_ = Json::array();
  std::FILE* stream_;
  std::optional<LiveTable> table_;
  Table all_rows_;
  size_t passed_ = 0;
};

// The JSON is written however the command ends, so that an earlier one never passes for it.
int verify_command(const VerifyOptions& options, const VerifyOutput& output,
                   const HarnessHooks& hooks) {
  check_output("--json", output.json, options.expected_files);
  Console console;
  VerifyPrinter printer(output);
  try {
    const Conclusion conclusion = verify(options, hooks, console, printer);
    printer.write_json(conclusion == Conclusion::kPassed,
                       conclusion == Conclusion::kDeviceUnusable ? "a card is unusable" : "");
    return exit_code_for(conclusion);
  } catch (const DeviceUnusable& error) {
    printer.write_json(false, error.what());
    throw;
  } catch (const Interrupted& error) {
    printer.write_json(false, error.what());
    throw;
  }
}

}  // namespace

Action define_verify(Flags& flags, const HarnessHooks& hooks) {
  auto options = std::make_shared<VerifyOptions>();
  auto output = std::make_shared<VerifyOutput>();
  flags
      .add_positional("CASE", options->cases,
                      "Such as 5-train; by default the small cases and GNMT")
      .comma_separated();
  flags
      .add_switch("--all", options->all,
                  fmt::format("All of the suite's cases; the classic one has {}",
                              classic_suite().cases.size()))
      .excludes("CASE");
  add_suite_flag(flags, options->suite);
  flags.add_list("--expected", options->expected_files, "FILE ...",
                 "Files of expected values, at any size");
  add_device_flags(flags, options->devices);
  add_together_flag(flags, options->devices);
  add_format_flag(flags, output->format);
  add_json_flag(flags, output->json);
  flags.set_footer(R"(Examples:
  trainmark verify --device gpu --math fp32    a card, at the tight tolerances
  trainmark verify 5-train vgg-16              a full-size case and a small one)");
  return [options, output, &hooks] {
    return on_all_ranks(options->devices, hooks, [&](const HarnessHooks& own) {
      return verify_command(*options, *output, own);
    });
  };
}

}  // namespace trainmark
