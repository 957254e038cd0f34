#include "benchmarks/worker/worker_process.h"

#include <algorithm>

#include "benchmarks/worker/protocol.h"
#include "platform/process.h"
#include "platform/utf8.h"

namespace trainmark {

WorkerProcess::WorkerProcess(WorkerOptions options, std::string_view request)
    : options_(std::move(options)), watchdog_(options_.limits) {
  std::vector<std::string> command = options_.arguments;
  command.insert(command.begin(), options_.program.empty()
                                      ? platform::to_utf8(platform::own_executable())
                                      : options_.program);
  child_ = std::make_unique<platform::ChildProcess>(command, options_.variables);
  child_->write_line(request);
}

void WorkerProcess::poll(std::chrono::milliseconds timeout) {
  if (!running()) return;
  for (const std::string& line : child_->read_lines(timeout)) receive(line);
  // A child at a barrier is silent because it was told to wait.
  if (state_ == WorkerState::kWorking)
    watchdog_.note_time(since_poll_.seconds(), platform::process_cpu_seconds(child_->id()));
  since_poll_.restart();

  // A scheduler's signal ends the child too, and that is no crash.
  if (platform::interrupted()) {
    end(WorkerState::kInterrupted);
  } else if (child_->exit_status()) {
    exit_status_ = child_->exit_status();
    end(WorkerState::kExited);
  } else if (!watchdog_.verdict().empty()) {
    end(WorkerState::kHung);
  }
}

void WorkerProcess::release(std::string_view line) {
  if (state_ != WorkerState::kAtBarrier) return;
  if (std::exchange(suspended_, false)) platform::resume_process(child_->id());
  child_->write_line(line);
  state_ = WorkerState::kWorking;
  since_poll_.restart();
}

void WorkerProcess::suspend() {
  if (state_ == WorkerState::kAtBarrier && !std::exchange(suspended_, true))
    platform::suspend_process(child_->id());
}

std::string WorkerProcess::describe_end() const {
  return exit_status_ ? platform::describe_exit(*exit_status_) : watchdog_.verdict();
}

void WorkerProcess::receive(const std::string& line) {
  const std::string_view text = line;
  if (text.starts_with(protocol::kProgressTag)) {
    watchdog_.note_progress();
    receive_progress(text.substr(protocol::kProgressTag.size()));
  } else if (text.starts_with(protocol::kBarrierTag)) {
    watchdog_.note_progress();
    state_ = WorkerState::kAtBarrier;
  } else if (text.starts_with(protocol::kOutcomeTag)) {
    receive_outcome(text.substr(protocol::kOutcomeTag.size()));
  } else if (!line.empty() && line != "\r") {
    last_output_ = line;
    if (options_.on_output) options_.on_output(line);
  }
}

void WorkerProcess::end(WorkerState state) {
  state_ = state;
  child_.reset();
}

bool poll_together(std::span<WorkerProcess* const> workers,
                   const std::function<std::string()>& release_line) {
  const auto running = std::ranges::count_if(workers, &WorkerProcess::running);
  if (running == 0) return false;
  for (WorkerProcess* worker : workers) {
    // A child at a barrier sends nothing, and a wait for it would only delay the release.
    const bool waits = worker->state() == WorkerState::kAtBarrier;
    worker->poll(waits ? std::chrono::milliseconds(0) : kWorkerPollInterval / running);
  }
  if (std::ranges::count(workers, WorkerState::kWorking, &WorkerProcess::state) == 0) {
    const std::string line = release_line ? release_line() : "";
    for (WorkerProcess* worker : workers) worker->release(line);
  }
  return std::ranges::any_of(workers, &WorkerProcess::running);
}

}  // namespace trainmark
