#include "tools/cli/output/run/device_lines.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>
#include <utility>

#include "core/byte_size.h"
#include "results/identity.h"
#include "results/score.h"
#include "results/statistics.h"
#include "suites/suite.h"

namespace trainmark {
namespace {

using Lines = std::vector<std::string>;

/// The other reasons for a nonstandard score are flags, and variables in capitals.
bool is_limit_on_the_cpu(const std::string& reason) {
  return reason.find_first_of("-ABCDEFGHIJKLMNOPQRSTUVWXYZ") != 0;
}

std::vector<double> readings_of(const Result& result, const char* key) {
  std::vector<double> values;
  for (const TestResult& test : result.tests) {
    const auto reading = test.telemetry.find(key);
    if (test.ok() && reading != test.telemetry.end()) values.push_back(reading->second);
  }
  return values;
}

std::string peak_line(const Result& result) {
  if (result.peak_gflops <= 0) return fmt::format("Peak: unknown, since {}.", result.peak_basis);
  const std::string rated =
      result.peak_gflops < 1000
          ? fmt::format("{:.0f} GFLOP/s ({})", result.peak_gflops, result.peak_basis)
          : fmt::format("{:.1f} TFLOP/s ({})", result.peak_gflops / 1000, result.peak_basis);
  std::vector<double> shares = readings_of(result, kPeakShare);
  std::erase_if(shares, [](double share) { return share <= 0; });
  if (shares.empty())
    return fmt::format("Peak: {}{}.", result.peak_basis == kMeasuredPeak ? "" : "rated at ", rated);
  const std::string best =
      shares.size() > 1 ? ", at best " + share_text(std::ranges::max(shares)) : "";
  return fmt::format("Peak: {} of {}{}.", share_text(geometric_mean(shares)), rated, best);
}

std::string use_line(const Result& result) {
  Lines parts, missing;
  std::uint64_t bytes = 0;
  for (const TestResult& test : result.tests) bytes = std::max(bytes, test.peak_bytes);
  if (bytes > 0) parts.push_back(fmt::format("up to {} of memory", byte_size_text(bytes, 1)));
  if (const auto watts = readings_of(result, "power_watts"); !watts.empty()) {
    parts.push_back(fmt::format("{:.0f} W", mean(watts)));
  } else {
    missing.emplace_back("power");
  }
  if (const auto degrees = readings_of(result, "temperature_celsius"); !degrees.empty()) {
    parts.push_back(fmt::format("up to {:.0f} °C", std::ranges::max(degrees)));
  } else {
    missing.emplace_back("temperature");
  }
  if (const auto clocks = readings_of(result, "sm_clock_mhz"); !clocks.empty())
    parts.push_back(fmt::format("{:.0f} MHz", median(clocks)));
  if (parts.empty()) return "";
  return fmt::format(
      "Load: {}{}.", fmt::join(parts, ", "),
      missing.empty() ? "" : fmt::format("; no reading of {}", fmt::join(missing, " or ")));
}

bool at_another_batch(const TestResult& test) {
  const Case* known = find_case(test.case_id);
  return known != nullptr && batch_of(test) != known->batch;
}

bool at_another_size(const TestResult& test) {
  const Case* known = find_case(test.case_id);
  return known != nullptr && size_of(test) != known->size();
}

std::string why_no_score(const Result& result) {
  Lines failed;
  for (const TestResult& test : result.tests) {
    if (!test.ok() && test.status != TestStatus::kInterrupted) failed.push_back(test.case_id);
  }
  if (!failed.empty()) return fmt::format("{} failed", fmt::join(failed, ", "));
  if (!result.finished) return "the run was interrupted";
  if (result.ranks > 0) return "a score is that of one device";
  if (std::ranges::any_of(result.tests, at_another_size)) return "scores need the standard inputs";
  if (std::ranges::any_of(result.tests, at_another_batch))
    return "scores need the standard batch sizes";
  if (const Suite& suite = suite_of(result.tests); &suite != &classic_suite()) {
    return fmt::format("the {} score needs all {} tests", suite.name,
                       suite.training_tests.size() + suite.inference_tests.size());
  }
  return fmt::format("a score needs all {} training tests or all {} inference tests",
                     classic_suite().training_tests.size(), classic_suite().inference_tests.size());
}

std::string no_score(const Result& result) {
  return fmt::format("No score: {}.", why_no_score(result));
}

/// Returns true if the options rule out a score, which then holds for every device.
bool never_scored(const Result& result) {
  return result.scores == Scores{} && result.finished &&
         std::ranges::all_of(result.tests, &TestResult::ok);
}

bool has_several_devices(const std::vector<Result>& run) {
  return std::ranges::count(run, "", &Result::error) > 1;
}

std::string disturbances(const Result& result) {
  std::set<std::string> flags;
  int flagged = 0;
  for (const TestResult& test : result.tests) {
    // The row of a test that failed shows no flags.
    if (!test.ok()) continue;
    flags.insert(test.flags.begin(), test.flags.end());
    if (!test.flags.empty()) ++flagged;
  }
  if (flagged == 0) return {};
  std::string text = fmt::format("Warning: {} of {} tests may have been slowed: {}.", flagged,
                                 result.tests.size(), flags_in_words({flags.begin(), flags.end()}));
  const bool held_back =
      flags.contains(flag::kLowClock) || flags.contains(flag::kPowerThrottling) ||
      flags.contains(flag::kThermalThrottling) || flags.contains(flag::kHardwareSlowdown);
  if (held_back && !result.selector.empty())
    text += fmt::format(" `trainmark health --device {}` gives the cause and the cure.",
                        result.selector);
  return text;
}

}  // namespace

std::string machine_summary(const Result& result) {
  const std::string memory = result.setup_value("memory");
  Lines parts{result.setup_value(kHostKey), result.setup_value("os"), result.setup_value("kernel"),
              memory.empty() ? "" : memory + " of memory"};
  std::erase(parts, "");
  return fmt::format("{}{}{}", runtime_name(result), parts.empty() ? "" : " on ",
                     fmt::join(parts, ", "));
}

std::string device_summary(const Result& result) {
  std::string text = result.selector.empty()
                         ? fmt::format("{}: {}", result.device.kind, device_name(result))
                         : fmt::format("{}: {}", result.selector, result.device.name);
  if (result.device.kind == "gpu" && result.memory_bytes > 0)
    text += fmt::format(", {:.1f} GiB", static_cast<double>(result.memory_bytes) / 0x1p30);
  if (const std::string threads = result.setup_value("threads"); !threads.empty())
    text += fmt::format(", {} thread{}", threads, threads == "1" ? "" : "s");
  const std::pair<const char*, const char*> facts[] = {
      {"math", ""},        {"instructions", ""},  {"onednn", "oneDNN "}, {"driver", "driver "},
      {"cudnn", "cuDNN "}, {"cublas", "cuBLAS "}, {"nccl", "NCCL "},     {"mpi", ""}};
  for (const auto& [key, title] : facts) {
    if (!result.setup.contains(key)) continue;
    const std::string fact = title + result.setup.at(key);
    text += ", " + (fact == "oneDNN none" ? "without oneDNN" : fact);
  }
  if (result.ranks > 0) return text + "; the figures are each rank's";
  if (result.runtime != kOwnRuntime) return text;
  for (const std::string& reason : result.nonstandard) {
    if (is_limit_on_the_cpu(reason)) text += "; " + reason;
  }
  return text;
}

Lines load_lines(const Result& result) {
  if (std::ranges::none_of(result.tests, &TestResult::ok)) return {};
  Lines lines{result.peak_basis.empty() ? "" : peak_line(result), use_line(result)};
  std::erase(lines, "");
  return lines;
}

Lines score_lines(const Result& result) {
  Lines lines;
  for (const auto& [kind, score] : named_scores(result.scores))
    lines.push_back(fmt::format("{} score: {} ({})", kind.title, score, score_conditions(result)));
  return lines;
}

Lines caveats(const Result& result, const std::vector<Result>& run) {
  Lines lines;
  if (result.scores == Scores{}) {
    if (!has_several_devices(run) || !never_scored(result)) lines.push_back(no_score(result));
  } else if (!std::ranges::all_of(result.tests, &TestResult::ok)) {
    lines.push_back(fmt::format("No other score: {}.", why_no_score(result)));
  }
  if (const std::string warning = disturbances(result); !warning.empty()) lines.push_back(warning);
  return lines;
}

std::string shared_caveat(const std::vector<Result>& run) {
  const auto unscored = std::ranges::find_if(run, never_scored);
  return has_several_devices(run) && unscored != run.end() ? no_score(*unscored) : "";
}

std::string share_text(double share) {
  return fmt::format("{:.{}f}%", 100 * share, share < 0.0995 ? 1 : 0);
}

}  // namespace trainmark
