#include "suites/suite.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <nlohmann/json.hpp>
#include <stdexcept>

namespace trainmark {
namespace {

const Suite& first_suite_with(std::string_view Case::* field, std::string_view value) {
  for (const Suite* suite : all_suites()) {
    if (std::ranges::count(suite->cases, value, field) > 0) return *suite;
  }
  return classic_suite();
}

}  // namespace

std::span<const std::string_view> Suite::tests(CaseMode mode) const {
  return mode == CaseMode::kTraining ? training_tests : inference_tests;
}

std::vector<const Case*> Suite::networks() const {
  std::vector<const Case*> firsts;
  for (const Case& test_case : cases) {
    if (std::ranges::count(firsts, test_case.number, &Case::number) == 0)
      firsts.push_back(&test_case);
  }
  return firsts;
}

std::optional<std::int64_t> Suite::score(CaseMode mode, const StepTimeOf& step_ms) const {
  const std::span<const std::string_view> ids = tests(mode);
  if (ids.empty()) return std::nullopt;
  double log_sum = 0;
  for (const std::string_view id : ids) {
    const Case& test = *std::ranges::find(cases, id, &Case::id);
    const std::optional<double> ms = step_ms(test);
    if (!ms) return std::nullopt;
    const double reference_ms =
        test.model_flops > 0 ? static_cast<double>(test.model_flops) / 1e6 : test.reference_ms;
    log_sum += std::log(reference_ms / *ms);
  }
  const double speed_up = std::exp(log_sum / static_cast<double>(ids.size()));
  // Rounding in log and exp must not take a score of exactly 20000 down to 19999.
  constexpr double kRounding = 1e-12;
  return static_cast<std::int64_t>(std::floor(reference_score * speed_up * (1 + kRounding)));
}

Measures Suite::tolerances(Math math) const {
  return nlohmann::json::parse(expected_file("tolerances.json")).at(to_string(math));
}

std::string_view Suite::expected_json(const Case& test_case) const {
  const std::string_view text = expected_file(fmt::format("{}.json", test_case.id));
  if (!text.empty()) return text;
  throw std::logic_error(
      fmt::format("the case {0} has no expected values. Add suites/{1}/expected/{0}.json.",
                  test_case.id, name));
}

std::span<const Suite* const> all_suites() {
  static const std::array suites{&classic_suite(), &modern_suite(), &micro_suite()};
  return suites;
}

const Suite& suite_of_case(std::string_view id) { return first_suite_with(&Case::id, id); }

const Suite& suite_of_network(std::string_view network) {
  return first_suite_with(&Case::network, network);
}

const Suite& suite_named(std::string_view name) {
  for (const Suite* suite : all_suites()) {
    if (suite->name == name) return *suite;
  }
  throw std::invalid_argument(fmt::format("there is no suite '{}'.", name));
}

}  // namespace trainmark
