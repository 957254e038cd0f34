#pragma once

#include <functional>

#include "benchmarks/worker/session.h"

namespace trainmark {

/// This argument makes the executable a worker.
inline constexpr std::string_view kWorkerArgument = "--worker";

using SessionUse = std::function<void(Session&)>;

/// Does a job in this process. A failure is a status in the outcome, not an exception. If `use` is
/// set, it gets the session once that has passed its check, in place of the usual timing.
Outcome do_job(const Job& job, const BackendFactory& make_backend, const ProgressReport& report,
               const SessionUse& use = {});

/// Does the same, but leaves all of a test to `run_test` once the backend is made.
using TestRun = std::function<void(Backend&, Outcome&)>;
Outcome do_job_by(const Job& job, const BackendFactory& make_backend, const ProgressReport& report,
                  const TestRun& run_test);

/// Reads one job from standard input, and writes its progress and outcome to standard output.
int worker_main(const BackendFactory& make_backend);

}  // namespace trainmark
