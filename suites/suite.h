#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/math_mode.h"
#include "suites/cases.h"

namespace trainmark {

/// Maps "output", "loss", "gradient" and "update" to a check's errors, or to their limits.
using Measures = std::map<std::string, double>;
inline constexpr const char* kMeasureNames[] = {"output", "loss", "gradient", "update"};

/// Returns a case's step time in milliseconds, or nothing if it has no time that counts.
using StepTimeOf = std::function<std::optional<double>(const Case&)>;

/// A suite defines what is measured: its cases, the scores that they add up to, and the values and
/// tolerances that they are checked against.
struct Suite {
  std::string_view name;
  std::span<const Case> cases;
  /// Each score lists its tests by id, so that a new case cannot join a score by accident.
  std::span<const std::string_view> training_tests, inference_tests;
  /// `verify` checks these quick cases by default.
  std::span<const std::string_view> small_cases;
  /// A device that takes exactly the reference times gets this score. For a case with model
  /// FLOP, the reference is its time at 1 GFLOP/s.
  double reference_score = 0;
  /// Returns the bytes of a file in the suite's `expected` folder, or none if there is no such
  /// file.
  std::string_view (*expected_file)(std::string_view file_name) = nullptr;
  /// The suite runs in bf16 and fp16 too, and a GPU takes one of those by default.
  bool mixed_precision = false;

  /// Returns the ids of the tests that make up the score for that mode.
  std::span<const std::string_view> tests(CaseMode mode) const;
  /// Returns the first case of each network, in the suite's order.
  std::vector<const Case*> networks() const;

  /// Returns floor(reference_score x the geometric mean of reference time / time) over the mode's
  /// tests, or nothing if any of them has no time.
  std::optional<std::int64_t> score(CaseMode mode, const StepTimeOf& step_ms) const;

  /// Returns the largest errors that a check allows in that math mode.
  Measures tolerances(Math math) const;
  /// Returns the JSON text of a case's expected values. Throws if the suite has none for it.
  std::string_view expected_json(const Case& test_case) const;
};

/// Returns ai-benchmark's networks, tests and score.
const Suite& classic_suite();
/// Returns ResNet-50, ViT, GPT-2 and Llama, and their score.
const Suite& modern_suite();
/// Returns ai-benchmark's inference tests at a batch of one, and their score.
const Suite& micro_suite();
/// The default suite comes first.
std::span<const Suite* const> all_suites();

/// Returns the suite that has the case with that id, or else the classic one.
const Suite& suite_of_case(std::string_view id);
/// Returns the first suite that has a case of that network, or else the classic one.
const Suite& suite_of_network(std::string_view network);
/// Throws std::invalid_argument if no suite has that name.
const Suite& suite_named(std::string_view name);

}  // namespace trainmark
