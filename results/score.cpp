#include "results/score.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace trainmark {
namespace {

bool counts(const TestResult& test, const Case& scored) {
  return test.ok() && test.ms > 0 && test.rank_ms.empty() && batch_of(test) == scored.batch &&
         size_of(test) == scored.size();
}

std::optional<std::int64_t> score(const std::vector<TestResult>& tests, const Suite& suite,
                                  CaseMode mode) {
  return suite.score(mode, [&](const Case& scored) -> std::optional<double> {
    const auto test = std::ranges::find(tests, scored.id, &TestResult::case_id);
    if (test == tests.end() || !counts(*test, scored)) return std::nullopt;
    return test->ms;
  });
}

std::optional<std::int64_t> score(const std::vector<TestResult>& tests, const ScoreKind& kind) {
  if (kind.mode) return score(tests, kind.suite(), *kind.mode);
  const std::optional<std::int64_t> training = score(tests, kind.suite(), CaseMode::kTraining),
                                    inference = score(tests, kind.suite(), CaseMode::kInference);
  if (!training || !inference) return std::nullopt;
  return *training + *inference;
}

}  // namespace

Scores compute_scores(const std::vector<TestResult>& tests) {
  Scores scores;
  for (const ScoreKind& kind : kScoreKinds) scores.*kind.field = score(tests, kind);
  return scores;
}

bool withhold_unearned_scores(Result& result) {
  const Scores claimed = result.scores;
  for (const TestResult& test : result.tests) {
    const Case* known = find_case(test.case_id);
    if (known == nullptr || !known->scored() || counts(test, *known)) continue;
    const Suite& suite = suite_of_case(known->id);
    for (const ScoreKind& kind : kScoreKinds) {
      if (&kind.suite() == &suite && kind.mode.value_or(known->mode) == known->mode)
        (result.scores.*kind.field).reset();
    }
  }
  return result.scores != claimed;
}

std::string runtime_name(const Result& result) {
  return result.version.empty() ? result.runtime : result.runtime + " " + result.version;
}

std::string score_conditions(const Result& result) {
  std::string text = runtime_name(result);
  if (const std::string math = result.setup_value("math"); !math.empty()) text += ", " + math;
  if (!result.nonstandard.empty()) {
    text += fmt::format("; nonstandard: {}", fmt::join(result.nonstandard, ", "));
  }
  return text;
}

std::vector<NamedScore> named_scores(const Scores& scores) {
  std::vector<NamedScore> found;
  for (const ScoreKind& kind : kScoreKinds) {
    if (const std::optional<std::int64_t>& score = scores.*kind.field)
      found.push_back({kind, *score});
  }
  return found;
}

const Suite& suite_of(const std::vector<TestResult>& tests) {
  return tests.empty() ? classic_suite() : suite_of_case(tests.front().case_id);
}

std::string scores_in_words(const Result& result) {
  std::vector<std::string> parts;
  for (const auto& [kind, score] : named_scores(result.scores))
    parts.push_back(fmt::format("{} score {}", kind.name, score));
  if (parts.empty()) return "no score";
  return fmt::format("{} ({})", fmt::join(parts, ", "), score_conditions(result));
}

}  // namespace trainmark
