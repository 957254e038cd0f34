#include <fmt/format.h>
#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

#include "results/result_fields.h"
#include "results/result_json.h"

namespace trainmark {
namespace {

using Json = nlohmann::ordered_json;

std::string one_line(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

template <class T>
bool is_empty(const T& value) {
  if constexpr (requires { value.empty(); }) {
    return value.empty();
  } else if constexpr (requires { value.has_value(); }) {
    return !value.has_value();
  } else if constexpr (std::is_arithmetic_v<T>) {
    return !(value > T{});
  } else {
    return false;
  }
}

template <class T>
Json json_of(const T& value) {
  if constexpr (stored::Record<T>) {
    Json object = Json::object();
    stored::for_each_field(value, [&](std::string_view name, const auto& member, auto if_empty) {
      if (is_empty(member) && if_empty == stored::IfEmpty::kOmitted) return;
      const bool null = is_empty(member) && if_empty == stored::IfEmpty::kNull;
      object[std::string(name)] = null ? Json() : json_of(member);
    });
    return object;
  } else if constexpr (std::is_same_v<T, std::vector<TestResult>>) {
    Json tests = Json::array();
    for (const TestResult& test : value) tests.push_back(json_of(test));
    return tests;
  } else if constexpr (std::is_same_v<T, std::vector<OpTime>>) {
    // Rows take half the room of objects.
    Json rows = Json::array();
    for (const auto& [kind, shapes, implementation, count, ms] : value)
      rows.push_back({kind, shapes, implementation, count, ms});
    return rows;
  } else if constexpr (std::is_same_v<T, TestStatus>) {
    return to_string(value);
  } else if constexpr (requires { value.has_value(); }) {
    return value ? Json(*value) : Json();
  } else {
    return value;
  }
}

// Each field and each test gets one line. Indenting all the way down would give each sample a line.
std::string result_text(const Result& result) {
  std::string text =
      fmt::format("{{\n  \"schema\": {}", result.ranks > 0 ? kManyRankSchema : kResultSchema);
  const Json json = json_of(result);
  for (const auto& field : json.items()) {
    text += fmt::format(",\n  \"{}\": ", field.key());
    if (field.key() != "tests") {
      text += one_line(field.value());
      continue;
    }
    std::vector<std::string> tests;
    for (const Json& test : field.value()) tests.push_back("\n    " + one_line(test));
    text += fmt::format("[{}\n  ]", fmt::join(tests, ","));
  }
  return text + "\n}";
}

}  // namespace

std::string to_json(const Result& result) { return result_text(result) + "\n"; }

std::string to_json(const std::vector<Result>& results) {
  std::vector<std::string> texts;
  texts.reserve(results.size());
  for (const Result& result : results) texts.push_back(result_text(result));
  return fmt::format("[{}]\n", fmt::join(texts, ", "));
}

}  // namespace trainmark
