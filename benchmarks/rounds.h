#pragma once

#include <functional>
#include <set>
#include <string>
#include <vector>

#include "benchmarks/worker/supervisor.h"
#include "results/result.h"

namespace trainmark {

/// Receives the progress of one device's rounds.
class RoundListener {
 public:
  virtual ~RoundListener() = default;
  /// Rounds are counted from 1.
  virtual void on_round(int round) = 0;
  /// `test` holds this round's times alone. `result` holds all so far, and is ready to be stored.
  virtual void on_test(const TestResult& test, const Result& result) = 0;
};

/// Returns the cases that get another round after that many. None ends the run.
using MoreRounds = std::function<std::set<std::string>(int rounds)>;

/// Runs all the jobs, then all again for each further round, and adds them to `result`. If `more`
/// is set, it may add rounds after those. A test that has failed is not run again. Ctrl-C or the
/// loss of a rank ends it early, with the result unfinished.
void run_rounds(const std::vector<Job>& jobs, int rounds, const JobRunner& run_job,
                RoundListener& listener, Result& result, const MoreRounds& more = {});

}  // namespace trainmark
