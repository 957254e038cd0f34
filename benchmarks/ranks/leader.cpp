#include "benchmarks/ranks/leader.h"

#include <fmt/format.h>

#include <algorithm>
#include <list>
#include <thread>
#include <utility>

#include "benchmarks/ranks/rank_devices.h"
#include "benchmarks/ranks/rank_process.h"
#include "results/merging.h"
#include "text/usage_error.h"
#include "text/wording.h"

namespace trainmark {
namespace {

/// After one rank has failed, the others get this long to show whether they are the cause.
constexpr double kGraceSeconds = 2;

bool has_failed(const RankStatus& status) { return status.outcome && !status.outcome->test.ok(); }

bool takes_batch_statistics(const Workload& workload) {
  return std::ranges::any_of(build_network(workload)->graph().nodes,
                             [](const Node& node) { return is_one_of<BatchNorm>(node.op); });
}

/// Returns whether the other ranks can go on to the next test. They can only if none is left in an
/// all-reduce that this one will never join.
bool is_recoverable(const RankStatus& status) {
  const TestStatus how = status.outcome.value().test.status;
  return how == TestStatus::kWrong ||
         (how == TestStatus::kOutOfMemory && status.progress.phase == kSettingUp);
}

/// The ranks agree on the times. The readings are those of the slowest, and the flags everyone's.
Outcome success_of(const std::vector<RankStatus>& statuses) {
  const std::vector<double>& rank_ms = statuses.front().outcome.value().test.rank_ms;
  Outcome outcome = statuses[std::ranges::max_element(rank_ms) - rank_ms.begin()].outcome.value();
  outcome.warnings.clear();
  for (const RankStatus& status : statuses) {
    const Outcome& own = status.outcome.value();
    outcome.test.peak_bytes = std::max(outcome.test.peak_bytes, own.test.peak_bytes);
    outcome.warnings.insert(outcome.warnings.end(), own.warnings.begin(), own.warnings.end());
    add_flags(own.test.flags, outcome.test);
  }
  return outcome;
}

}  // namespace

Leader::Leader(World* world, const std::string& version, const DeviceRequest& request,
               const JobRunner& run_job, const Diagnose& diagnose)
    : world_(world) {
  hear_from_all([&](int rank, const std::string& other) {
    if (other == version) return;
    world_->mark_broken();
    throw UsageError(fmt::format(
        "rank {} is trainmark {:.40}, and rank 0 is {}. Install one version on every node.", rank,
        other, version));
  });
  order_all({.kind = Order::kGreet});
  std::vector<Greeting> greetings{own_greeting()};
  for (const std::string& text : hear_from_all())
    greetings.push_back(Codec<Greeting>::decode(text));
  std::vector<RankRequest> requests = rank_requests(request, greetings);
  if (world_ == nullptr) requests.front().devices.nth_gpu.reset();
  for (int rank = 1; rank < std::ssize(requests); ++rank) {
    world_->send(rank,
                 Codec<Order>::encode({.kind = Order::kChooseDevice, .request = requests[rank]}));
  }

  // The followers are heard out even if this rank fails, so that the job can end in order.
  std::exception_ptr own_failure;
  try {
    ranks_ = choose_rank_devices(requests.front(), run_job, diagnose);
  } catch (const std::runtime_error&) {
    own_failure = std::current_exception();
  }
  const std::vector<std::string> answers = hear_from_all();
  if (own_failure) std::rethrow_exception(own_failure);
  for (const std::string& text : answers) {
    const Report report = Codec<Report>::decode(text);
    if (!report.device) {
      throw DeviceUnusable(fmt::format("rank {} on {}: {}", ranks_.size(),
                                       greetings[ranks_.size()].host, report.problem));
    }
    ranks_.push_back(*report.device);
  }
  group_ = group_of(ranks_, world_ != nullptr ? world_->library_version() : "");
}

std::vector<std::string> Leader::hear_from_all(
    const std::function<void(int rank, const std::string& text)>& inspect) {
  std::vector<std::string> texts(world_ != nullptr ? world_->size() - 1 : 0);
  while (std::ranges::count(texts, "") > 0) {
    if (std::optional<World::Message> message = world_->receive()) {
      if (inspect) inspect(message->source, message->text);
      texts[message->source - 1] = std::move(message->text);
    } else if (const std::vector<int> silent = world_->silent_ranks(); !silent.empty()) {
      world_->mark_broken();
      throw std::runtime_error(fmt::format("rank {}: {}.", silent[0], world_->silence_in_words()));
    } else {
      std::this_thread::sleep_for(kRankPollInterval);
    }
  }
  return texts;
}

Outcome Leader::run(const Job& job, const std::function<Job(Job)>& adjust,
                    WorkerListener& listener) {
  std::vector<RankJob> jobs;
  for (const RankDevice& rank : ranks_) {
    Job own = on_device(job, rank.device);
    own.device.options.retune = job.device.options.retune;
    own.together = true;
    jobs.push_back({.job = adjust(std::move(own)),
                    .rank = static_cast<int>(jobs.size()),
                    .ranks = static_cast<int>(ranks_.size())});
  }
  const bool splits = !job.timing && !takes_batch_statistics(jobs.front().job.workload);
  for (RankJob& own : jobs) own.splits_batch = splits;

  Outcome outcome;
  try {
    outcome = conclude(supervise(jobs, listener));
  } catch (const std::exception& error) {
    outcome = {.test = {.status = TestStatus::kCrashed, .message = error.what()}, .ends_run = true};
  }
  order_all({.kind = Order::kStop});
  listener.on_end();
  if (outcome.ends_run && world_ != nullptr) world_->mark_broken();
  outcome.test.case_id = job.name;
  return outcome;
}

std::vector<RankStatus> Leader::supervise(const std::vector<RankJob>& jobs,
                                          WorkerListener& listener) {
  ++job_number_;
  std::list<RankProcess> local;
  for (const RankJob& job : jobs) {
    if (world_ == nullptr || job.rank == kLeader) {
      local.emplace_back(job, world_, [&](const std::string& line) { listener.on_output(line); });
    } else {
      world_->send(job.rank, Codec<Order>::encode(
                                 {.kind = Order::kStart, .job_number = job_number_, .job = job}));
    }
  }

  std::vector<RankStatus> statuses(jobs.size());
  const auto all = [&](const auto& member) {
    return std::ranges::all_of(statuses,
                               [&](const RankStatus& s) { return (s.*member).has_value(); });
  };
  // No worker's watchdog counts a wait for the others, so this one catches a stalled all-reduce.
  const TimeLimits& limits = jobs.front().job.limits;
  Watchdog all_waiting({.first_step_seconds = limits.first_step_seconds + limits.trial_seconds});
  for (Stopwatch since_shown, since_all_well; !all(&RankStatus::outcome);) {
    auto status = statuses.begin();
    for (RankProcess& process : local) {
      // A wait for one of several workers would hold up the rest.
      const bool is_last = &process == &local.back();
      if (process.poll(is_last ? kRankPollInterval : std::chrono::milliseconds(0))) {
        *status = process.status();
        all_waiting.note_progress();
      }
      ++status;
    }
    if (read_reports(statuses)) all_waiting.note_progress();
    if (all(&RankStatus::contribution)) {
      std::vector<std::string> texts;
      for (RankStatus& each : statuses) texts.push_back(*std::exchange(each.contribution, {}));
      const std::string line = Codec<std::vector<std::string>>::encode(texts);
      order_all({.kind = Order::kRelease, .line = line});
      for (RankProcess& process : local) process.release(line);
    }
    if (std::ranges::none_of(statuses, has_failed)) since_all_well.restart();
    if (since_all_well.seconds() > kGraceSeconds) break;
    if (since_shown.seconds() > std::chrono::duration<double>(kWorkerPollInterval).count()) {
      listener.on_waiting(jobs.front().job, statuses.front().progress);
      all_waiting.note_time(since_shown.seconds(), std::nullopt);
      if (const std::string verdict = all_waiting.verdict(); !verdict.empty())
        throw std::runtime_error("the ranks " + verdict + ", so their all-reduce has stalled");
      since_shown.restart();
    }
  }
  return statuses;
}

void Leader::order_all(const Order& order) {
  if (world_ == nullptr) return;
  const std::string text = Codec<Order>::encode(order);
  for (int rank = 1; rank < world_->size(); ++rank) world_->send(rank, text);
}

bool Leader::read_reports(std::vector<RankStatus>& statuses) {
  if (world_ == nullptr) return false;
  bool any = false;
  while (const std::optional<World::Message> message = world_->receive()) {
    Report report = Codec<Report>::decode(message->text);
    if (report.job_number == job_number_) statuses[message->source] = std::move(report.status);
    any = true;
  }
  for (const int rank : world_->silent_ranks()) {
    statuses[rank].outcome = {
        .test = {.status = TestStatus::kTimedOut, .message = world_->silence_in_words()}};
    statuses[rank].lost = true;
  }
  return any;
}

// A rank that died or hung makes the others fail too, so it is the one to name.
Outcome Leader::conclude(const std::vector<RankStatus>& statuses) const {
  if (std::ranges::none_of(statuses, has_failed)) return success_of(statuses);
  const bool any_lost = std::ranges::any_of(statuses, &RankStatus::lost);
  const auto is_blamed = [&](const RankStatus& s) { return has_failed(s) && s.lost == any_lost; };
  Outcome outcome = std::ranges::find_if(statuses, is_blamed)->outcome.value();
  outcome.warnings.clear();
  std::vector<std::string> blamed, places;
  for (size_t rank = 0; rank < statuses.size(); ++rank) {
    if (!has_failed(statuses[rank])) continue;
    outcome.ends_run = outcome.ends_run || !is_recoverable(statuses[rank]);
    if (!is_blamed(statuses[rank])) continue;
    blamed.push_back(std::to_string(rank));
    places.push_back(fmt::format("rank {} is {}", rank, place_of(ranks_[rank])));
  }
  const TestStatus how = outcome.test.status;
  if (how == TestStatus::kWrong || how == TestStatus::kInterrupted) return outcome;
  outcome.test.message = fmt::format("rank{} {}: {}", blamed.size() > 1 ? "s" : "", listed(blamed),
                                     outcome.test.message);
  outcome.warnings.push_back(listed(places) + ".");
  return outcome;
}

}  // namespace trainmark
