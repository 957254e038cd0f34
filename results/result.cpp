#include "results/result.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <random>

#include "suites/cases.h"

namespace trainmark {

std::string_view to_string(TestStatus status) {
  switch (status) {
    case TestStatus::kOk:
      return "ok";
    case TestStatus::kWrong:
      return "wrong";
    case TestStatus::kOutOfMemory:
      return "out_of_memory";
    case TestStatus::kCrashed:
      return "crashed";
    case TestStatus::kTimedOut:
      return "timed_out";
    case TestStatus::kInterrupted:
      return "interrupted";
  }
  return "";
}

std::optional<TestStatus> parse_status(std::string_view name) {
  using enum TestStatus;
  for (const TestStatus status : {kOk, kWrong, kOutOfMemory, kCrashed, kTimedOut, kInterrupted}) {
    if (name == to_string(status)) return status;
  }
  return std::nullopt;
}

std::string status_in_words(TestStatus status) {
  return flags_in_words({std::string(to_string(status))});
}

std::string flags_in_words(const std::vector<std::string>& flags) {
  std::string words = fmt::format("{}", fmt::join(flags, ", "));
  std::ranges::replace(words, '_', ' ');
  return words;
}

void derive_scaling(TestResult& test) {
  const auto slowest = std::ranges::max_element(test.rank_ms);
  test.slowest_rank = slowest - test.rank_ms.begin();
  test.exposed_all_reduce_ms = std::max(test.ms - *slowest, 0.0);
  test.scaling_efficiency = test.alone_ms / test.ms;
}

int batch_of(const TestResult& test) {
  const Case* known = test.batch == 0 ? find_case(test.case_id) : nullptr;
  return known != nullptr ? known->batch : test.batch;
}

std::string size_of(const TestResult& test) {
  const Case* known = find_case(test.case_id);
  const bool standard = known != nullptr && (test.size.empty() || test.size == known->input);
  return standard ? std::string(known->size()) : test.size;
}

std::string case_name(std::string_view case_id) {
  const Case* known = find_case(case_id);
  return known != nullptr ? fmt::format("{} {}", case_id, known->title) : std::string(case_id);
}

std::string kind_in_words(const DeviceIdentity& device) {
  if (device.kind == "gpu") return "GPU";
  return device.kind == "cpu" ? "CPU" : "device";
}

std::string device_name(const DeviceIdentity& device) {
  return device.pci.empty() ? device.name : fmt::format("{} at {}", device.name, device.pci);
}

std::string device_name(const Result& result) { return device_name(result.device); }

const TestResult* Result::find_test(std::string_view case_id) const {
  const auto found = std::ranges::find(tests, case_id, &TestResult::case_id);
  return found == tests.end() ? nullptr : &*found;
}

std::string Result::setup_value(const std::string& key) const {
  const auto found = setup.find(key);
  return found == setup.end() ? "" : found->second;
}

std::string new_id() {
  std::random_device random;
  return fmt::format("{:06x}{:06x}", random() & 0xffffffU, random() & 0xffffffU);
}

}  // namespace trainmark
