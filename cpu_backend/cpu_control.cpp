#include "cpu_backend/cpu_control.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstring>

#include "kernels/cpu/kernel_set.h"
#include "kernels/cpu/threads.h"

namespace trainmark::cpu {
namespace {

/// Returns the seconds until the slowest thread has done its `work(thread)`.
double seconds_on_each_thread(const std::function<void(int thread)>& work) {
  const auto start = std::chrono::steady_clock::now();
  on_each_thread(work);
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

class CpuControl final : public Control {
 public:
  explicit CpuControl(Backend& backend) {
    // This is several times the largest cache that so many threads share.
    const size_t bytes = size_t{std::clamp(16U * thread_count(), 128U, 1024U)} << 20U;
    if (backend.free_bytes() < 2 * bytes) return;
    memory_ = backend.allocate(bytes);
    bytes_ = static_cast<int64_t>(bytes);
    seconds_on_each_thread([this](int thread) {
      const Span own = part_of(thread);
      std::memset(memory_.get() + own.begin, 1, own.size());
    });
  }

  ControlRates measure() override {
    seconds_on_each_thread([](int /*thread*/) {});  // This wakes the threads.
    std::atomic<double> multiply_adds = 0;
    const double seconds =
        seconds_on_each_thread([&](int /*thread*/) { multiply_adds += spin_(); });
    ControlRates rates{.gflops = 2e-9 * multiply_adds / seconds};
    if (!memory_) return rates;
    rates.gigabytes_per_second = 1e-9 * static_cast<double>(bytes_) /
                                 seconds_on_each_thread([this](int thread) { read(thread); });
    return rates;
  }

 private:
  Span part_of(int thread) const { return share(bytes_, thread_count(), thread); }

  // One byte brings in its whole line, so the compiler's choice of instructions does not matter.
  void read(int thread) const {
    constexpr int64_t kLineBytes = 64;
    const volatile std::byte* bytes = memory_.get();
    const Span own = part_of(thread);
    for (int64_t at = own.begin; at < own.end; at += kLineBytes) {
      [[maybe_unused]] const std::byte byte = bytes[at];
    }
  }

  /// The baseline's instructions are the same whatever ONEDNN_MAX_CPU_ISA says.
  double (*spin_)() = portable::kernel_set().spin_multiply_adds;
  Buffer memory_;
  int64_t bytes_ = 0;
};

}  // namespace

std::unique_ptr<Control> make_control(Backend& backend) {
  return std::make_unique<CpuControl>(backend);
}

}  // namespace trainmark::cpu
