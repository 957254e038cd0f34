#include "cpu_backend/cpu_backend.h"

#include <fmt/format.h>
#include <oneapi/dnnl/dnnl.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstring>
#include <new>
#include <optional>

#include "cpu_backend/all_reduce.h"
#include "cpu_backend/cpu_control.h"
#include "cpu_backend/onednn_conv.h"
#include "cpu_backend/widening.h"
#include "kernels/cpu/kernel_set.h"
#include "kernels/cpu/threads.h"
#include "platform/memory.h"
#include "platform/processor.h"

namespace trainmark {
namespace {

/// oneDNN has asked the processor already, and has applied ONEDNN_MAX_CPU_ISA.
bool has(unsigned isa) { return (dnnl_get_effective_cpu_isa() & isa) == isa; }

cpu::KernelSet own_kernels() {
  if (has(dnnl_cpu_isa_avx512_core)) return cpu::avx512::kernel_set();
  return has(dnnl_cpu_isa_avx2) ? cpu::avx2::kernel_set() : cpu::portable::kernel_set();
}

class CpuStep final : public Step {
 public:
  explicit CpuStep(const Schedule& schedule) : schedule_(schedule) {}
  void run() override {
    for (const Launch& launch : schedule_.launches) launch.kernel->run(launch.arguments);
  }

 private:
  const Schedule& schedule_;
};

class CpuBackend final : public Backend {
 public:
  explicit CpuBackend(CpuOptions options) : options_(std::move(options)) {
    cpu::start_threads(options_.threads);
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
    std::unique_ptr<Kernel> kernel = own_.make(spec);
    return kernel ? std::move(kernel) : cpu::onednn_conv(spec, own_);
  }

  size_t free_bytes() override { return options_.free_bytes(); }

  Buffer allocate(size_t bytes) override {
    // Blocked kernels touch many distant lines at once, more pages than a TLB holds at 4 KiB.
    static constexpr std::align_val_t kLargePage{size_t{2} << 20U};
    void* memory = operator new(bytes + cpu::kOverreadBytes, kLargePage, std::nothrow);
    if (memory == nullptr) throw OutOfMemory(bytes, free_bytes());
    platform::prefer_large_pages(memory, bytes);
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
    return std::make_unique<CpuStep>(schedule);
  }

  std::unique_ptr<Control> make_control() override { return cpu::make_control(*this); }

 private:
  CpuOptions options_;
  cpu::KernelSet own_ = own_kernels();
  std::optional<cpu::AllReducer> all_reducer_;
};

}  // namespace

std::unique_ptr<Backend> make_cpu_backend(const CpuOptions& options) {
  return std::make_unique<CpuBackend>(options);
}

std::vector<std::vector<int>> cpu_team_affinities(int threads) {
  using Affinities = std::vector<std::vector<int>>;
  cpu::start_threads(threads);
  Affinities affinities(cpu::thread_count());
  const auto note_own = [](void* all, int thread) {
    static_cast<Affinities*>(all)->at(thread) = platform::thread_affinity();
  };
  cpu::on_each_thread(note_own, &affinities);
  return affinities;
}

std::string onednn_version() {
  const dnnl_version_t& version = *dnnl_version();
  return fmt::format("{}.{}.{}", version.major, version.minor, version.patch);
}

std::string cpu_instruction_set() { return std::string(own_kernels().name); }

bool cpu_has_bf16() { return has(dnnl_cpu_isa_avx512_core_bf16); }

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
  const auto add_own = [](void* total, int /*thread*/) {
    const auto spin = own_kernels().spin_multiply_adds;
    const auto start = std::chrono::steady_clock::now();
    const double multiply_adds = spin();
    const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
    *static_cast<std::atomic<double>*>(total) += 2e-9 * multiply_adds / taken.count();
  };
  cpu::on_each_thread(add_own, &gflops);
  return gflops;
}

double cpu_core_share() {
  return std::min(1.0, cpu::speed_under_contention(own_kernels().spin_multiply_adds));
}

}  // namespace trainmark
