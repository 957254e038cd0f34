#pragma once

// This is the parent's end of the protocol that protocol.h describes.

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "benchmarks/measure/timing.h"
#include "benchmarks/worker/watchdog.h"
#include "platform/child_process.h"
#include "text/codec.h"

namespace trainmark {

inline constexpr std::chrono::milliseconds kWorkerPollInterval{200};

enum class WorkerState : uint8_t {
  kWorking,
  kAtBarrier,
  kExited,      // It exited or crashed, with or without an outcome.
  kHung,        // The watchdog gave it up, and it was killed.
  kInterrupted  // This process was asked to stop, as by Ctrl-C, so the worker was killed.
};

struct WorkerOptions {
  /// These follow the path of this executable. The first one chooses the child's entry point.
  std::vector<std::string> arguments;
  TimeLimits limits;
  /// If set, it gets each line that the child's libraries print.
  std::function<void(const std::string& line)> on_output;
  /// If set, this other build of trainmark is run in place of this executable.
  std::string program;
  /// These are laid over this process's environment.
  std::map<std::string, std::string> variables;
};

/// Runs this executable as a child process, and watches it for a crash, a hang and Ctrl-C. The
/// child is killed when this object is destroyed.
///
/// Workers share no state, so each may have its own thread. Linux kills a child when the thread
/// that started it ends, so that thread must outlive the object.
class WorkerProcess {
 public:
  WorkerProcess(const WorkerProcess&) = delete;
  WorkerProcess& operator=(const WorkerProcess&) = delete;
  virtual ~WorkerProcess() = default;

  /// Handles the messages that arrive within `timeout`, and updates the state. Call it at least
  /// once a second while the worker is running, since the watchdog takes a longer gap for a sleep.
  void poll(std::chrono::milliseconds timeout = kWorkerPollInterval);
  /// Lets a child that waits at a barrier go on. Does nothing in any other state.
  void release(std::string_view line = "");
  /// Keeps a child that waits at a barrier off the processor until it is released, even if its
  /// threads would spin. Does nothing in any other state.
  void suspend();

  WorkerState state() const { return state_; }
  bool running() const {
    return state_ == WorkerState::kWorking || state_ == WorkerState::kAtBarrier;
  }
  /// Has a value in the state kExited.
  std::optional<int> exit_status() const { return exit_status_; }
  /// Says how the child exited or hung, in words that follow "its process".
  std::string describe_end() const;
  /// Returns the last line that the child's libraries printed, or an empty string.
  const std::string& last_output() const { return last_output_; }
  /// A progress handler may tell the watchdog more, such as how long a step takes.
  Watchdog& watchdog() { return watchdog_; }

 protected:
  /// Throws std::system_error if the child cannot start.
  WorkerProcess(WorkerOptions options, std::string_view request);

 private:
  virtual void receive_progress(std::string_view json) = 0;
  virtual void receive_outcome(std::string_view json) = 0;
  void receive(const std::string& line);
  void end(WorkerState state);

  WorkerOptions options_;
  Watchdog watchdog_;
  std::unique_ptr<platform::ChildProcess> child_;
  Stopwatch since_poll_;
  WorkerState state_ = WorkerState::kWorking;
  bool suspended_ = false;
  std::optional<int> exit_status_;
  std::string last_output_;
};

/// A worker whose messages have these types. Some source must instantiate Codec for both, and for
/// the request.
template <class Progress, class Outcome>
class Worker final : public WorkerProcess {
 public:
  using ProgressHandler = std::function<void(const Progress&)>;

  /// `poll` calls `on_progress` with every progress message, in order.
  template <class Request>
  Worker(WorkerOptions options, const Request& request, ProgressHandler on_progress)
      : WorkerProcess(std::move(options), Codec<Request>::encode(request)),
        on_progress_(std::move(on_progress)) {}

  /// An outcome stands even if the child then fails to exit cleanly, as libraries can make it.
  const std::optional<Outcome>& outcome() const { return outcome_; }

 private:
  void receive_progress(std::string_view json) override {
    on_progress_(Codec<Progress>::decode(json));
  }
  void receive_outcome(std::string_view json) override { outcome_ = Codec<Outcome>::decode(json); }

  ProgressHandler on_progress_;
  std::optional<Outcome> outcome_;
};

/// Polls each worker once, within kWorkerPollInterval in all, and releases them together once every
/// one that still runs is at a barrier. Returns whether any still runs.
bool poll_together(std::span<WorkerProcess* const> workers,
                   const std::function<std::string()>& release_line = {});

}  // namespace trainmark
