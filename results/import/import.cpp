#include "results/import/import.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "platform/utf8.h"
#include "results/compare/pairing.h"
#include "results/import/foreign_run.h"
#include "results/result_json.h"
#include "results/score.h"
#include "results/statistics.h"
#include "suites/cases.h"
#include "text/plain_text.h"
#include "text/usage_error.h"

namespace trainmark {
namespace {

using Warnings = std::vector<std::string>;

// The hash is FNV-1a, since an id must be the same in every build, and std::hash is not.
std::string stable_id(std::string_view text) {
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const char c : without_accents(text))
    hash = (hash ^ static_cast<unsigned char>(c)) * 0x100000001b3;
  return fmt::format("{:012x}", (hash ^ (hash >> 48)) & 0xffffffffffff);
}

// Scores only the tests that ran, as ai-benchmark does for a subset.
std::optional<double> score_of_those_run(const Result& result, CaseMode mode) {
  std::vector<double> ratios;
  for (const TestResult& test : result.tests) {
    const Case& known = *find_case(test.case_id);
    if (test.ok() && known.mode == mode) ratios.push_back(known.reference_ms / test.ms);
  }
  return ratios.empty() ? std::nullopt : std::optional(10000 * geometric_mean(ratios));
}

// Times are printed to three digits or more, and a score to a whole number.
bool within_rounding(std::int64_t printed, double score) {
  return std::abs(score - static_cast<double>(printed)) <= 0.005 * score + 1;
}

void check_score(const ForeignRun& run, CaseMode mode, const std::string& name,
                 Warnings& warnings) {
  const bool training = mode == CaseMode::kTraining;
  const auto printed = training ? run.printed_scores.training : run.printed_scores.inference;
  const auto recomputed = training ? run.result.scores.training : run.result.scores.inference;
  const std::optional<double> of_those_run = score_of_those_run(run.result, mode);
  if (!printed || (*printed == 0 && !of_those_run)) return;
  const bool agrees = of_those_run && within_rounding(*printed, *of_those_run);
  if (!recomputed) {
    const auto count = std::ranges::count_if(run.result.tests, [&](const TestResult& test) {
      return find_case(test.case_id)->mode == mode;
    });
    warnings.push_back(fmt::format(
        "{} prints {} as its {} score, but has {} of the {} tests, so it gets none{}", name,
        *printed, to_string(mode), count, training ? 18 : 24,
        agrees || *printed == 0
            ? ""
            : "; nor do those give that score, so it is of other tests or another run"));
  } else if (!agrees) {
    warnings.push_back(fmt::format(
        "{} prints {} as its {} score, but its times give {}, which is kept; check them for damage",
        name, *printed, to_string(mode), *recomputed));
  }
}

void warn_about(const ForeignRun& run, const std::string& name, Warnings& warnings) {
  const Result& result = run.result;
  if (result.device.kind == "unknown") {
    warnings.push_back(name + " has no heading, so its device is not known");
  } else if (result.device.kind == "cpu" && result.runtime == kImportedRuntime) {
    warnings.push_back(name +
                       " names no GPU, so it ran on the CPU, whatever cards the machine had");
  }
  if (!result.finished) {
    warnings.push_back(fmt::format("{} was aborted or cut short after {}", name,
                                   case_name(result.tests.back().case_id)));
  }
  check_score(run, CaseMode::kTraining, name, warnings);
  check_score(run, CaseMode::kInference, name, warnings);
}

// A log does not identify its machine, so a device's id stands for its name.
void identify(Result& result, size_t index) {
  DeviceIdentity& device = result.device;
  const std::string unnamed = device.name.empty() ? result.setup_value("memory") : "";
  if (device.name.empty()) device.name = std::string(kUnnamed) + kind_in_words(device);
  device.id = stable_id(fmt::format("{} {} {}", result.runtime, device.name, unnamed));
  // The id is a hash of the facts and not of their JSON, which a later version may lay out
  // otherwise.
  std::string facts = fmt::format("{} {}", index, device.id);
  for (const auto& [key, value] : result.setup) facts += fmt::format(" {}={}", key, value);
  for (const TestResult& test : result.tests) {
    facts += fmt::format(" {} {} {}", test.case_id, test.ms, test.deviation_ms.value_or(0));
  }
  result.id = result.run_id = stable_id(facts);
}

void require_few_runs(size_t runs) {
  constexpr size_t kMostRuns = 1000;
  if (runs > kMostRuns)
    throw UsageError(fmt::format("it has more than {} runs. Import it in parts", kMostRuns));
}

// The source of a page may hold one log several times: to show it, to copy it and for a script.
void drop_copies(std::vector<ForeignRun>& runs) {
  require_few_runs(runs.size());
  std::vector<ForeignRun> kept;
  for (ForeignRun& run : runs) {
    const auto same = [&](const ForeignRun& other) {
      return other.result.tests == run.result.tests;
    };
    if (std::ranges::none_of(kept, same)) kept.push_back(std::move(run));
  }
  runs = std::move(kept);
}

void add_runs(std::vector<ForeignRun> runs, const ImportSettings& settings, Imported& imported) {
  std::erase_if(runs, [](const ForeignRun& run) { return run.result.tests.empty(); });
  require_few_runs(runs.size());
  for (size_t i = 0; i < runs.size(); ++i) {
    Result& result = runs[i].result;
    identify(result, i);
    result.label = settings.label;
    result.machine_id = settings.machine_id;
    result.scores = compute_scores(result.tests);
    if (result.runtime == kOwnRuntime) result.nonstandard.emplace_back("imported from a log");
    // Runs of one date are put a millisecond apart, so that they keep their order.
    result.date = format_date(settings.date.value_or(runs[i].date.value_or(settings.file_date)) +
                              std::chrono::milliseconds(i));
    warn_about(runs[i], runs.size() > 1 ? fmt::format("run {}", i + 1) : "the run",
               imported.warnings);
    imported.results.push_back(std::move(result));
  }
}

// A log may begin with "[" too, as in "[12:00:01] ".
bool is_json(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  const size_t first = text.find_first_not_of(kSpace);
  if (first == std::string_view::npos) return false;
  const size_t second = text.find_first_not_of(kSpace, first + 1);
  return text[first] == '{' ||
         (text[first] == '[' && second == text.find_first_of("{[]", first + 1));
}

// A file may have been edited, so its scores are checked against its tests.
void check_scores(Result& result, Warnings& warnings) {
  const Scores claimed = result.scores;
  const Scores earned = compute_scores(result.tests);
  withhold_unearned_scores(result);
  for (const ScoreKind& kind : kScoreKinds) {
    const auto score = kind.field;
    const std::optional<std::int64_t> claim = claimed.*score, due = earned.*score;
    if (!claim || (due && within_rounding(*claim, static_cast<double>(*due)))) continue;
    if (due || result.runtime == kOwnRuntime) result.scores.*score = due;
    if (result.scores.*score == claim) continue;
    warnings.push_back(
        fmt::format("{} claims {} as its {} score, but {}", result.id, *claim, kind.name,
                    due ? fmt::format("its times give {}, which is kept", *due)
                        : "not all of those tests passed at their own batch, so it gets none"));
  }
}

void import_json(std::string_view text, const ImportSettings& settings, Imported& imported) {
  if (!has_json_key(text, "test_results")) {
    imported.results = parse_results(text);
    for (Result& result : imported.results) {
      if (!settings.label.empty()) result.label = settings.label;
      if (settings.date) result.date = format_date(*settings.date);
      if (!settings.machine_id.empty()) result.machine_id = settings.machine_id;
      check_scores(result, imported.warnings);
    }
    return;
  }
  const JsonDocument document(text, {.python_numbers = true});
  const JsonField root = document.root();
  std::vector<ForeignRun> runs;
  const std::vector<JsonField> items = root.is_array() ? root.items() : std::vector{root};
  require_few_runs(items.size());
  runs.reserve(items.size());
  for (const JsonField& item : items) {
    runs.push_back(read_ai_benchmark_json(item, imported.warnings));
  }
  add_runs(std::move(runs), settings, imported);
}

// Finds JSON among other text, as in a Markdown fence or when standard error went to the same file.
std::string_view embedded_json(std::string_view text) {
  const size_t key = std::min(text.find("\"test_results\""), text.find("\"schema\""));
  if (key == std::string_view::npos) return "";
  for (size_t line = text.rfind('\n', key); line != std::string_view::npos;
       line = text.substr(0, line).rfind('\n')) {
    const char first = text[line + 1];
    if (first != '{' && first != '[') continue;
    // It ends with the last line that begins by closing something.
    const size_t last = std::max(text.rfind("\n}") + 1, text.rfind("\n]") + 1);
    return text.substr(line, text.find('\n', std::max(last, key)) - line);
  }
  return "";
}

// Returns nothing if the text is not a notebook, or is cut short and must be read as plain text.
std::optional<std::string> notebook_text(std::string_view text) {
  if (!is_json(text) || !has_json_key(text, "cells")) return std::nullopt;
  try {
    return notebook_output(JsonDocument(text, {.python_numbers = true}).root());
  } catch (const UsageError&) {
    return std::nullopt;
  }
}

void import_text(std::string_view text, const ImportSettings& settings, Imported& imported) {
  // Other JSON may hold a log in its strings, as a container's log file does.
  const bool holds_a_log = text.find("batch=") != std::string_view::npos &&
                           !has_json_key(text, "schema") && !has_json_key(text, "test_results");
  if (is_json(text) && !holds_a_log) {
    import_json(text, settings, imported);
    return;
  }
  std::vector<ForeignRun> runs = read_ai_benchmark_log(text, imported.warnings);
  if (text.find("</div>") != std::string_view::npos) drop_copies(runs);
  add_runs(std::move(runs), settings, imported);
  if (!imported.results.empty()) return;
  if (const std::string_view json = embedded_json(text); !json.empty())
    import_json(json, settings, imported);
}

// Says whether a second import gives the same device and set-up, however their accents are spelt.
bool same_facts(const Result& a, const Result& b) {
  const auto facts = [](const Result& result) {
    const auto& [kind, name, id, pci] = result.device;
    std::string text = fmt::format("{} {} {} {}", kind, name, id, pci);
    for (const auto& [key, value] : result.setup) text += fmt::format(" {}={}", key, value);
    return without_accents(text);
  };
  return facts(a) == facts(b);
}

}  // namespace

Imported import_results(std::string_view text, const ImportSettings& settings) {
  Imported imported;
  const std::optional<std::string> notebook = notebook_text(text);
  import_text(notebook ? std::string_view(*notebook) : text, settings, imported);
  if (imported.results.empty()) {
    throw UsageError(fmt::format(
        "it holds no test that can be read{}. It should be an ai-benchmark log, with lines like "
        "\"1.2 - training  | batch=50, size=224x224: 325 ± 5 ms\", or the JSON of new-ai-benchmark "
        "or trainmark",
        imported.warnings.empty() ? "" : " (" + imported.warnings.front() + ")"));
  }
  constexpr size_t kMostWarnings = 100;
  if (const size_t count = imported.warnings.size(); count > kMostWarnings + 1) {
    imported.warnings.resize(kMostWarnings);
    imported.warnings.push_back(fmt::format("and {} more like these", count - kMostWarnings));
  }
  return imported;
}

void store_imported(Imported& imported, const ImportSettings& settings, const Store& store) {
  std::set<std::string> ids;
  for (Result& result : imported.results) {
    if (!ids.insert(result.id).second) {
      throw UsageError(
          fmt::format("two of the results have the id {}. Give each its own.", result.id));
    }
    const std::optional<Result> stored = store.find(result);
    if (!stored) continue;
    // A copy taken later in the same run has more tests.
    const bool continues =
        stored->tests.size() <= result.tests.size() &&
        std::ranges::equal(stored->tests, std::span(result.tests).first(stored->tests.size()));
    // A copy taken as the run began does not even have its device.
    const bool began = stored->tests.empty() && stored->run_id == result.run_id;
    if (!began && (!continues || !same_facts(*stored, result))) {
      throw UsageError(
          fmt::format("a different result with the id {} is already stored. Change the id in the "
                      "file, or delete {}.",
                      result.id, platform::to_utf8(store.file_of(result))));
    }
    if (settings.label.empty()) result.label = stored->label;
    if (!settings.date) result.date = stored->date;
    // This copy may lack the banner or the closing score.
    if (result.version.empty()) result.version = stored->version;
    if (stored->tests == result.tests && stored->finished) result.finished = true;
    if (settings.machine_id.empty()) result.machine_id = stored->machine_id;
    imported.warnings.push_back(
        fmt::format("{} was already stored, and is not added again", result.id));
  }
  for (const Result& result : imported.results) store.save(result);
}

}  // namespace trainmark
