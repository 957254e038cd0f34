// Seeded noise shows how the commands that run until the verdict is clear behave, although they
// look after every round. docs/regressions.md has the table that this prints.

#include <fmt/format.h>

#include <cmath>
#include <map>

#include "results/compare/sequential.h"
#include "results/statistics.h"
#include "tests/results/examples.h"
#include "tests/results/seeded_noise.h"

namespace trainmark {
namespace {

using enum Verdict;

struct SequentialScenario {
  /// This is the standard deviation of a test's log time from one round, or one worker, to the
  /// next.
  double noise = 0.01;
  double change_percent = 0;
  double threshold_percent = 2;
  /// This share of the variance of --against lasts through all the rounds of a run.
  double lasting = 0;
  /// In this share of the rounds of `versus`, a load makes each turn up to twice as long.
  double disturbed = 0;
};

Result three_tests(int day) {
  Result result = example(day, "cpu");
  result.tests.resize(3);
  for (TestResult& test : result.tests) test.samples_ms.clear();
  return result;
}

/// Half of a round's variance is drift, which its tests share.
class SimulatedRun {
 public:
  SimulatedRun(int day, const SequentialScenario& scenario, double change_percent,
               SeededNoise& random)
      : result(three_tests(day)), scenario_(scenario), random_(random) {
    const double deviation = scenario.noise * std::sqrt(scenario.lasting / 2);
    const double shared = std::log1p(change_percent / 100) + deviation * random.normal();
    for (const TestResult& test : result.tests) {
      lasting_[test.case_id] = shared + deviation * random.normal();
      open.insert(test.case_id);
    }
  }

  void add_round() {
    const double deviation = scenario_.noise * std::sqrt((1 - scenario_.lasting) / 2);
    const double drift = deviation * random_.normal();
    for (TestResult& test : result.tests) {
      if (!open.contains(test.case_id)) continue;
      const double ms =
          100 * std::exp(lasting_[test.case_id] + drift + deviation * random_.normal());
      test.rounds_ms.push_back(ms);
      test.samples_ms.insert(test.samples_ms.end(), {0.998 * ms, ms, 1.002 * ms});
      test.ms = median(test.rounds_ms);
    }
    ++rounds;
  }

  Result result;
  CaseIds open;
  int rounds = 0;

 private:
  const SequentialScenario& scenario_;
  SeededNoise& random_;
  std::map<std::string, double> lasting_;
};

Verdict against(const SequentialScenario& scenario, SeededNoise& random) {
  const double threshold = scenario.threshold_percent;
  SimulatedRun a(1, scenario, 0, random), b(2, scenario, scenario.change_percent, random);
  while (!a.open.empty()) {
    a.add_round();
    a.open = open_tests_of_baseline(a.result, a.rounds, threshold);
  }
  const auto compared = [&](bool is_interim) {
    return compare({&a.result, 1}, {&b.result, 1},
                   {.threshold_percent = threshold, .is_interim = is_interim});
  };
  while (!b.open.empty()) {
    b.add_round();
    b.open = open_tests_against(compared(true).devices.at(0), b.rounds, threshold);
  }
  return compared(false).verdict;
}

TurnRound turn_round(const SequentialScenario& scenario, SeededNoise& random) {
  const bool disturbed = random.uniform() < scenario.disturbed;
  const auto varied = [&](double ms) { return ms * std::exp(scenario.noise * random.normal()); };
  const double a_ms = varied(100), b_ms = varied(100 + scenario.change_percent);
  TurnRound round;
  for (int turn = 0; turn < 6; ++turn) {
    const auto load = [&] { return disturbed ? 1 + random.uniform() : 1; };
    const double a = varied(a_ms) * load();
    round.push_back({a, varied(b_ms) * load()});
  }
  return round;
}

Verdict versus(const SequentialScenario& scenario, SeededNoise& random) {
  constexpr int kRoundsInTheTime = 20;
  Result a = three_tests(1), b = three_tests(2);
  TurnsByTest turns;
  const auto compared = [&](bool is_interim) {
    return compare({&a, 1}, {&b, 1},
                   {.threshold_percent = scenario.threshold_percent,
                    .is_interim = is_interim,
                    .turns = {&turns, 1}});
  };
  CaseIds open;
  for (const TestResult& test : a.tests) open.insert(test.case_id);
  for (int round = 1; round <= kRoundsInTheTime && !open.empty(); ++round) {
    for (const std::string& id : open) turns[id].push_back(turn_round(scenario, random));
    open = open_tests(compared(true).devices.at(0), round);
  }
  return compared(false).verdict;
}

struct Shares {
  double same = 0, slower = 0, faster = 0;
  double alarms() const { return slower + faster; }
};

Shares simulate(Verdict (*command)(const SequentialScenario&, SeededNoise&),
                const SequentialScenario& scenario) {
  constexpr int kTrials = 500;
  SeededNoise random(2026);
  std::map<Verdict, double> percent;
  for (int trial = 0; trial < kTrials; ++trial)
    percent[command(scenario, random)] += 100.0 / kTrials;
  fmt::print(
      "change {}%, threshold {}%, noise {}%, lasting {:.2f}, disturbed {}: {:.1f}% same, "
      "{:.1f}% slower, {:.1f}% faster\n",
      scenario.change_percent, scenario.threshold_percent, 100 * scenario.noise, scenario.lasting,
      scenario.disturbed, percent[kSame], percent[kSlower], percent[kFaster]);
  return {percent[kSame], percent[kSlower], percent[kFaster]};
}

class SequentialSimulation
    : public testing::TestWithParam<Verdict (*)(const SequentialScenario&, SeededNoise&)> {};

TEST_P(SequentialSimulation, CatchesThreePercentAtOnePercentOfNoise) {
  EXPECT_GE(simulate(GetParam(), {.change_percent = 3}).slower, 95);
}

TEST_P(SequentialSimulation, SettlesAnUnchangedSetUpWithFewFalseAlarms) {
  const Shares shares = simulate(GetParam(), {});
  EXPECT_LT(shares.alarms(), 1);
  EXPECT_GE(shares.same, 75);
}

// A threshold far below the noise neither ends the looks early nor stands in an alarm's way. One
// look is allowed 3%.
TEST_P(SequentialSimulation, KeepsItsFalseAlarmRateThoughItLooksManyTimes) {
  EXPECT_LT(simulate(GetParam(), {.threshold_percent = 1, .lasting = 1.0 / 3}).alarms(), 3);
}

// One look is allowed 5%.
TEST_P(SequentialSimulation, SeldomCallsAChangeOfTheThresholdTheSame) {
  EXPECT_LT(simulate(GetParam(), {.change_percent = 2, .lasting = 1.0 / 3}).same, 5);
}

TEST_P(SequentialSimulation, CatchesMostUnderLastingNoiseOrALoad) {
  EXPECT_GE(
      simulate(GetParam(), {.change_percent = 3, .lasting = 1.0 / 3, .disturbed = 0.5}).slower, 80);
  EXPECT_LT(simulate(GetParam(), {.lasting = 1.0 / 3, .disturbed = 0.5}).alarms(), 1);
}

INSTANTIATE_TEST_SUITE_P(Of, SequentialSimulation, testing::Values(against, versus),
                         [](const auto& info) { return info.index == 0 ? "Against" : "Versus"; });

TEST(Sequential, GivesUpOnNoiseThatIsFarAboveTheThreshold) {
  SeededNoise random(13);
  const SequentialScenario noisy{.noise = 0.2};
  SimulatedRun a(1, noisy, 0, random), b(2, noisy, 0, random);
  a.add_round();
  while (!b.open.empty()) {
    b.add_round();
    const Comparison so_far = compare({&a.result, 1}, {&b.result, 1}, {.is_interim = true});
    b.open = open_tests_against(so_far.devices.at(0), b.rounds, 5);
  }
  EXPECT_LT(b.rounds, kMostRoundsOfARun / 2);
}

TEST(Sequential, AddsRoundsOnlyToTheOpenTests) {
  SeededNoise random(13);
  const SequentialScenario quiet{.noise = 0.002};
  SimulatedRun a(1, quiet, 0, random), b(2, quiet, 0, random);
  for (int round = 0; round < 10; ++round) {
    a.add_round();
    b.add_round();
  }
  scale(b.result.tests[1], 1.048);
  const Comparison so_far = compare({&a.result, 1}, {&b.result, 1}, {.is_interim = true});
  EXPECT_THAT(open_tests(so_far.devices.at(0), 10), testing::ElementsAre("2-train"));
}

}  // namespace
}  // namespace trainmark
