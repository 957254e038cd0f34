#pragma once

#include "benchmarks/ranks/messages.h"
#include "benchmarks/worker/session.h"

namespace trainmark {

/// Checks and times one rank's part of a test. Every rank does this at once. They decide from the
/// same gathered numbers, so all stop at the same step, and all or none throw WrongNumbers.
void train_together(const RankJob& job, Backend& backend, Ranks& ranks,
                    const ProgressReport& report, Outcome& outcome);

}  // namespace trainmark
