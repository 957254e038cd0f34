#include "benchmarks/ranks/rank_worker.h"

#include <utility>

#include "benchmarks/ranks/rank_session.h"
#include "benchmarks/worker/protocol.h"
#include "benchmarks/worker/worker.h"
#include "platform/memory.h"

namespace trainmark {
namespace {

/// The supervisor sums this memory in place.
class SupervisedBucket final : public HostBucket {
 public:
  SupervisedBucket(size_t floats, bool& any_started)
      : memory_(platform::make_shared_memory(floats * sizeof(float))), any_started_(any_started) {}

  std::span<float> numbers() override {
    return {reinterpret_cast<float*>(memory_.data.get()), memory_.bytes / sizeof(float)};
  }
  void start_all_reduce() override {
    protocol::send_progress(WorkerMessage{.all_reduce = SharedBucket{memory_.name, memory_.bytes}});
    any_started_ = true;
  }
  // One wait serves all the buckets that have been started.
  void wait() override {
    if (std::exchange(any_started_, false)) protocol::wait_at_barrier();
  }

 private:
  platform::SharedMemory memory_;
  bool& any_started_;
};

/// Reaches the other ranks through this worker's supervisor.
class SupervisedRanks final : public Ranks {
 public:
  explicit SupervisedRanks(const RankJob& job) : job_(job) {}

  int rank() const override { return job_.rank; }
  int count() const override { return job_.ranks; }
  std::vector<std::string> all_gather(const std::string& text) override {
    protocol::send_progress(WorkerMessage{.contribution = text});
    return Codec<std::vector<std::string>>::decode(protocol::wait_at_barrier());
  }
  std::unique_ptr<HostBucket> make_bucket(size_t floats) override {
    return std::make_unique<SupervisedBucket>(floats, any_started_);
  }

 private:
  const RankJob& job_;
  bool any_started_ = false;
};

}  // namespace

int rank_worker_main(const BackendFactory& make_backend) {
  const auto job = protocol::receive_request<RankJob>();
  SupervisedRanks ranks(job);
  const ProgressReport report = [](const Progress& progress) {
    protocol::send_progress(WorkerMessage{.progress = progress});
  };
  protocol::send_outcome(
      do_job_by(job.job, make_backend, report, [&](Backend& backend, Outcome& outcome) {
        train_together(job, backend, ranks, report, outcome);
      }));
  return 0;
}

}  // namespace trainmark
