#pragma once

#include <functional>
#include <string>

#include "benchmarks/worker/job.h"

namespace trainmark {

/// The supervisor tells a listener what its worker is doing.
class WorkerListener {
 public:
  virtual ~WorkerListener() = default;
  /// This is called several times a second.
  virtual void on_waiting(const Job& job, const Progress& progress) = 0;
  /// Receives a line that one of the worker's libraries printed.
  virtual void on_output(const std::string& line) = 0;
  /// This is called once the worker has gone.
  virtual void on_end() = 0;
};

/// Does the job in a new process of this executable. A crash, a hang and Ctrl-C are statuses in
/// the outcome, and the process is gone on return.
Outcome run_in_worker(const Job& job, WorkerListener& listener);

class WorkerProcess;

/// These two serve any supervisor of a job. `progress` is the worker's latest.
void tell_watchdog(WorkerProcess& worker, const Progress& progress);
Outcome explain_missing_outcome(const WorkerProcess& worker, const Progress& progress);

using JobRunner = std::function<Outcome(const Job&)>;

}  // namespace trainmark
