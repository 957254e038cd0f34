#include "benchmarks/ranks/follower.h"

#include <algorithm>
#include <optional>
#include <thread>

#include "benchmarks/ranks/rank_devices.h"
#include "benchmarks/ranks/rank_process.h"
#include "platform/process.h"
#include "platform/processor.h"

namespace trainmark {
namespace {

/// This is short enough that a job whose rank has died ends within a minute.
constexpr double kMostSilentSeconds = 40;

/// Passes on what a library prints. Only the leader shows progress.
class OutputOnly final : public WorkerListener {
 public:
  explicit OutputOnly(WorkerListener& listener) : listener_(listener) {}

  void on_waiting(const Job& /*job*/, const Progress& /*progress*/) override {}
  void on_output(const std::string& line) override { listener_.on_output(line); }
  void on_end() override {}

 private:
  WorkerListener& listener_;
};

class Follower {
 public:
  Follower(World& world, const HarnessHooks& hooks, WorkerListener& listener)
      : world_(world), hooks_(hooks), listener_(listener) {}

  void follow() {
    world_.send(kLeader, hooks_.version);
    while (true) {
      while (const std::optional<World::Message> message = world_.receive()) {
        if (message->text == World::kFarewell) return;
        obey(Codec<Order>::decode(message->text));
      }
      if (!process_) {
        std::this_thread::sleep_for(5 * kRankPollInterval);
      } else if (process_->poll(kRankPollInterval)) {
        report({.job_number = job_number_, .status = process_->status()});
      }
    }
  }

 private:
  void report(const Report& report) { world_.send(kLeader, Codec<Report>::encode(report)); }

  void obey(const Order& order) {
    switch (order.kind) {
      case Order::kGreet:
        world_.send(kLeader, Codec<Greeting>::encode(own_greeting()));
        break;
      case Order::kChooseDevice:
        choose_device(order.request.value());
        break;
      case Order::kStart:
        job_number_ = order.job_number;
        process_.emplace(order.job.value(), &world_,
                         [this](const std::string& line) { listener_.on_output(line); });
        break;
      case Order::kRelease:
        process_.value().release(order.line);
        break;
      case Order::kStop:
        process_.reset();
        break;
    }
  }

  void choose_device(const RankRequest& request) {
    const auto run_job = [this](Job job) {
      hooks_.adjust_job(job);
      return run_in_worker(job, listener_);
    };
    try {
      report({.device = choose_rank_devices(request, run_job, hooks_.diagnose).front()});
    } catch (const std::runtime_error& error) {
      report({.problem = error.what()});
    }
  }

  World& world_;
  const HarnessHooks& hooks_;
  OutputOnly listener_;
  std::optional<RankProcess> process_;
  int job_number_ = 0;
};

}  // namespace

int lead_or_follow(HarnessHooks hooks, WorkerListener& listener,
                   const std::function<int(const HarnessHooks&)>& command) {
  Job patience{.together = true};
  hooks.adjust_job(patience);
  platform::restore_startup_affinity();
  hooks.world = World::join(std::min(kMostSilentSeconds, patience.limits.idle_seconds));
  if (hooks.world == nullptr || hooks.world->rank() == kLeader) return command(hooks);
  // A signal then stops this rank's worker, and the leader hears of that and ends the job.
  platform::catch_interrupts();
  Follower(*hooks.world, hooks, listener).follow();
  return 0;
}

}  // namespace trainmark
