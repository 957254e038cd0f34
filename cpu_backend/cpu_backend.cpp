#include "cpu_backend/cpu_backend.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstring>
#include <new>
#include <optional>

#include "cpu_backend/all_reduce.h"
#include "cpu_backend/cpu_control.h"
#include "cpu_backend/onednn.h"
#include "cpu_backend/widening.h"
#include "kernels/cpu/kernel_set.h"
#include "kernels/cpu/threads.h"
#include "platform/memory.h"
#include "platform/processor.h"

namespace trainmark {
namespace {

cpu::KernelSet own_kernels() {
#ifdef TRAINMARK_HAS_AVX512
  if (cpu::usable_instructions() >= cpu::Instructions::kAvx512) return cpu::avx512::kernel_set();
#endif
#ifdef TRAINMARK_HAS_AVX2
  if (cpu::usable_instructions() >= cpu::Instructions::kAvx2) return cpu::avx2::kernel_set();
#endif
  return cpu::portable::kernel_set();
}

class CpuStep final : public Step {
 public:
  explicit CpuStep(const Schedule& schedule) {
    for (const Launch& launch : schedule.launches) {
      const bool is_own = !launch.kernel->implementation().starts_with(cpu::kOneDnn);
      if (runs_.empty() || runs_.back().is_own != is_own) runs_.push_back({is_own});
      runs_.back().launches.push_back(&launch);
    }
  }

  void run() override {
    for (const Run& each : runs_) {
      const auto launch_all = [&] {
        for (const Launch* launch : each.launches) launch->kernel->run(launch->arguments);
      };
      each.is_own ? cpu::hold_threads(launch_all) : launch_all();
    }
  }

 private:
  /// Holds consecutive launches that are all ours or all oneDNN's.
  struct Run {
    bool is_own;
    std::vector<const Launch*> launches;
  };
  std::vector<Run> runs_;
};

class CpuBackend final : public Backend {
 public:
  explicit CpuBackend(CpuOptions options) : options_(std::move(options)) {
    Placement& placement = options_.placement;
    cpu::start_threads(options_.threads,
                       placement.hybrid ? cpu::Cores::kHybrid : cpu::Cores::kAlike);
    if (std::ssize(placement.cores) != cpu::thread_count()) placement.cores.clear();
    if (placement.cores.empty()) return;
    cpu::on_each_thread([&](int thread) { platform::bind_thread(placement.cores[thread]); });
  }

  Capabilities capabilities() const override {
    const bool bf16 = options_.common.math == Math::kBf16;
    return {.fuse_into_conv_gradients = true,
            .shares_host_memory = true,
            .operand_type = bf16 ? DataType::kBfloat16 : DataType::kFloat32};
  }

  void join(Ranks& ranks) override { all_reducer_.emplace(ranks); }

  std::unique_ptr<Kernel> prepare(const KernelSpec& spec) override {
    require_supported(spec, capabilities());
    if (const auto* op = std::get_if<AllReduce>(&spec.op); op != nullptr && all_reducer_) {
      return all_reducer_->prepare(*op, spec.inputs);
    }
    if (is_half(spec.inputs[kMainInput].element) && !is_one_of<Cast>(spec.op)) {
      if (cpu_has_bf16() && is_one_of<Conv, ConvDataGrad, ConvFilterGrad>(spec.op)) {
        return cpu::onednn_conv(spec, own_);
      }
      return cpu::on_widened_inputs(spec, [this](const KernelSpec& wide) { return prepare(wide); });
    }
    if (std::unique_ptr<Kernel> kernel = own_.make(spec)) return kernel;
    return options_.avoids_onednn ? own_.make_in_place_of_onednn(spec)
                                  : cpu::onednn_conv(spec, own_);
  }

  size_t free_bytes() override { return options_.free_bytes(); }

  Buffer allocate(size_t bytes) override {
    // Blocked kernels touch many distant lines at once, more pages than a TLB holds at 4 KiB.
    static constexpr std::align_val_t kLargePage{size_t{2} << 20U};
    void* memory = operator new(bytes + cpu::kOverreadBytes, kLargePage, std::nothrow);
    if (memory == nullptr) throw OutOfMemory(bytes, free_bytes());
    platform::prefer_large_pages(memory, bytes);
    if (options_.placement.nodes > 1)
      platform::place_memory(memory, bytes, options_.placement.hardware_threads());
    return {static_cast<std::byte*>(memory),
            [](std::byte* start) { operator delete(start, kLargePage); }};
  }

  Buffer allocate_host(size_t bytes) override { return allocate(bytes); }
  void upload(void* device, const void* host, size_t bytes) override {
    std::memcpy(device, host, bytes);
  }
  void download(void* host, const void* device, size_t bytes) override {
    std::memcpy(host, device, bytes);
  }
  void synchronize() override {}

  std::unique_ptr<Step> record(const Schedule& schedule) override {
    if (options_.placement.nodes > 1 && !schedule.launches.empty())
      move_near_its_thread(schedule.launches.front().arguments.thread_memory);
    return std::make_unique<CpuStep>(schedule);
  }

  std::unique_ptr<Control> make_control() override { return cpu::make_control(*this); }

 private:
  void move_near_its_thread(std::span<std::byte> thread_memory) const {
    const size_t bytes = thread_memory.size() / cpu::thread_count();
    for (const std::vector<int>& core : options_.placement.cores) {
      platform::place_memory(thread_memory.data(), bytes, core);
      thread_memory = thread_memory.subspan(bytes);
    }
  }

  CpuOptions options_;
  cpu::KernelSet own_ = own_kernels();
  std::optional<cpu::AllReducer> all_reducer_;
};

}  // namespace

std::unique_ptr<Backend> make_cpu_backend(const CpuOptions& options) {
  return std::make_unique<CpuBackend>(options);
}

std::vector<std::vector<int>> cpu_team_affinities(int threads) {
  cpu::start_threads(threads);
  std::vector<std::vector<int>> affinities(cpu::thread_count());
  cpu::on_each_thread([&](int thread) { affinities[thread] = platform::thread_affinity(); });
  return affinities;
}

std::string cpu_instruction_set() { return std::string(own_kernels().name); }

bool cpu_has_bf16() { return cpu::usable_instructions() == cpu::Instructions::kAvx512Bf16; }

double cpu_peak_gflops() {
  const cpu::KernelSet own = own_kernels();
  double best = 0;
  for (int attempt = 0; attempt < 10; ++attempt) {
    std::atomic<double> multiply_adds = 0;
    const auto start = std::chrono::steady_clock::now();
    cpu::parallel_for(4LL * cpu::thread_count(),
                      [&](int64_t) { multiply_adds += own.spin_multiply_adds(); });
    const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
    best = std::max(best, 2e-9 * multiply_adds / taken.count());
  }
  return best;
}

double cpu_momentary_gflops() {
  std::atomic<double> gflops = 0;
  const auto spin = own_kernels().spin_multiply_adds;
  cpu::on_each_thread([&](int /*thread*/) {
    const auto start = std::chrono::steady_clock::now();
    const double multiply_adds = spin();
    const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
    gflops += 2e-9 * multiply_adds / taken.count();
  });
  return gflops;
}

double cpu_core_share() {
  return std::min(1.0, cpu::speed_under_contention(own_kernels().spin_multiply_adds));
}

}  // namespace trainmark
