// Loads the CPU, and records what else took its time meanwhile.

#include <algorithm>
#include <chrono>
#include <stdexcept>
#include <thread>

#include "benchmarks/health/load_log.h"
#include "cpu_backend/cpu_loads.h"
#include "platform/processor.h"
#include "results/statistics.h"

namespace trainmark {

#ifdef TRAINMARK_HAS_CPU_BACKEND
namespace {

constexpr size_t kMebibyte = size_t{1} << 20, kGibibyte = size_t{1} << 30;

/// Measures how the processor's time has been spent since it was made.
class CpuWatch {
 public:
  double seconds() const { return watch_.seconds(); }

  /// Returns each counter's growth for each second that has passed.
  platform::CpuCounters rates() const {
    const platform::CpuCounters now = platform::cpu_counters();
    const double seconds = watch_.seconds();
    return {.busy_seconds = (now.busy_seconds - before_.busy_seconds) / seconds,
            .stolen_seconds = (now.stolen_seconds - before_.stolen_seconds) / seconds,
            .own_seconds = (now.own_seconds - before_.own_seconds) / seconds,
            .throttled_seconds = (now.throttled_seconds - before_.throttled_seconds) / seconds};
  }

  /// Leaves out the core that each card's worker keeps busy while it waits for its card.
  double other_load_cores(const HealthJob& job) const {
    const platform::CpuCounters rate = rates();
    return std::max(0.0,
                    rate.busy_seconds - rate.own_seconds - static_cast<double>(job.cards.size()));
  }

  void record(const HealthJob& job, CpuObservations& seen) const {
    const platform::CpuCounters rate = rates();
    seen.other_load_cores = std::max(seen.other_load_cores, other_load_cores(job));
    seen.steal_share = std::max(seen.steal_share, rate.stolen_seconds / seen.hardware_threads);
    seen.cgroup_throttled_share = std::max(seen.cgroup_throttled_share, rate.throttled_seconds);
  }

 private:
  platform::CpuCounters before_ = platform::cpu_counters();
  Stopwatch watch_;
};

/// Runs the load for that long after its first timed round, and returns its median rate in
/// billions.
template <class Load>
double measure_rate(Load& load, double seconds, const char* name, const char* failure,
                    LoadLog& log) {
  constexpr size_t kLeastRounds = 3;
  std::vector<double> rates;
  for (Stopwatch watch; rates.size() < kLeastRounds || watch.seconds() < seconds;) {
    const CpuRound round = load.run();
    if (round.wrong) log.add_wrong(name, failure);
    if (rates.empty()) watch.restart();
    if (round.per_second > 0) rates.push_back(round.per_second);
  }
  return median(rates) / 1e9;
}

void check_cpu(const HealthJob& job, const BackendFactory& make_backend, LoadLog& log) {
  CpuObservations& seen = log.seen().cpu;
  const std::vector<int> allowed = platform::startup_affinity();
  seen.hardware_threads =
      allowed.empty() ? platform::processor().hardware_threads : static_cast<int>(allowed.size());

  // A program of low priority gives way to the loads, and so shows only before them.
  log.begin("looking for other programs");
  const CpuWatch idle;
  std::this_thread::sleep_for(std::chrono::duration<double>(job.plan.idle_seconds));
  idle.record(job, seen);

  const std::unique_ptr<Backend> backend = make_backend(job.device, nullptr);
  const CpuWatch whole;
  {
    log.begin(measure_in_words(measure::kFp32));
    CpuGemmLoad gemm(*backend);
    const CpuWatch arithmetic;
    log.add_measure(
        measure::kFp32, "GFLOP/s",
        measure_rate(gemm, job.plan.arithmetic_seconds, measure::kFp32, kWrongProduct, log));
    const int cores = job.device.cores > 0 ? job.device.cores : job.device.threads;
    seen.running_share = arithmetic.rates().own_seconds / std::min(job.device.threads, cores);
    arithmetic.record(job, seen);
    seen.core_share = core_share(job.device);
    log.publish();
  }
  {
    // The load must be far larger than the caches, which reach 12 MiB a core.
    log.begin(measure_in_words(measure::kMemoryBandwidth));
    const size_t wanted = std::max(kGibibyte, 128 * kMebibyte * job.device.threads);
    CpuMemoryLoad memory(
        *backend, std::min<size_t>({wanted, backend->free_bytes() / 4, job.plan.most_host_bytes}),
        0);
    log.add_measure(
        measure::kMemoryBandwidth, "GB/s",
        measure_rate(memory, job.plan.memory_seconds, measure::kMemoryBandwidth, kWrongData, log));
    log.publish();
  }
  const Stopwatch clock;
  run_training_tests(job, *backend, [&] { return clock.seconds(); }, log);
  whole.record(job, seen);
}

void soak_cpu(const HealthJob& job, const BackendFactory& make_backend, LoadLog& log) {
  const std::unique_ptr<Backend> backend = make_backend(job.device, nullptr);
  CpuGemmLoad gemm(*backend);
  log.begin("soaking");
  // The system and the cards' workers keep a quarter of what is free, and at least 1 GiB each.
  const size_t free_bytes = backend->free_bytes();
  const size_t spare_bytes =
      std::min(std::max(free_bytes / 4, kGibibyte * (1 + job.cards.size())), free_bytes / 8 * 7);
  CpuMemoryLoad memory(
      *backend, std::min<size_t>(free_bytes - spare_bytes, job.plan.most_host_bytes), spare_bytes);

  constexpr double kStretchSeconds = 3;
  CpuObservations& seen = log.seen().cpu;
  const CpuWatch whole;
  CpuWatch stretch;
  while (const std::optional<double> seconds = log.next_soak_step()) {
    std::vector<double> rates;
    for (const Stopwatch step; rates.empty() || step.seconds() < *seconds;) {
      const CpuRound product = gemm.run(), pattern = memory.run();
      log.set_soak_seconds(whole.seconds());
      if (product.wrong) log.add_wrong(measure::kFp32, kWrongProduct);
      if (pattern.wrong) log.add_wrong(measure::kMemoryBandwidth, kWrongData);
      rates.push_back(product.per_second);
    }
    if (stretch.seconds() >= kStretchSeconds) {
      seen.peak_other_load_cores =
          std::max(seen.peak_other_load_cores, stretch.other_load_cores(job));
      stretch = CpuWatch();
    }
    log.seen().soak_bytes = memory.tested_bytes();
    log.add_soak_step({.gflops = median(rates) / 1e9});
  }
  whole.record(job, seen);
}

}  // namespace

void load_cpu(const HealthJob& job, const BackendFactory& make_backend, LoadLog& log) {
  (job.stage == HealthStage::kSoak ? soak_cpu : check_cpu)(job, make_backend, log);
}
#else
void load_cpu(const HealthJob& /*job*/, const BackendFactory& /*make_backend*/, LoadLog& /*log*/) {
  throw std::logic_error("this build has no CPU backend");
}
#endif

}  // namespace trainmark
