#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <set>
#include <stdexcept>
#include <string>
#include <vector>

#include "benchmarks/devices/device_choice.h"
#include "benchmarks/worker/recovery.h"

namespace trainmark {

class Leader;
class World;

/// This is thrown after Ctrl-C, once all finished work has been stored. The command exits 130.
class Interrupted : public std::runtime_error {
 public:
  Interrupted() : std::runtime_error("interrupted") {}
};

enum class Severity : uint8_t { kNote, kWarning, kError };

/// Receives what the harness has to tell the user. The harness itself prints nothing.
class HarnessListener : public WorkerListener {
 public:
  /// The text may quote a library or a file name, so it must be made printable.
  virtual void on_message(Severity severity, const std::string& text) = 0;
  /// Announces a job to come. Jobs are announced in the order in which they will run.
  virtual void on_job_planned(const Job& job) = 0;
  virtual void on_job_done(const Job& job, const TestResult& test, double seconds) = 0;
};

/// Holds the functions that the harness calls and that come from the layers above it.
struct HarnessHooks {
  Diagnose diagnose;
  /// Sees each job just before its worker starts. Only tests change jobs.
  std::function<void(Job&)> adjust_job = [](Job& /*job*/) {};
  /// All ranks must have the same version.
  std::string version;
  /// This is the MPI job whose ranks train together, if a launcher started the command.
  World* world = nullptr;
};

/// Says how a command's jobs went. Where several apply, the last one listed is given.
enum class Conclusion : uint8_t { kPassed, kFailed, kDeviceUnusable };

/// Chooses a command's devices, runs its jobs in worker processes and keeps count of the failures.
class Harness {
 public:
  /// Catches Ctrl-C, chooses the devices, and tells the listener why any is left out. Throws
  /// Interrupted, or what choose_devices throws.
  Harness(const DeviceRequest& request, HarnessHooks hooks, HarnessListener& listener);
  ~Harness();

  const DeviceChoice& choice() const { return choice_; }
  const std::vector<Device>& devices() const { return choice_.devices; }

  /// Returns the job as it will run on that device. For --batch max, a worker finds the batch.
  Job placed(const Job& job, const Device& device);
  /// Returns the device's measured peak in its math mode, or nothing if that cannot be measured.
  std::optional<double> measure_peak_gflops(const Device& device);
  /// Announces the jobs to the listener, and returns them as they will run on that device.
  std::vector<Job> schedule(const std::vector<Job>& jobs, const Device& device, int rounds = 1);
  /// Runs one job to its end, with any retries, and records its outcome.
  Outcome run(const Job& job);

  /// A caller that starts workers itself, such as one on each device at once, passes each job
  /// through `adjusted` before it starts and each outcome to `record`.
  Job adjusted(Job job) const;
  void record(const Job& job, const Outcome& outcome);

  bool interrupted() const { return interrupted_; }
  /// Returns whether no more jobs can run, after Ctrl-C or the loss of a rank.
  bool stopped() const { return interrupted_ || lost_a_rank_; }

  /// Reports every failure again, since the first report may have scrolled away. Throws Interrupted
  /// if a job was interrupted.
  Conclusion conclude() const;

 private:
  Outcome run_with_retries(const Job& job);
  /// Runs the job on all ranks. A timed one first runs on the leader's device alone.
  Outcome run_together(const Job& job);
  /// Runs a job that prepares for the tests. It is no failure if it fails, since they will say why.
  Outcome prepare(const Job& job);
  void report_warnings(const Job& job, const Outcome& outcome);
  void report_errors(const std::vector<std::string>& errors) const;

  HarnessHooks hooks_;
  HarnessListener& listener_;
  Recovery recovery_;
  std::set<std::string> warned_;
  DeviceChoice choice_;
  std::vector<std::string> failures_;
  std::unique_ptr<Leader> leader_;
  bool interrupted_ = false, lost_a_rank_ = false;
};

/// Returns a line such as "out of memory: needs 3.10 GiB of memory, and 1.92 GiB is free".
std::string failure_in_words(const TestResult& test);

}  // namespace trainmark
