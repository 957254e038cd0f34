#include <fmt/format.h>

#include <algorithm>
#include <memory>

#include "benchmarks/run_record.h"
#include "results/compare/pooling.h"
#include "text/dates.h"
#include "text/usage_error.h"
#include "text/wording.h"
#include "tools/cli/commands.h"
#include "tools/cli/flags/common_flags.h"
#include "tools/cli/output/comparison_outputs.h"
#include "tools/cli/output/messages.h"
#include "tools/cli/result_inputs.h"

namespace trainmark {
namespace {

constexpr const char* kCompareExamples = R"(Examples:
  trainmark compare                                this machine's last two runs
  trainmark compare before after --pool            all the runs of each label
  trainmark compare before after --evidence bug.md a page for a bug report)";

struct CompareArguments {
  /// These name A and B by file, id or label. With none, this machine's last two runs are compared.
  std::vector<std::string> names;
  ComparisonOptions options;
  bool pool = false;
  ComparisonOutputs outputs;
};

struct Sides {
  std::vector<Result> a, b;
};

bool shares_a_pool(const RunResults& run, const std::vector<Result>& other, DeviceMatch match) {
  return std::ranges::any_of(run, [&](const Result* result) {
    return std::ranges::any_of(
        other, [&](const Result& each) { return in_one_pool(*result, each, match); });
  });
}

/// If A is a repeat of B, this returns the last run that is not, and how many came after it.
std::optional<std::pair<RunResults, size_t>> last_unlike_run(const History& history,
                                                             const Sides& sides,
                                                             DeviceMatch match) {
  RunResults a;
  for (const Result& result : sides.a) a.push_back(&result);
  if (!shares_a_pool(a, sides.b, match)) return std::nullopt;
  const std::vector<RunResults> runs = history.own_runs();
  const auto unlike = std::ranges::find_if(runs, [&](const RunResults& run) {
    return !shares_a_pool(run, sides.b, match) && std::ranges::any_of(run, &Result::finished);
  });
  if (unlike == runs.end()) return std::nullopt;
  return std::pair(*unlike, static_cast<size_t>(unlike - runs.begin()));
}

Sides last_two_runs(const History& history, const CompareArguments& arguments) {
  // A nightly job's change of long ago needs no warning every night.
  constexpr size_t kMostRunsSinceAChange = 5;
  auto [first, second] = history.last_two_runs();
  if (const std::string problem = why_store_is_unwritable(); !problem.empty())
    say("warning", problem + ", so a run made here lately is not among those compared.");
  Sides sides{announced(std::move(first)), announced(std::move(second))};
  const auto unlike = last_unlike_run(history, sides, arguments.options.match);
  if (!unlike) return sides;
  const Result& before = *unlike->first.front();
  if (arguments.pool) {
    sides.a = history.select_run(before.run_id).results;
  } else if (unlike->second <= kMostRunsSinceAChange) {
    say("warning",
        fmt::format("A and B have one label and set-up, so they cannot show a change since the run "
                    "of {} UTC{}. `trainmark compare --pool` compares them with that one.",
                    short_date(before.date),
                    before.label.empty() ? "" : fmt::format(" (\"{}\")", before.label)));
  }
  return sides;
}

/// Adds the rest of each result's pool to it, and takes those out of `stored`, where their noise
/// would be counted again.
void pool_side(const char* name, std::vector<Result>& side, const History& history,
               DeviceMatch match, std::vector<const Result*>& stored) {
  size_t most_runs = 1;
  for (Result& result : side) {
    std::vector<Result> others;
    for (const Result* other : rest_of_pool(result, stored, match)) {
      others.push_back(history.with_samples(*other));
      std::erase(stored, other);
    }
    most_runs = std::max(most_runs, others.size() + 1);
    result = pooled(std::move(result), others);
  }
  say("note", fmt::format("{} pools {}.", name, counted(most_runs, "run")));
}

int compare_command(const CompareArguments& arguments) {
  const std::vector<std::string>& names = arguments.names;
  if (!names.empty() && names.size() != 2) {
    throw UsageError(
        "compare takes two results, A and B, or none for this machine's last two runs.");
  }
  arguments.outputs.check(names);
  const History history = history_for(names);
  Sides sides = names.empty() ? last_two_runs(history, arguments)
                              : Sides{announced(history.select_run(names[0])),
                                      announced(history.select_run(names[1]))};
  if (sides.a.empty()) throw UsageError(printable(names[0]) + " holds no result to compare with.");

  ComparisonOptions options = arguments.options;
  std::vector<const Result*> stored(history.results().begin(), history.results().end());
  if (arguments.pool) {
    for (const Result& result : sides.a) {
      if (!shares_a_pool({&result}, sides.b, options.match)) continue;
      throw UsageError(
          "A and B have one label and set-up, so --pool would give both the same runs. Leave it "
          "out, or give each side's runs their own --label.");
    }
    pool_side("A", sides.a, history, options.match, stored);
    pool_side("B", sides.b, history, options.match, stored);
  }
  options.stored = stored;
  const Comparison comparison = compare(sides.a, sides.b, options);
  arguments.outputs.write(comparison);
  return exit_code_for(comparison.verdict);
}

}  // namespace

Action define_compare(Flags& flags) {
  auto arguments = std::make_shared<CompareArguments>();
  flags.add_positional("RESULT", arguments->names,
                       "A and B, as files, ids or labels; by default this machine's last two runs");
  add_threshold_flag(flags, arguments->options.threshold_percent);
  add_match_flag(flags, arguments->options.match);
  flags.add_switch("--pool", arguments->pool,
                   "Take the stored runs that share a label and set-up as rounds");
  add_machine_flag(flags);
  arguments->outputs.add_flags(flags);
  flags.set_footer(kCompareExamples);
  return [arguments] { return compare_command(*arguments); };
}

}  // namespace trainmark
