#include "results/history.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <functional>
#include <iterator>
#include <map>
#include <ranges>
#include <set>

#include "platform/utf8.h"
#include "results/score.h"
#include "text/dates.h"
#include "text/empty_columns.h"
#include "text/fitting.h"
#include "text/usage_error.h"

namespace trainmark {
namespace {

std::string score_cell(const std::optional<std::int64_t>& score) {
  return score ? std::to_string(*score) : "";
}

std::string notes_cell(const Result& result) {
  std::vector<std::string> notes = result.nonstandard;
  if (!result.finished) notes.emplace_back(result.error.empty() ? "unfinished" : "unusable");
  std::set<std::string> flags;
  for (const TestResult& test : result.tests) flags.insert(test.flags.begin(), test.flags.end());
  if (!flags.empty()) notes.push_back(flags_in_words({flags.begin(), flags.end()}));
  return fmt::format("{}", fmt::join(notes, ", "));
}

bool passed_a_test(const RunResults& run) {
  return std::ranges::any_of(run, [](const Result* result) {
    return std::ranges::any_of(result->tests, &TestResult::ok);
  });
}

// Reads the result from its file again, this time with its step samples.
Result load(const StoredResult& stored) {
  for (Result& result : read_results(stored.file)) {
    if (result.id == stored.result.id) return std::move(result);
  }
  return stored.result;
}

}  // namespace

Table history_table(std::span<const Result* const> results, TableFormat format) {
  constexpr Align kRight = Align::kRight;
  Table table{.columns = {{"Id"},
                          {"Run"},
                          {"Date (UTC)"},
                          {"Label"},
                          {"Device"},
                          {"Driver"},
                          {"Training", kRight},
                          {"Inference", kRight},
                          {"AI", kRight},
                          {"Passed", kRight},
                          {"Runtime"},
                          {"Math"},
                          {"Notes"},
                          {"Modern", kRight},
                          {"Micro", kRight}}};
  // A run's id is of use only where the run has several devices.
  std::map<std::string_view, int> devices_in_run;
  for (const Result* result : results) ++devices_in_run[result->run_id];
  for (const Result* result : results) {
    const bool show_run = format == TableFormat::kCsv || devices_in_run[result->run_id] > 1;
    table.rows.push_back(
        {result->id, show_run ? result->run_id : "", short_date(result->date), result->label,
         device_name(*result), result->setup_value("driver"), score_cell(result->scores.training),
         score_cell(result->scores.inference), score_cell(result->scores.ai),
         fmt::format("{} of {}", std::ranges::count_if(result->tests, &TestResult::ok),
                     result->tests.size()),
         runtime_name(*result), result->setup_value("math"), notes_cell(*result),
         score_cell(result->scores.modern), score_cell(result->scores.micro)});
  }
  // Scripts may count the CSV's columns, so there the newest scores stay last.
  if (format == TableFormat::kCsv) return table;
  const auto before_passed = [](auto& cells) {
    constexpr int kPassed = 9;
    std::rotate(cells.begin() + kPassed, cells.end() - 2, cells.end());
  };
  before_passed(table.columns);
  std::ranges::for_each(table.rows, before_passed);
  drop_empty_columns(table, {"Run", "Inference", "AI", "Modern", "Micro", "Math", "Notes"});
  return table;
}

std::string history_text(std::span<const Result* const> results, TableFormat format, size_t width) {
  return render(history_table(results, format), format, width,
                {{"Notes", ""},
                 {"Run", "run "},
                 {"Driver", "driver "},
                 {"Math", ""},
                 {"Runtime", ""},
                 {"Device", ""},
                 {"Passed", "passed "},
                 {"Label", "label "}});
}

std::string history_json(const StoreListing& listing) {
  std::string json = "[";
  for (const StoredResult& stored : listing.results) {
    if (json.size() > 1) json += ", ";
    json.append(stored.json, 0, stored.json.rfind('}') + 1);
  }
  return json + "]\n";
}

std::optional<std::string> only_id_beginning_with(const std::string& prefix,
                                                  std::span<const std::string_view> ids) {
  constexpr size_t kShortestPrefix = 4;
  if (prefix.size() < kShortestPrefix) return std::nullopt;
  std::set<std::string_view> found;
  for (const std::string_view id : ids) {
    if (id.starts_with(prefix)) found.insert(id);
  }
  if (found.size() > 1) {
    throw UsageError(fmt::format("{} ids begin with \"{}\". Give more of the one you mean.",
                                 found.size(), printable(prefix)));
  }
  return found.empty() ? std::nullopt : std::optional<std::string>(*found.begin());
}

History::History(StoreListing listing, std::string machine_id, Result host)
    : listing_(std::move(listing)), host_id_(host.machine_id), machine_(std::move(host)) {
  machine_.machine_id = std::move(machine_id);
  for (const StoredResult& stored : listing_.results) results_.push_back(&stored.result);
}

Selection History::load_run(const std::string& run_id) const {
  Selection selection;
  std::set<std::string_view> ids;
  for (const StoredResult& stored : listing_.results) {
    if (stored.result.run_id == run_id && ids.insert(stored.result.id).second) {
      selection.results.push_back(load(stored));
    }
  }
  return selection;
}

Selection History::select_by_label(const std::string& label) const {
  const Result* latest = nullptr;
  std::set<std::string_view> runs;
  for (const Result* result : results_) {
    if (result->label != label) continue;
    runs.insert(result->run_id);
    if (latest == nullptr || is_own(*result) || !is_own(*latest)) latest = result;
  }
  if (latest == nullptr) return {};
  Selection selection = load_run(latest->run_id);
  if (runs.size() > 1) {
    selection.note = fmt::format("{} runs are labelled \"{}\"; taking the one of {} UTC.",
                                 runs.size(), printable(label), short_date(latest->date));
  }
  return selection;
}

Selection History::select_by_prefix(const std::string& prefix) const {
  std::vector<std::string_view> ids;
  for (const Result* result : results_) ids.insert(ids.end(), {result->id, result->run_id});
  const std::optional<std::string> id = only_id_beginning_with(prefix, ids);
  return id ? select_stored(*id) : Selection{};
}

Selection History::select_stored(const std::string& id) const {
  for (const StoredResult& stored : listing_.results) {
    if (stored.result.id == id) return {{load(stored)}};
  }
  return load_run(id);
}

Selection History::select(const std::string& name) const {
  if (name.empty()) throw UsageError("a result's name is empty. Give a file, an id or a label.");
  const std::filesystem::path file = platform::to_path(name);
  std::error_code error;
  const bool folder = std::filesystem::is_directory(file, error);
  if (!folder && std::filesystem::exists(file, error)) return {read_results(file)};
  for (const auto find :
       {&History::select_stored, &History::select_by_label, &History::select_by_prefix}) {
    Selection selection = (this->*find)(name);
    if (!selection.results.empty()) return selection;
  }
  throw UsageError(
      fmt::format("\"{}\" is {}, and no stored result has it as its id or label. `trainmark "
                  "history` lists them.",
                  printable(name), folder ? "a folder" : "not a file"));
}

Selection History::select_run(const std::string& name) const {
  Selection selection = select(name);
  std::set<std::string> devices;
  for (const Result& result : selection.results) {
    if (devices.insert(result.device.id + " " + device_name(result)).second) continue;
    throw UsageError(fmt::format(
        "{} holds several runs of {}. `trainmark import` stores them; then name one by its id.",
        printable(name), printable(result.device.name)));
  }
  return selection;
}

bool History::is_own_machine(std::string_view machine_id) const {
  return !machine_id.empty() && (machine_id == machine_.machine_id || machine_id == host_id_);
}

std::vector<RunResults> History::own_runs() const {
  std::vector<RunResults> all;
  std::map<std::string_view, size_t> places;
  for (const Result* result : std::views::reverse(results_)) {
    if (result->runtime != kOwnRuntime || result->machine_id.empty()) continue;
    const auto [place, is_new] = places.emplace(result->run_id, all.size());
    if (is_new) all.emplace_back();
    all[place->second].push_back(result);
  }
  const auto own = [&](const RunResults& run) { return is_own(*run.front()); };
  if (std::ranges::count_if(all, own) >= 2) {
    std::erase_if(all, std::not_fn(own));
    return all;
  }
  auto last = std::ranges::find_if(all, own);
  if (last == all.end()) {
    last = std::ranges::find_if(
        all, [&](const RunResults& run) { return alike_hosts(*run[0], machine_); });
  }
  std::vector<RunResults> runs;
  std::copy_if(last, all.end(), std::back_inserter(runs),
               [&](const RunResults& run) { return same_machine(run, *last); });
  return runs;
}

std::pair<Selection, Selection> History::last_two_runs() const {
  const std::vector<RunResults> runs = own_runs();
  if (runs.size() < 2) {
    const bool others = std::ranges::any_of(
        results_, [&](const Result* one) { return !one->machine_id.empty() && !is_own(*one); });
    throw UsageError(fmt::format(
        "compare needs two runs, and this machine has {} stored. Run trainmark {}, or name two "
        "results: trainmark compare A B{}",
        runs.empty() ? "none" : "one", runs.empty() ? "twice" : "again",
        others ? "\nOther machines' runs are stored. If this one's host name changes, as a "
                 "container's does, give run and compare the same --machine NAME."
               : ""));
  }
  auto before = std::find_if(runs.begin() + 1, runs.end(), passed_a_test);
  if (before == runs.end()) before = runs.begin() + 1;
  std::pair sides{load_run(before->front()->run_id), load_run(runs[0].front()->run_id)};
  if (before != runs.begin() + 1) {
    sides.first.note =
        fmt::format("A is the run of {} UTC, since no later one before B passed a test.",
                    short_date(before->front()->date));
  }
  if (!is_own(*before->front())) {
    sides.second.note =
        "this machine has fewer than two runs under its own id, so runs on the same hardware count "
        "as its own. --machine NAME says for certain which are.";
  }
  return sides;
}

Result History::with_samples(const Result& result) const {
  Selection stored = select_stored(result.id);
  if (stored.results.empty()) return result;
  return std::move(stored.results.front());
}

}  // namespace trainmark
