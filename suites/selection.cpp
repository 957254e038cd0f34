#include "suites/selection.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <set>

#include "text/usage_error.h"

namespace trainmark {
namespace {

bool belongs(const Case& test_case, const Suite& suite, CaseGroup group) {
  const auto in = [&](std::span<const std::string_view> ids) {
    return std::ranges::count(ids, test_case.id) > 0;
  };
  switch (group) {
    case CaseGroup::kTraining:
      // This is the default group, so it must serve a suite that trains nothing.
      return in(suite.training_tests.empty() ? suite.inference_tests : suite.training_tests);
    case CaseGroup::kInference:
      return in(suite.inference_tests);
    case CaseGroup::kTrainingAndInference:
      return in(suite.training_tests) || in(suite.inference_tests);
    case CaseGroup::kSmall:
      return in(suite.small_cases);
  }
  return false;
}

bool names_its_network(const std::string& name, const Case& test_case) {
  const auto matches = [&](std::string_view word) {
    const auto lower = [](unsigned char c) { return std::tolower(c); };
    return std::ranges::equal(name, word, {}, lower, lower);
  };
  return matches(test_case.network) || matches(test_case.title) ||
         name == std::to_string(test_case.number);
}

bool names_the_case(const std::string& name, const Case& test_case) {
  return test_case.id == name || (!name.empty() && test_case.test == name);
}

/// Returns null if no suite has a case or a network of that name.
const Suite* suite_that_knows(const std::string& name) {
  for (const Suite* suite : all_suites()) {
    for (const Case& test_case : suite->cases) {
      if (names_the_case(name, test_case) || names_its_network(name, test_case)) return suite;
    }
  }
  return nullptr;
}

[[noreturn]] void refuse_name(const std::string& name, const Suite& suite) {
  if (const Suite* other = suite_that_knows(name)) {
    throw UsageError(fmt::format(
        "'{0}' is in the {1} suite, and this command runs the {2} one. Run it apart, with --suite "
        "{1}.",
        name, other->name, suite.name));
  }
  const std::vector<const Case*> networks = suite.networks();
  std::vector<std::string_view> ids;
  ids.reserve(networks.size());
  for (const Case* first : networks) ids.push_back(first->network);
  const bool is_default = &suite == &classic_suite();
  const int number = is_default ? 5 : networks.front()->number;
  const std::string examples = suite.training_tests.empty()
                                   ? std::string(networks.front()->id)
                                   : fmt::format("{0}-train or {0}-small", number);
  throw UsageError(
      fmt::format("there is no test '{}'. Give a case from `trainmark list{}`, such as {}, a "
                  "network's number from {} to {}, or its name: {}.",
                  name, is_default ? "" : fmt::format(" --suite {}", suite.name), examples,
                  networks.front()->number, networks.back()->number, fmt::join(ids, ", ")));
}

/// Refuses a network that has no case in the group, and suggests its case `other`.
[[noreturn]] void refuse_network(const Case& other, CaseGroup group) {
  if (other.scored() && group != CaseGroup::kSmall) {
    throw UsageError(fmt::format("{} has no {} test. Name its {} test, {}.", other.title,
                                 group == CaseGroup::kTraining ? "training" : "inference",
                                 to_string(other.mode), other.id));
  }
  throw UsageError(fmt::format("{} does not run by default. Name one of its cases, such as {}.",
                               other.title, other.id));
}

std::vector<const Case*> cases_named(const std::string& name, const Suite& suite, CaseGroup group) {
  // A mini shares its number with the full size, and stands in for it among the small cases.
  std::set<int> numbers;
  for (const Case& test_case : suite.cases) {
    if (names_the_case(name, test_case)) return {&test_case};
    if (names_its_network(name, test_case)) numbers.insert(test_case.number);
  }
  std::vector<const Case*> inside, outside;
  for (const Case& test_case : suite.cases) {
    const bool stands_in = group == CaseGroup::kSmall && numbers.contains(test_case.number);
    if (stands_in || names_its_network(name, test_case))
      (belongs(test_case, suite, group) ? inside : outside).push_back(&test_case);
  }
  if (!inside.empty()) return inside;
  if (outside.empty()) refuse_name(name, suite);
  refuse_network(*outside.front(), group);
}

}  // namespace

const Suite& suite_of_names(const std::vector<std::string>& names) {
  const Suite* suite = names.empty() ? nullptr : suite_that_knows(names.front());
  return suite != nullptr ? *suite : classic_suite();
}

std::vector<const Case*> select_cases(const Suite& suite, CaseGroup group,
                                      const std::vector<std::string>& names) {
  if (group == CaseGroup::kInference && suite.inference_tests.empty()) {
    throw UsageError(
        fmt::format("the {} suite has no inference tests. Leave out --inference.", suite.name));
  }
  // The cases lie in one array, so the order of their addresses is the suite's order.
  std::set<const Case*> picked;
  for (const std::string& name : names) {
    for (const Case* test_case : cases_named(name, suite, group)) picked.insert(test_case);
  }
  for (const Case& test_case : suite.cases) {
    if (names.empty() && belongs(test_case, suite, group)) picked.insert(&test_case);
  }
  return {picked.begin(), picked.end()};
}

}  // namespace trainmark
