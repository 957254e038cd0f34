#include "benchmarks/ranks/rank_process.h"

#include <thread>
#include <utility>

#include "benchmarks/ranks/rank_worker.h"
#include "benchmarks/worker/supervisor.h"

namespace trainmark {

RankProcess::RankProcess(const RankJob& job, World* world,
                         const std::function<void(const std::string&)>& on_output)
    : world_(world),
      worker_(std::make_unique<Worker<WorkerMessage, Outcome>>(
          WorkerOptions{.arguments = {std::string(kRankWorkerArgument), job.job.name},
                        .limits = job.job.limits,
                        .on_output = on_output},
          job, [this](const WorkerMessage& message) { receive(message); })) {}

bool RankProcess::poll(std::chrono::milliseconds timeout) {
  if (status_.outcome) {
    std::this_thread::sleep_for(timeout);
    return false;
  }
  const auto waits = [&] {
    return worker_->state() == WorkerState::kAtBarrier && !status_.contribution;
  };
  // MPI moves data only while it is called. That takes a core from the worker, unless it waits.
  if (waits()) std::this_thread::yield();
  worker_->poll(waits() ? std::chrono::milliseconds(0) : timeout);
  const bool summed = world_ == nullptr || world_->all_reduces_done();
  if (waits() && contribution_) {
    status_.contribution = std::exchange(contribution_, std::nullopt);
    changed_ = true;
  } else if (waits() && summed) {
    worker_->release();
  } else if (!worker_->running()) {
    status_.lost = !worker_->outcome();
    status_.outcome =
        status_.lost ? explain_missing_outcome(*worker_, status_.progress) : worker_->outcome();
    changed_ = true;
  }
  return std::exchange(changed_, false);
}

void RankProcess::release(const std::string& line) {
  status_.contribution.reset();
  worker_->release(line);
}

void RankProcess::receive(const WorkerMessage& message) {
  if (message.progress) {
    status_.progress = *message.progress;
    changed_ = true;
  }
  tell_watchdog(*worker_, status_.progress);
  if (message.contribution) contribution_ = message.contribution;
  if (!message.all_reduce) return;
  const auto& [name, bytes] = *message.all_reduce;
  platform::SharedMemory& bucket = buckets_[name];
  if (!bucket.data) bucket = platform::open_shared_memory(name, bytes);
  world_->start_all_reduce(bucket);
}

}  // namespace trainmark
