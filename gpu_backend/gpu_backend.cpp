#include "gpu_backend/gpu_backend.h"

#include "gpu_backend/communicator.h"
#include "gpu_backend/loads/gpu_control.h"
#include "gpu_backend/ops/routines.h"
#include "gpu_backend/steps.h"
#include "gpu_backend/tuning/workspace_budget.h"
#include "platform/environment.h"

namespace trainmark {
namespace gpu {
namespace {

class GpuBackend final : public Backend {
 public:
  explicit GpuBackend(const GpuOptions& options)
      : eager_(options.eager),
        memory_shortages_(options.caution.memory_shortages),
        forces_algorithms_(!options.only_algorithms.empty()),
        context_(usable_card(options.device), options.common.math.value_or(Math::kTf32),
                 eager_ ? 1 : kStreams),
        tuner_(context_, options) {}

  Capabilities capabilities() const override { return capabilities_in(context_.math()); }

  void expect_spare_bytes(size_t bytes) override { spare_bytes_ = bytes; }

  void join(Ranks& ranks) override {
    communicator_ = std::make_unique<Communicator>(context_, ranks);
  }

  std::unique_ptr<Kernel> prepare(const KernelSpec& spec) override {
    const auto choose = [this](const Problem& problem) { return tuner_.choose(problem); };
    const Request request{spec,
                          context_,
                          choose,
                          workspace_budget(spare_bytes_, memory_shortages_),
                          forces_algorithms_,
                          communicator_.get()};
    return std::make_unique<GpuKernel>(context_, spec, routine(request));
  }

  size_t free_bytes() override { return context_.free_bytes(); }
  Buffer allocate(size_t bytes) override { return context_.allocate(bytes); }
  Buffer allocate_host(size_t bytes) override { return context_.allocate_pinned(bytes); }

  void upload(void* device, const void* host, size_t bytes) override {
    context_.main_stream().upload(device, host, bytes);
    synchronize();
  }
  void download(void* host, const void* device, size_t bytes) override {
    context_.main_stream().download(host, device, bytes);
    synchronize();
  }
  void synchronize() override { context_.main_stream().synchronize(); }

  std::unique_ptr<Step> record(const Schedule& schedule) override {
    if (communicator_) communicator_->connect(schedule, eager_);
    if (eager_) return eager_step(context_, schedule);
    return captured_step(context_, schedule, communicator_ ? &communicator_->stream() : nullptr);
  }

  std::unique_ptr<Control> make_control() override { return gpu::make_control(context_); }

 private:
  bool eager_;
  int memory_shortages_;
  bool forces_algorithms_;
  Context context_;
  Tuner tuner_;
  std::unique_ptr<Communicator> communicator_;
  size_t spare_bytes_ = context_.free_bytes();
};

}  // namespace
}  // namespace gpu

std::unique_ptr<Backend> make_gpu_backend(const GpuOptions& options) {
  GpuOptions chosen = options;
  if (platform::environment_variable("TRAINMARK_GPU_EAGER") == "1") chosen.eager = true;
  if (platform::environment_variable("TRAINMARK_GPU_UNTUNED") == "1") chosen.untuned = true;
  if (const auto only = platform::environment_variable("TRAINMARK_GPU_ONLY");
      only && !only->empty()) {
    chosen.only_algorithms = *only;
    chosen.cache_folder.clear();  // A forced choice must not be remembered as a winner.
  }
  // If this were set to 1, cuBLAS would use TF32 in every math mode.
  if (platform::environment_variable("NVIDIA_TF32_OVERRIDE") != "0") {
    platform::set_environment_variable("NVIDIA_TF32_OVERRIDE", std::nullopt);
  }
  return std::make_unique<gpu::GpuBackend>(chosen);
}

}  // namespace trainmark
