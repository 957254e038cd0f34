#pragma once

#include <string>
#include <vector>

#include "results/result.h"
#include "suites/suite.h"

namespace trainmark {

struct ScoreKind {
  std::optional<std::int64_t> Scores::* field;
  /// These are its key in JSON, its name within a sentence, and its name at the start of one.
  const char *key, *name, *title;
  const Suite& (*suite)();
  /// With no mode, the score is the sum of the suite's training and inference scores.
  std::optional<CaseMode> mode;
};
inline constexpr ScoreKind kScoreKinds[] = {
    {&Scores::training, "training", "training", "Training", classic_suite, CaseMode::kTraining},
    {&Scores::inference, "inference", "inference", "Inference", classic_suite,
     CaseMode::kInference},
    {&Scores::ai, "ai", "AI", "AI", classic_suite, std::nullopt},
    {&Scores::modern, "modern", "modern", "Modern", modern_suite, CaseMode::kTraining},
    {&Scores::micro, "micro", "micro", "Micro", micro_suite, CaseMode::kInference}};

struct NamedScore {
  ScoreKind kind;
  std::int64_t score;
};
/// Returns the scores that are present.
std::vector<NamedScore> named_scores(const Scores& scores);

/// Returns the suite of the first test, or the classic one if that is unknown.
const Suite& suite_of(const std::vector<TestResult>& tests);

/// Applies the suite's formula to the tests' times. A score is absent unless all its tests are
/// present, passed, and ran on one device at their standard batch and size.
Scores compute_scores(const std::vector<TestResult>& tests);

/// Removes each score that has a test which failed or ran at another batch or size. Returns true if
/// it removed any.
bool withhold_unearned_scores(Result& result);

/// Returns the program that made the result, such as "trainmark 0.1.0".
std::string runtime_name(const Result& result);

/// Returns the text that always goes with a score, such as "trainmark 0.1.0, fp32". A nonstandard
/// run adds its reasons: "; nonstandard: --quick".
std::string score_conditions(const Result& result);
/// Returns every score of the result, as in "training score 6174 (trainmark 0.1.0, fp32)", or else
/// "no score".
std::string scores_in_words(const Result& result);

}  // namespace trainmark
