#include "benchmarks/regression/repetition.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "suites/cases.h"
#include "text/usage_error.h"
#include "text/whole_number.h"

namespace trainmark {
namespace {

using Words = std::vector<std::string>;

bool is_gpu(const Result& result) { return result.device.kind == "gpu"; }

// Returns the value of a flag that made some result nonstandard, such as "4" for "--threads 4".
std::string value_of(const std::string& flag, const std::vector<Result>& baseline) {
  for (const Result& result : baseline) {
    for (const std::string& reason : result.nonstandard) {
      if (reason.starts_with(flag + " ")) return reason.substr(flag.size() + 1);
    }
  }
  return "";
}

std::string selector_of(const std::vector<Result>& baseline) {
  const auto gpus = std::ranges::count_if(baseline, is_gpu);
  if (gpus == 0) return "cpu";
  if (gpus < std::ssize(baseline)) return "";
  return gpus == 1 && !baseline.front().selector.empty() ? baseline.front().selector : "gpu";
}

std::set<std::string> ids_of(const std::vector<const Case*>& cases) {
  std::set<std::string> ids;
  for (const Case* each : cases) ids.emplace(each->id);
  return ids;
}

// The tests are named as the baseline named them where that can be told, so that the two runs'
// options read alike.
void repeat_tests(const std::vector<Result>& baseline, RunOptions& options) {
  std::set<std::string> ids;
  for (const Result& result : baseline) {
    for (const TestResult& test : result.tests) {
      if (find_case(test.case_id) != nullptr) ids.insert(test.case_id);
    }
  }
  options.suite = &suite_of_names({ids.begin(), ids.end()});
  const std::string typed = value_of("--tests", baseline);
  Words names;
  for (const auto name : std::views::split(typed, ','))
    names.emplace_back(name.begin(), name.end());
  using enum CaseGroup;
  for (const CaseGroup group : {kTraining, kInference, kTrainingAndInference}) {
    try {
      if (ids_of(select_cases(*options.suite, group, names)) != ids) continue;
    } catch (const UsageError&) {
      continue;  // A network may have no test in this group.
    }
    options.group = group;
    options.tests = names;
    return;
  }
  options.tests = {ids.begin(), ids.end()};
}

// A device that lacks the mode asked for says fp32, so any other mode decides.
std::optional<Math> math_of(const std::vector<Result>& baseline, const Suite& suite) {
  std::set<Math> on_cards;
  bool cpu_in_fp32 = false;
  for (const Result& result : baseline) {
    const Math math = math_named(result.setup_value("math")).value_or(Math::kFp32);
    if (is_gpu(result)) {
      on_cards.insert(math);
    } else if (math == Math::kFp32) {
      cpu_in_fp32 = true;
    } else {
      return math;
    }
  }
  if (on_cards.empty()) return std::nullopt;
  // Only the default gives bf16 beside another mode, or fp16 beside a card that lacks it.
  const bool mixes = on_cards.size() > 1 || (cpu_in_fp32 && on_cards.contains(Math::kBf16));
  if (suite.mixed_precision && mixes && !on_cards.contains(Math::kTf32)) return std::nullopt;
  return *on_cards.rbegin();
}

}  // namespace

std::vector<Result> baseline_for(std::vector<Result> results, const std::string& selector) {
  if (!results.empty() && results.front().runtime != kOwnRuntime) {
    throw UsageError(
        "--against takes a run of trainmark's, and this is an imported log. Set a run beside it "
        "with `trainmark compare`.");
  }
  const bool names_one_of_several =
      selector.starts_with("gpu:") && std::ranges::count_if(results, is_gpu) > 1;
  std::erase_if(results, [&](const Result& result) {
    const auto can_be_repeated = [](const TestResult& test) {
      return test.ok() && find_case(test.case_id) != nullptr;
    };
    if (std::ranges::none_of(result.tests, can_be_repeated)) return true;
    if (names_one_of_several) return !(result.selector + ":").starts_with(selector + ":");
    return !selector.empty() && !selector.starts_with(result.device.kind);
  });
  if (results.empty()) {
    throw UsageError(fmt::format(
        "the baseline passed no test{}, so there is nothing to repeat. Record one with `trainmark "
        "run --baseline`.",
        selector.empty() ? "" : " on --device " + selector));
  }
  return results;
}

void repeat_baseline(const std::vector<Result>& baseline, bool keep_math, RunOptions& options) {
  const Result& first = baseline.front();
  if ((first.ranks > 0) != options.devices.together) {
    throw UsageError(
        first.ranks > 0
            ? fmt::format("the baseline is of {} ranks. Start as many, with --together.",
                          first.ranks)
            : "the baseline is of single devices. Leave --together out.");
  }
  repeat_tests(baseline, options);
  if (first.precise) options.timing = TimingMode::kPrecise;
  if (std::ranges::count(first.nonstandard, "--quick") > 0) options.timing = TimingMode::kQuick;
  const std::string batch = value_of("--batch", baseline), input = value_of("--input", baseline);
  options.resizing = {.batch = whole_number(batch, 1, kLargestBatch),
                      .largest_batch = batch == "max",
                      .input = input.empty() ? Shape{} : parse_shape(input)};

  DeviceRequest& devices = options.devices;
  if (devices.selector.empty()) devices.selector = selector_of(baseline);
  if (!devices.threads)
    devices.threads = whole_number(value_of("--threads", baseline), 1, kMaxThreads);
  if (!keep_math) devices.options.math = math_of(baseline, *options.suite);
}

}  // namespace trainmark
