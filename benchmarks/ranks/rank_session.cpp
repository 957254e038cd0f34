#include "benchmarks/ranks/rank_session.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <utility>

#include "benchmarks/measure/telemetry.h"
#include "results/statistics.h"
#include "text/codec.h"
#include "text/wording.h"

namespace trainmark {
namespace {

/// The ranks run steps for about this long between two gathers.
constexpr double kBlockSeconds = 0.5;
/// A rank is a straggler if its own step takes this many times that of the others' median.
constexpr double kStragglerFactor = 1.1;

/// Holds a rank's part in the check, where all ranks together must give the expected values.
struct Part {
  BatchShare share;
  /// The whole batch's loss is the sum of each rank's times this.
  double loss_weight = 1;
};

// Without a split each rank has the same whole batch. A rank whose share of a split is empty still
// runs one sample, which then counts for nothing.
Part part_of(const RankJob& job, int rank) {
  if (!job.splits_batch) return {.loss_weight = 1.0 / job.ranks};
  const Workload& workload = job.job.workload;
  const auto first_of = [&](int64_t index) {
    return static_cast<int>((workload.batch * index + job.ranks - 1) / job.ranks);
  };
  const BatchShare share{first_of(rank), first_of(rank + 1) - first_of(rank), workload.batch};
  const Loss loss = require_model(workload.network).objective.training.value().loss;
  if (loss == Loss::kSquaredError) return {share, share.samples > 0 ? 1.0 : 0.0};
  return {share, static_cast<double>(share.samples) / share.whole};
}

StepGraph build_rank_step(const RankJob& job, const Capabilities& capabilities) {
  const Part part = part_of(job, job.rank);
  Workload workload = job.job.workload;
  if (job.splits_batch) workload.batch = std::max(part.share.samples, 1);
  const auto weight = static_cast<float>(part.loss_weight * job.ranks);
  return build_step(workload, capabilities, DataParallel{job.ranks, weight});
}

/// Returns what one device would have seen of the whole batch.
Observation combined(const RankJob& job, const std::vector<RankReading>& readings) {
  Observation whole{.output_samples = std::vector<double>(kOutputSamples),
                    .gradient_norms = readings.front().seen.gradient_norms,
                    .losses = {0, 0}};
  const double copies = job.splits_batch ? 1 : job.ranks;
  for (int rank = 0; rank < job.ranks; ++rank) {
    const auto [share, loss_weight] = part_of(job, rank);
    const Observation& seen = readings[rank].seen;
    whole.output_rms += std::pow(seen.output_rms, 2) * share.samples / share.whole / copies;
    for (size_t k = 0; k < kOutputSamples; ++k)
      whole.output_samples[k] += seen.output_samples.at(k) / copies;
    for (size_t step = 0; step < whole.losses.size(); ++step)
      whole.losses[step] += seen.losses.at(step) * loss_weight;
  }
  whole.output_rms = std::sqrt(whole.output_rms);
  return whole;
}

bool has_straggler(std::vector<double> rank_ms) {
  std::ranges::sort(rank_ms);
  const double slowest = rank_ms.back();
  rank_ms.pop_back();
  return !rank_ms.empty() && slowest > kStragglerFactor * median(rank_ms);
}

class RankSession final : public TimedSteps {
 public:
  RankSession(const RankJob& job, Backend& backend, Ranks& ranks, const ProgressReport& report)
      : job_(job),
        ranks_(ranks),
        report_(report),
        step_(build_rank_step(job, backend.capabilities())),
        program_(backend, std::exchange(step_.graph, {})) {}

  void check(Outcome& outcome) {
    const BatchShare share = part_of(job_, job_.rank).share;
    if (share.first > 0) program_.feed_samples_from(share.first);
    enter("checking");
    RankReading own;
    own.seen = observe(
        program_, step_, [&] { own.seconds.push_back(timed([&] { program_.step(); })); }, share);
    const std::vector<RankReading> readings = gather(own);
    judge(job_.job, combined(job_, readings), outcome);
    checked_seconds_ = slowest_of(readings);
    outcome.test.peak_bytes = peak_bytes(job_.job.device, program_);
  }

  void time(TestResult& test) {
    // With the same samples everywhere, the weights would agree without any all-reduce.
    program_.feed_samples_from(int64_t{job_.rank} * job_.job.workload.batch);
    Telemetry telemetry(job_.job.device, nullptr);
    last_seconds_ = checked_seconds_.back();
    warm_seconds_ = total(checked_seconds_);
    time_steps(job_.job.timing.value(), telemetry, test);
    // The counters cannot tell the other ranks from other programs, nor this test's steps from all.
    std::erase(test.flags, flag::kOtherLoad);
    for (const char* key : {"other_load_cores", "joules_per_step"}) test.telemetry.erase(key);
  }

  void require_identical_weights() {
    enter("comparing the weights");
    std::map<size_t, std::vector<std::string>> ranks_by_hash;
    int rank = 0;
    for (const RankReading& reading : gather({.weight_hash = hash_weights(program_, step_)}))
      ranks_by_hash[reading.weight_hash].push_back(std::to_string(rank++));
    if (ranks_by_hash.size() == 1) return;
    const auto fewest = std::ranges::min_element(
        ranks_by_hash, {}, [](const auto& entry) { return entry.second.size(); });
    throw WrongNumbers(fmt::format("the weights of rank {} differ from the others' after step {}",
                                   listed(fewest->second), steps_));
  }

  /// Times the step without its all-reduces, and then those alone. That spoils the weights.
  void time_parts(TestResult& test) {
    const int least = std::min(job_.job.timing.value().min_steps, 3);
    enter("timing each rank");
    const auto local =
        program_.partial_step([](const Op& op) { return !is_one_of<AllReduce>(op); });
    for (const RankReading& reading : gather(repeat([&] { local->run(); }, least)))
      test.rank_ms.push_back(stored_ms(median(reading.seconds)));
    if (has_straggler(test.rank_ms)) test.flags.emplace_back(flag::kStraggler);

    enter("timing the all-reduce");
    const auto sums = program_.partial_step(is_one_of<AllReduce>);
    size_t bytes = 0;
    for (const LearnedTensor& tensor : step_.learned)
      bytes += program_.graph().values[tensor.weight].type.bytes();
    const double seconds = median(slowest_of(gather(repeat([&] { sums->run(); }, 3))));
    test.bus_gb_per_second = bus_bandwidth(bytes, seconds, job_.ranks);
  }

 private:
  static double total(const std::vector<double>& seconds) {
    return std::reduce(seconds.begin(), seconds.end());
  }

  /// Returns the longest time that any rank took for each step.
  static std::vector<double> slowest_of(const std::vector<RankReading>& readings) {
    std::vector<double> slowest = readings.front().seconds;
    for (const RankReading& reading : readings) {
      std::ranges::transform(slowest, reading.seconds, slowest.begin(), std::ranges::max);
    }
    return slowest;
  }

  /// The ranks begin each phase together, so none counts another's set-up as part of a step.
  void enter(const char* phase) override {
    progress_.phase = phase;
    report_(progress_);
    gather({});
  }

  std::vector<RankReading> gather(const RankReading& own) {
    std::vector<RankReading> readings;
    for (const std::string& text : ranks_.all_gather(Codec<RankReading>::encode(own)))
      readings.push_back(Codec<RankReading>::decode(text));
    return readings;
  }

  double timed(const std::function<void()>& step) {
    const Stopwatch watch;
    step();
    const double seconds = watch.seconds();
    ++steps_;
    progress_.slowest_step_seconds = std::max(progress_.slowest_step_seconds, seconds);
    if (since_report_.seconds() > kBlockSeconds) {
      report_(progress_);
      since_report_.restart();
    }
    return seconds;
  }

  /// Runs a block of steps. The ranks leave a gather some milliseconds apart, so if the steps are
  /// short, the first only brings them back in line.
  RankReading repeat(const std::function<void()>& step, int least) {
    const double budget = std::min(kBlockSeconds, job_.job.timing.value().max_seconds);
    const auto fitting = static_cast<int>(budget / last_seconds_);
    if (fitting > 1) timed(step);
    RankReading own;
    while (std::ssize(own.seconds) < std::max(fitting, least)) own.seconds.push_back(timed(step));
    return own;
  }

  void warm_up() override {
    // A card lowers its clocks whenever it idles, as it does while the check reads it or in a
    // pause.
    if (job_.job.device.gpu) warm_seconds_ = 0;
    while (warm_seconds_ < job_.job.timing.value().warm_up_seconds)
      warm_seconds_ += total(run_timed());
  }

  // A rank that is suspended holds up the others, so all drop the block.
  std::vector<double> run_timed() override {
    RankReading own = repeat([&] { program_.step(); }, 1);
    own.paused = pauses_.paused();
    own.finite = std::isfinite(read_loss(program_, step_));
    const std::vector<RankReading> readings = gather(own);
    require_finite(readings, "loss");
    if (drops(std::ranges::any_of(readings, &RankReading::paused))) return {};
    std::vector<double> seconds = slowest_of(readings);
    last_seconds_ = median(seconds);
    return seconds;
  }

  void require_finite_output() override {
    require_finite(gather({.finite = std::isfinite(output_rms(program_, step_))}), "output");
  }

  void require_finite(const std::vector<RankReading>& readings, const char* what) const {
    const auto bad = std::ranges::find(readings, false, &RankReading::finite);
    if (bad == readings.end()) return;
    throw WrongNumbers(fmt::format("the {} of rank {} became NaN or infinite by step {}", what,
                                   bad - readings.begin(), steps_));
  }

  const RankJob& job_;
  Ranks& ranks_;
  const ProgressReport& report_;
  StepGraph step_;
  Program program_;
  Progress progress_;
  Stopwatch since_report_;
  int64_t steps_ = 0;
  /// All ranks have the same numbers in these three.
  std::vector<double> checked_seconds_;
  double last_seconds_ = 0, warm_seconds_ = 0;
};

}  // namespace

void train_together(const RankJob& job, Backend& backend, Ranks& ranks,
                    const ProgressReport& report, Outcome& outcome) {
  backend.join(ranks);
  RankSession session(job, backend, ranks, report);
  session.check(outcome);
  if (job.job.timing) session.time(outcome.test);
  session.require_identical_weights();
  if (job.job.timing) session.time_parts(outcome.test);
}

}  // namespace trainmark
