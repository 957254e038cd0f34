#include "benchmarks/health/stages.h"

#include <fmt/format.h>

#include <algorithm>
#include <list>
#include <utility>

#include "benchmarks/worker/worker_process.h"
#include "platform/process.h"
#include "text/wording.h"

namespace trainmark {
namespace {

constexpr double kSecondsBetweenCheckpoints = 30;

constexpr const char* kStageNames[] = {"check", "links", "soak"};

/// The cards are all in this machine, so NCCL is kept off every network but the loopback.
std::map<std::string, std::string> variables_for(HealthStage stage) {
  if (stage != HealthStage::kLinks) return {};
  return {{"NCCL_SOCKET_IFNAME", "=lo"}, {"NCCL_NET", "Socket"}};
}

/// Runs one stage on one device, and adds what its worker sees to the device's evidence.
class DeviceWorker {
 public:
  DeviceWorker(const HealthJob& job, Subject& subject, WorkerListener& listener)
      : subject_(subject),
        stage_(job.stage),
        soak_follows_(job.stage != HealthStage::kSoak && job.plan.soak_seconds > 0),
        worker_({.arguments = {std::string(kHealthWorkerArgument), job.device.selector(),
                               kStageNames[static_cast<size_t>(job.stage)]},
                 .limits = job.plan.limits,
                 .on_output = [&listener](const std::string& line) { listener.on_output(line); },
                 .variables = variables_for(job.stage)},
                job, [this](const HealthProgress& progress) { note(progress); }) {}

  WorkerProcess& process() { return worker_; }
  const Subject& subject() const { return subject_; }
  const std::string& phase() const { return phase_; }
  const std::string& contribution() const { return contribution_; }
  /// Returns whether the device has erred since the last call.
  bool has_news() { return std::exchange(has_news_, false); }

  /// Call it once the process has ended.
  void conclude() {
    std::vector<Breakdown>& breakdowns = subject_.evidence.seen.breakdowns;
    if (!worker_.outcome()) {
      if (worker_.state() == WorkerState::kInterrupted) return;
      breakdowns.push_back(explain_missing_outcome());
    }
    // NCCL fails for many reasons that are not the card's, and the soak can go on without it.
    if (stage_ == HealthStage::kLinks && !breakdowns.empty())
      subject_.evidence.seen.card.links_failure = std::exchange(breakdowns, {}).front().message;
    has_news_ = has_news_ || !breakdowns.empty();
    subject_.is_pending = soak_follows_ && breakdowns.empty();
  }

 private:
  void note(const HealthProgress& progress) {
    phase_ = progress.phase;
    contribution_ = progress.contribution.value_or("");
    subject_.soak_seconds = progress.soak_seconds;
    Observations& seen = subject_.evidence.seen;
    if (const std::optional<Observations>& now = progress.seen) {
      has_news_ = has_news_ || now->wrong.size() > seen.wrong.size() ||
                  now->card.xids.size() > seen.card.xids.size() ||
                  now->card.errors_soak_seconds != seen.card.errors_soak_seconds;
      std::vector<SoakSample> samples = std::move(seen.soak);
      seen = *now;
      seen.soak = std::move(samples);
    }
    if (progress.sample) seen.soak.push_back(*progress.sample);
  }

  Breakdown explain_missing_outcome() const {
    std::string message = fmt::format("its process {} during {}", worker_.describe_end(), phase_);
    if (!worker_.last_output().empty())
      message += fmt::format(", after printing \"{:.300}\"", worker_.last_output());
    const std::optional<int> status = worker_.exit_status();
    return {.status = status ? TestStatus::kCrashed : TestStatus::kTimedOut,
            .message = std::move(message),
            .soak_seconds = subject_.soak_seconds,
            .was_killed = status && platform::is_ending_from_outside(*status)};
  }

  Subject& subject_;
  HealthStage stage_;
  bool soak_follows_;
  std::string phase_ = HealthProgress().phase, contribution_;
  bool has_news_ = false;
  Worker<HealthProgress, HealthOutcome> worker_;
};

void show_progress(const std::list<DeviceWorker>& workers, const HealthPlan& plan,
                   WorkerListener& listener) {
  const Subject& first = workers.front().subject();
  listener.on_waiting(
      {.name = workers.size() == 1 ? first.device.selector() : counted(workers.size(), "device")},
      {.phase = first.soak_seconds
                    ? fmt::format("soaked for {} of {}", elapsed_in_words(*first.soak_seconds),
                                  elapsed_in_words(plan.soak_seconds))
                    : workers.front().phase()});
}

void run_stage(HealthStage stage, const HealthPlan& plan, const std::vector<Subject*>& subjects,
               WorkerListener& listener, const std::function<void()>& on_checkpoint) {
  if (subjects.empty() || platform::interrupted()) return;
  for (Subject* subject : subjects) subject->is_pending = true;
  on_checkpoint();
  std::vector<std::string> cards;
  for (const Subject* subject : subjects) {
    if (subject->device.gpu) cards.push_back(subject->device.selector());
  }
  std::list<DeviceWorker> workers;
  std::vector<WorkerProcess*> processes;
  for (Subject* subject : subjects) {
    HealthJob job{.stage = stage,
                  .device = subject->device,
                  .plan = plan,
                  .cards = cards,
                  .seen = subject->evidence.seen};
    // Each card's worker keeps a core busy while it waits for its card.
    job.device.threads = std::max(1, job.device.threads - static_cast<int>(cards.size()));
    processes.push_back(&workers.emplace_back(job, *subject, listener).process());
  }

  const auto contributions = [&] {
    std::vector<std::string> texts;
    for (const DeviceWorker& worker : workers) texts.push_back(worker.contribution());
    return Codec<std::vector<std::string>>::encode(texts);
  };
  const auto broke_off_links = [&](const Subject* each) {
    return !each->evidence.seen.card.links_failure.empty();
  };
  for (Stopwatch since_checkpoint; !workers.empty();) {
    show_progress(workers, plan, listener);
    poll_together(processes, contributions);
    bool is_due = since_checkpoint.seconds() > kSecondsBetweenCheckpoints;
    for (DeviceWorker& worker : workers) {
      if (!worker.process().running()) worker.conclude();
      is_due = worker.has_news() || is_due;
    }
    std::erase_if(processes, [](const WorkerProcess* process) { return !process->running(); });
    workers.remove_if([](DeviceWorker& worker) { return !worker.process().running(); });
    // The others would wait in NCCL for a card that has left.
    if (stage == HealthStage::kLinks && std::ranges::any_of(subjects, broke_off_links)) {
      for (Subject* subject : subjects) subject->is_pending = plan.soak_seconds > 0;
      break;
    }
    if (!is_due || workers.empty()) continue;
    on_checkpoint();
    since_checkpoint.restart();
  }
  listener.on_end();
}

}  // namespace

void run_stages(const HealthPlan& plan, std::vector<Subject>& subjects, HarnessListener& listener,
                const std::function<void()>& on_checkpoint) {
  const auto run = [&](HealthStage stage, bool (*takes_part)(const Subject&)) {
    std::vector<Subject*> chosen;
    for (Subject& subject : subjects) {
      if (takes_part(subject)) chosen.push_back(&subject);
    }
    if (stage == HealthStage::kLinks && (chosen.size() < 2 || plan.link_bytes == 0)) return;
    if (stage == HealthStage::kSoak && !chosen.empty() && !platform::interrupted()) {
      listener.on_message(Severity::kNote,
                          fmt::format("soaking for {}. Ctrl-C ends it early, and keeps the result.",
                                      elapsed_in_words(plan.soak_seconds)));
    }
    run_stage(stage, plan, chosen, listener, on_checkpoint);
  };
  run(HealthStage::kCheck, [](const Subject& each) { return each.device.gpu.has_value(); });
  run(HealthStage::kLinks, [](const Subject& each) {
    const Evidence& card = each.evidence;
    return card.card && !card.card->mig_instance && !card.card->virtual_gpu &&
           card.seen.breakdowns.empty() && card.seen.wrong.empty();
  });
  // The CPU goes alone, since the cards' workers would disturb it.
  run(HealthStage::kCheck, [](const Subject& each) { return !each.device.gpu; });
  run(HealthStage::kSoak, [](const Subject& each) { return each.is_pending; });
}

}  // namespace trainmark
