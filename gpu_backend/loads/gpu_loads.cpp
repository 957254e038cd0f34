#include "gpu_backend/loads/gpu_loads.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <optional>
#include <stdexcept>

#include "gpu_backend/communicator.h"
#include "gpu_backend/loads/card_clock.h"
#include "gpu_backend/loads/load.h"
#include "gpu_backend/loads/soak.h"

namespace trainmark {
namespace gpu {
namespace {

constexpr double kSampleSeconds = 0.25;
constexpr size_t kLeastSamples = 3;
/// An idle card takes a few tenths of a second to raise its clocks and its link.
constexpr double kMostWarmUpSeconds = 0.5;
/// The driver queues about a thousand launches, and then blocks the thread that is to read NVML.
constexpr int kMostRuns = 500;
constexpr int kMostSoakRounds = 50;

/// Says how long some repeats of one piece of work took.
struct Batch {
  int repeats = 0;
  double seconds = 0;
  GpuReading reading;

  /// Returns how many repeats would take that long at this batch's pace.
  int repeats_in(double wanted_seconds, int most) const {
    if (seconds <= 0) return 1;
    return static_cast<int>(
        std::clamp(std::round(wanted_seconds / seconds * repeats), 1.0, static_cast<double>(most)));
  }
};

double median_rate(std::vector<LoadSample> samples) {
  std::ranges::sort(samples, {}, &LoadSample::per_second);
  const size_t count = samples.size();
  return (samples[(count - 1) / 2].per_second + samples[count / 2].per_second) / 2;
}

class CardLoads : public GpuLoads {
 public:
  explicit CardLoads(int device)
      : context_(usable_card(device), Math::kFp32, 1),
        nvml_(NvmlCard::open(context_.card().uuid)),
        clock_(context_.main_stream()) {}

  LoadResult measure(GpuLoad which, double seconds) override {
    const std::unique_ptr<Load> load = make_load(which);
    const auto run = [&] { load->run(); };
    const double sample_seconds = std::min(kSampleSeconds, seconds / kLeastSamples);
    const double warm_up_seconds = std::min(kMostWarmUpSeconds, seconds / 4);
    Batch last = time_batch(1, run);
    double spent = last.seconds;
    while (spent < warm_up_seconds) {
      last = time_batch(last.repeats_in(warm_up_seconds / 2, kMostRuns), run);
      spent += last.seconds;
    }

    LoadResult result;
    spent = 0;
    while (result.samples.size() < kLeastSamples || spent + sample_seconds / 2 < seconds) {
      load->clear();
      last = time_batch(last.repeats_in(sample_seconds, kMostRuns), run);
      load->check();
      result.samples.push_back({load->amount() * last.repeats / last.seconds, last.reading});
      spent += last.seconds;
    }
    result.per_second = median_rate(result.samples);
    result.wrong_result = load->has_erred();
    return result;
  }

  // Every rank must make the same calls, so their number does not depend on a time.
  LoadResult measure_all_reduce(Ranks& ranks, size_t bytes) override {
    constexpr int kRepeats = 3;
    const Communicator communicator(context_, ranks);
    const Stream& stream = context_.main_stream();
    const Buffer memory = context_.allocate(bytes);
    std::vector<float> numbers(bytes / sizeof(float));
    const Routine sum = communicator.all_reduce({{{std::ssize(numbers)}}});
    const auto run = [&] { sum.run(stream, {.inputs = {memory.get()}}); };

    // These whole numbers add up exactly in any order.
    const auto pattern = [](size_t index) { return static_cast<float>(index % 1021); };
    for (size_t i = 0; i < numbers.size(); ++i)
      numbers[i] = pattern(i) * static_cast<float>(ranks.rank() + 1);
    stream.upload(memory.get(), numbers.data(), bytes);
    run();
    stream.download(numbers.data(), memory.get(), bytes);
    stream.synchronize();
    LoadResult result;
    const int factor = ranks.count() * (ranks.count() + 1) / 2;
    for (size_t i = 0; i < numbers.size(); ++i)
      result.wrong_result =
          result.wrong_result || numbers[i] != pattern(i) * static_cast<float>(factor);

    while (result.samples.size() < kLeastSamples) {
      run();  // This one waits for the last rank to arrive.
      const Batch batch = time_batch(kRepeats, run);
      result.samples.push_back(
          {1e9 * bus_bandwidth(bytes, batch.seconds / kRepeats, ranks.count()), batch.reading});
    }
    result.per_second = median_rate(result.samples);
    return result;
  }

  GpuSoakSample soak(double seconds) override {
    if (!soak_) begin_soak();
    int rounds = 0;
    double spent = 0;
    do {
      soaked_ = time_batch(soaked_.repeats_in(seconds - spent, kMostSoakRounds),
                           [&] { soak_->enqueue_round(); });
      rounds += soaked_.repeats;
      spent += soaked_.seconds;
    } while (spent + spent / rounds / 2 < seconds);
    return {.elapsed_seconds = clock_.seconds() - soak_began_seconds_,
            .flops_per_second = soak_->flops_per_round() * rounds / spent,
            .tested_memory_bytes = soak_->tested_bytes(),
            .wrong_gemm = soak_->has_wrong_gemm(),
            .wrong_memory = soak_->has_wrong_memory(),
            .reading = soaked_.reading};
  }

  double clock_seconds() override { return clock_.seconds(); }

 private:
  std::unique_ptr<Load> make_load(GpuLoad which) {
    switch (which) {
      case GpuLoad::kGemmFp32:
        return make_gemm_load(context_, Math::kFp32);
      case GpuLoad::kGemmTf32:
        return make_gemm_load(context_, Math::kTf32);
      case GpuLoad::kGemmBf16:
        return make_gemm_load(context_, Math::kBf16);
      case GpuLoad::kGemmFp16:
        return make_gemm_load(context_, Math::kFp16);
      case GpuLoad::kMemoryCopy:
        return make_copy_load(context_);
      case GpuLoad::kUpload:
        return make_upload_load(context_);
      case GpuLoad::kDownload:
        return make_download_load(context_);
    }
    throw std::logic_error("there is no such load");
  }

  void begin_soak() {
    // An integrated GPU's memory is also the host's, which the system and the CPU's soak need.
    soak_.emplace(context_, context_.card().shares_host_memory ? 0.2 : 0.9);
    soak_began_seconds_ = clock_.seconds();
  }

  Batch time_batch(int repeats, const std::function<void()>& enqueue) const {
    // The events' own resolution is half a microsecond.
    constexpr double kLeastSeconds = 1e-6;
    clock_.start();
    for (int repeat = 0; repeat < repeats; ++repeat) enqueue();
    clock_.stop();
    const GpuReading reading = nvml_ ? nvml_->read() : GpuReading{};
    return {repeats, std::max(clock_.wait(), kLeastSeconds), reading};
  }

  Context context_;
  std::optional<NvmlCard> nvml_;
  CardClock clock_;
  std::optional<Soak> soak_;
  double soak_began_seconds_ = 0;
  /// This is the soak's latest batch.
  Batch soaked_;
};

}  // namespace
}  // namespace gpu

std::unique_ptr<GpuLoads> make_gpu_loads(int device) {
  return std::make_unique<gpu::CardLoads>(device);
}

}  // namespace trainmark
