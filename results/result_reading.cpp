#include <fmt/format.h>

#include <limits>
#include <set>

#include "results/json_reader.h"
#include "results/result_fields.h"
#include "results/result_json.h"
#include "text/dates.h"
#include "text/escaping.h"
#include "text/usage_error.h"

namespace trainmark {
namespace {

// There is one `read` for each type of member. A whole number is a count, and a list of numbers
// holds times.
void read(const JsonField& json, std::string& text) { text = json.text(); }
void read(const JsonField& json, bool& value) { value = json.boolean(); }
void read(const JsonField& json, double& value) { value = json.number(); }
void read(const JsonField& json, std::optional<double>& value) { value = json.number(); }
void read(const JsonField& json, std::optional<std::int64_t>& count) { count = json.count(); }

void read(const JsonField& json, std::uint64_t& count) {
  count = static_cast<std::uint64_t>(json.count());
}

void read(const JsonField& json, int& count) {
  count = static_cast<int>(json.count(std::numeric_limits<int>::max()));
}

void read(const JsonField& json, std::vector<std::string>& texts) {
  for (const JsonField& item : json.items()) texts.push_back(item.text());
}

void read(const JsonField& json, std::vector<double>& times_ms) {
  const std::vector<JsonField> items = json.items();
  times_ms.reserve(items.size());
  for (const JsonField& item : items) times_ms.push_back(item.milliseconds());
}

void read(const JsonField& json, std::map<std::string, double>& readings) {
  for (const auto& [name, value] : json.members()) {
    if (!value.is_null()) readings.emplace(name, value.number());
  }
}

void read(const JsonField& json, std::map<std::string, std::string>& settings) {
  for (const auto& [name, value] : json.members()) {
    if (!value.is_null()) settings.emplace(name, value.scalar_text());
  }
}

void read(const JsonField& json, TestStatus& status) {
  const std::string name = json.text();
  const std::optional<TestStatus> known = parse_status(name);
  if (!known) {
    json.refuse(fmt::format(
        "is \"{}\", but must be ok, wrong, out_of_memory, crashed, timed_out or interrupted",
        printable(name)));
  }
  status = *known;
}

void read(const JsonField& json, std::vector<OpTime>& ops) {
  for (const JsonField& row : json.items()) {
    const std::vector<JsonField> cells = row.items();
    if (cells.size() < 5) row.refuse("must be [kind, shapes, implementation, count, ms]");
    ops.push_back({.kind = cells[0].text(),
                   .shapes = cells[1].text(),
                   .implementation = cells[2].text(),
                   .ms = cells[4].milliseconds()});
    read(cells[3], ops.back().count);
  }
}

void read(const JsonField& json, std::vector<TestResult>& tests);

// Each `validate` applies the rules that a member's type does not express.
void validate(const JsonField& /*json*/, Scores& /*scores*/) {}

void validate(const JsonField& json, TestResult& test) {
  if (test.ok() || test.ms != 0) test.ms = json.at("ms").milliseconds();
}

void validate(const JsonField& json, DeviceIdentity& device) {
  if (device.kind != "cpu" && device.kind != "gpu" && device.kind != "unknown") {
    json.at("kind").refuse("must be cpu or gpu");
  }
}

void validate(const JsonField& json, Result& result) {
  if (result.id.empty()) json.at("id").refuse("is empty");
  if (result.run_id.empty()) result.run_id = result.id;
  if (!parse_date(result.date)) json.at("date").refuse("must be like 2026-01-31T09:30:00Z");
}

template <stored::Record T>
void read(const JsonField& json, T& record) {
  stored::for_each_field(record, [&](std::string_view name, auto& member, auto if_empty) {
    const bool required = if_empty == stored::IfEmpty::kRequired;
    if (const auto field = required ? json.at(name) : json.find(name)) read(*field, member);
  });
  validate(json, record);
}

void read(const JsonField& json, std::vector<TestResult>& tests) {
  // The limit is far above the number of cases, and keeps a linear search of the tests quick.
  constexpr size_t kMostTests = 1000;
  const std::vector<JsonField> items = json.items();
  if (items.size() > kMostTests) json.refuse(fmt::format("has more than {} tests", kMostTests));
  tests.reserve(items.size());
  std::set<std::string_view> seen;
  for (const JsonField& item : items) {
    read(item, tests.emplace_back());
    if (!seen.insert(tests.back().case_id).second) {
      item.refuse(fmt::format("repeats the case {}", printable(tests.back().case_id)));
    }
  }
}

void require_known_schema(const JsonField& json) {
  const auto field = json.find("schema");
  if (!field) json.refuse("is not a trainmark result, since it has no \"schema\"");
  const std::int64_t schema = field->count();
  if (schema > kManyRankSchema) {
    throw UsageError(fmt::format(
        "it has schema {}, from a newer trainmark; this one reads up to {}, so upgrade trainmark",
        schema, kManyRankSchema));
  }
  if (schema < 1) field->refuse("must be 1 or more");
}

}  // namespace

Result read_result(const JsonField& json) {
  require_known_schema(json);
  Result result;
  read(json, result);
  return result;
}

std::vector<Result> parse_results(std::string_view json) {
  // Parsing other JSON only to refuse it would take many times its size in memory.
  if (constexpr size_t kSmallBytes = size_t{1} << 20;
      json.size() > kSmallBytes && !has_json_key(json, "schema")) {
    throw UsageError("it is not a trainmark result, since it has no \"schema\"");
  }
  const JsonDocument document(json);
  std::vector<Result> results;
  const JsonField root = document.root();
  for (const JsonField& item : root.is_array() ? root.items() : std::vector{root}) {
    results.push_back(read_result(item));
  }
  return results;
}

}  // namespace trainmark
