// Loads one card, and records what it reports meanwhile.

#include <algorithm>
#include <chrono>
#include <utility>

#include "benchmarks/health/load_log.h"
#include "benchmarks/measure/telemetry.h"
#include "gpu_backend/loads/gpu_loads.h"
#include "results/statistics.h"

namespace trainmark {
namespace {

LoadReadings summarise(const std::vector<GpuReading>& readings) {
  const auto reduced = [&](auto field, const auto& reduce) -> std::optional<double> {
    const std::vector<double> values = series_of(readings, field);
    return values.empty() ? std::nullopt : std::optional(reduce(values));
  };
  const auto highest = [](const std::vector<double>& values) { return std::ranges::max(values); };
  const auto share = [&](bool Throttling::* reason) {
    const auto given = std::ranges::count_if(readings, [&](const GpuReading& reading) {
      return reading.throttling.value_or(Throttling{}).*reason;
    });
    return static_cast<double>(given) / static_cast<double>(std::max<size_t>(1, readings.size()));
  };
  LoadReadings summary{.sm_clock_mhz = reduced(&GpuReading::sm_clock_mhz, median),
                       .memory_clock_mhz = reduced(&GpuReading::memory_clock_mhz, median),
                       .temperature_celsius = reduced(&GpuReading::temperature_celsius, highest),
                       .power_watts = reduced(&GpuReading::power_watts, mean),
                       .thermal_share = share(&Throttling::thermal),
                       .hardware_slowdown_share = share(&Throttling::hardware),
                       .power_cap_share = share(&Throttling::power_cap),
                       .chosen_clocks_share = share(&Throttling::clock_setting)};
  for (const GpuReading& reading : readings) {
    summary.pcie_generation = std::max(summary.pcie_generation, reading.pcie_generation);
    summary.pcie_width = std::max(summary.pcie_width, reading.pcie_width);
  }
  return summary;
}

/// Follows a card's error counts, its Xid events and the other processes on it.
class CardWatch {
 public:
  CardWatch(const HealthJob& job, LoadLog& log)
      : log_(log), card_(NvmlCard::open(job.device.gpu->info.uuid)) {
    if (!card_) return;
    xids_ = card_->watch_xids();
    if (job.stage == HealthStage::kCheck) {
      seen().errors_before = seen().errors_after = error_counts(seen().errors_before);
    }
  }

  void read_errors() {
    if (!card_) return;
    if (const ErrorCounts now = error_counts(seen().errors_after); now != seen().errors_after) {
      if (!seen().errors_soak_seconds) seen().errors_soak_seconds = log_.soak_seconds();
      seen().errors_after = now;
    }
    for (const int code : xids_ ? xids_->take() : std::vector<int>()) {
      if (std::ranges::count(seen().xids, code, &XidEvent::code) > 0) continue;
      seen().xids.push_back({code, log_.soak_seconds()});
    }
  }

  /// Takes the readings of the load that has run since the last call.
  void read_other_processes(const std::vector<GpuReading>& readings) {
    if (!card_) return;
    const auto since = std::exchange(since_, std::chrono::system_clock::now());
    seen().others_share = std::max(seen().others_share, card_->others_share(since));
    // The median ignores a monitoring program that looks in for a moment.
    const double processes = median(series_of(readings, &GpuReading::compute_processes));
    seen().other_processes = std::max(seen().other_processes, static_cast<int>(processes) - 1);
  }

 private:
  CardObservations& seen() { return log_.seen().card; }

  /// A card that has just failed may withhold its counts, which then stay as they were.
  ErrorCounts error_counts(const ErrorCounts& last) const {
    const MemoryErrors now = card_->memory_errors();
    return {
        .corrected = static_cast<std::int64_t>(now.corrected_ecc.value_or(last.corrected)),
        .uncorrected = static_cast<std::int64_t>(now.uncorrected_ecc.value_or(last.uncorrected)),
        .remapped_rows = now.remapped_rows.value_or(last.remapped_rows),
        .repair_pending = now.repair_pending || last.repair_pending,
        .remapping_failed = now.remapping_failed || last.remapping_failed};
  }

  LoadLog& log_;
  std::optional<NvmlCard> card_;
  std::optional<XidWatch> xids_;
  std::chrono::system_clock::time_point since_ = std::chrono::system_clock::now();
};

void check_card(const HealthJob& job, const BackendFactory& make_backend, CardWatch& watch,
                LoadLog& log) {
  const std::unique_ptr<GpuLoads> loads = make_gpu_loads(job.device.gpu->info.index);
  const GpuInfo& card = job.device.gpu->info;
  const auto run = [&](const char* name, GpuLoad load, double seconds) {
    const std::optional<Math> math = math_named(name);
    const bool is_gemm = math.has_value();
    log.begin(measure_in_words(name));
    // A card that lacks the mode repeats its fp32 load, and so still draws power beside the others.
    const LoadResult result = loads->measure(load, seconds);
    std::vector<GpuReading> readings;
    for (const LoadSample& sample : result.samples) readings.push_back(sample.reading);
    if (math && !card.has(*math)) {
      name = measure::kFp32;
    } else {
      log.add_measure(name, is_gemm ? "GFLOP/s" : "GB/s", result.per_second / 1e9);
      log.seen().card.loads[name] = summarise(readings);
    }
    if (result.wrong_result) log.add_wrong(name, is_gemm ? kWrongProduct : kWrongData);
    watch.read_other_processes(readings);
    watch.read_errors();
    log.publish();
  };
  run(measure::kFp32, GpuLoad::kGemmFp32, job.plan.arithmetic_seconds);
  run(measure::kTf32, GpuLoad::kGemmTf32, job.plan.arithmetic_seconds);
  if (card.has(Math::kBf16)) {
    run(measure::kBf16, GpuLoad::kGemmBf16, job.plan.arithmetic_seconds);
  } else {
    run(measure::kFp16, GpuLoad::kGemmFp16, job.plan.arithmetic_seconds);
  }
  run(measure::kMemoryBandwidth, GpuLoad::kMemoryCopy, job.plan.memory_seconds);
  run(measure::kHostToDevice, GpuLoad::kUpload, job.plan.transfer_seconds);
  run(measure::kDeviceToHost, GpuLoad::kDownload, job.plan.transfer_seconds);

  const std::unique_ptr<Backend> backend = make_backend(job.device, nullptr);
  run_training_tests(job, *backend, [&] { return loads->clock_seconds(); }, log);
}

/// Keeps the stretch of the soak in which the card was held back most, since an average over hours
/// would hide ten minutes of overheating.
void keep_worst_stretch(const std::vector<GpuReading>& stretch, CardObservations& seen) {
  const LoadReadings now = summarise(stretch);
  LoadReadings& worst = seen.loads.try_emplace(kSoakLoad, now).first->second;
  const auto badness = [](const LoadReadings& readings) {
    return std::pair(readings.thermal_share + readings.hardware_slowdown_share >= 0.5,
                     -readings.sm_clock_mhz.value_or(0));
  };
  if (badness(now) > badness(worst)) worst = now;
}

void soak_card(const HealthJob& job, CardWatch& watch, LoadLog& log) {
  constexpr size_t kStepsPerStretch = 10;
  const std::unique_ptr<GpuLoads> loads = make_gpu_loads(job.device.gpu->info.index);
  log.begin("soaking");
  GpuSoakSample last;
  std::vector<GpuReading> stretch;
  while (const std::optional<double> seconds = log.next_soak_step()) {
    const GpuSoakSample step = loads->soak(*seconds);
    log.set_soak_seconds(step.elapsed_seconds);
    log.seen().soak_bytes = step.tested_memory_bytes;
    if (step.wrong_gemm && !last.wrong_gemm) log.add_wrong("arithmetic", kWrongProduct);
    if (step.wrong_memory && !last.wrong_memory)
      log.add_wrong(measure::kMemoryBandwidth, kWrongData);
    last = step;
    watch.read_errors();
    stretch.push_back(step.reading);
    if (stretch.size() == kStepsPerStretch) {
      keep_worst_stretch(stretch, log.seen().card);
      watch.read_other_processes(stretch);
      stretch.clear();
    }
    log.add_soak_step({.gflops = step.flops_per_second / 1e9,
                       .sm_clock_mhz = step.reading.sm_clock_mhz,
                       .temperature_celsius = step.reading.temperature_celsius,
                       .power_watts = step.reading.power_watts});
  }
}

}  // namespace

void load_card(const HealthJob& job, const BackendFactory& make_backend, LoadLog& log) {
  move_near(*job.device.gpu);
  CardWatch watch(job, log);
  log.publish();
  try {
    if (job.stage == HealthStage::kSoak) {
      soak_card(job, watch, log);
    } else if (job.stage == HealthStage::kLinks) {
      load_links(job, log);
    } else {
      check_card(job, make_backend, watch, log);
    }
  } catch (const GpuError&) {
    // An Xid or an ECC error often says why a call has failed.
    watch.read_errors();
    throw;
  }
  watch.read_errors();
}

}  // namespace trainmark
