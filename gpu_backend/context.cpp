#include "gpu_backend/context.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <string_view>
#include <utility>

#include "gpu_backend/nvidia/cublas_api.h"
#include "gpu_backend/nvidia/cudnn_api.h"
#include "platform/memory.h"

namespace trainmark {

std::string_view embedded_gpu_code(std::string_view file_name);

namespace gpu {
namespace {

constexpr size_t kMebibyte = size_t{1} << 20U;

CUdeviceptr device_address(const void* pointer) { return std::bit_cast<CUdeviceptr>(pointer); }

cublasOperation_t operation(const Matrix& matrix) {
  return matrix.transposed ? CUBLAS_OP_T : CUBLAS_OP_N;
}

cublasMath_t cublas_math(Math math) {
  switch (math) {
    case Math::kFp32:
    case Math::kBf16:  // Products of half types go to cuBLASLt.
    case Math::kFp16:
      break;
    case Math::kTf32:
      return CUBLAS_TF32_TENSOR_OP_MATH;
  }
  return CUBLAS_DEFAULT_MATH;
}

// Returns nothing on native Linux, whose driver gives a card no locally unique id.
std::optional<VideoMemoryBudget> video_memory_budget(CUdevice device) {
  std::array<char, 8> luid{};
  unsigned node_mask = 0;
  if (driver().cuDeviceGetLuid(luid.data(), &node_mask, device) != CUDA_SUCCESS)
    return std::nullopt;
  return VideoMemoryBudget::open(luid);
}

}  // namespace

Stream::Stream(const Context& context)
    : context_(context),
      scratch_(context.allocate(context.stream_scratch_bytes())),
      cublas_workspace_(context.allocate(context.cublas_workspace_bytes())),
      partials_(context.allocate(context.grids().reduction_partial_bytes())),
      counters_(context.allocate(context.grids().reduction_counters() * sizeof(unsigned))) {
  CUstream stream = nullptr;
  check(driver().cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING), "create a stream");
  handle_.reset(stream, driver().cuStreamDestroy);
  const std::vector<unsigned> zeros(context.grids().reduction_counters());
  upload(counters_.get(), zeros.data(), zeros.size() * sizeof(unsigned));
  synchronize();
}

void Stream::synchronize() const {
  check(driver().cuStreamSynchronize(handle()), "finish its work");
}

void Stream::launch(size_t kernel, const Grid& grid, void* params) const {
  const auto& [blocks, threads] = grid;
  check(driver().cuLaunchKernel(context_.functions_[kernel], blocks.x, blocks.y, blocks.z,
                                threads.x, threads.y, threads.z, 0, handle(), &params, nullptr),
        "launch a kernel");
}

void Stream::gemm(GemmSize size, Matrix a, Matrix b, float* c, float beta) const {
  cublasHandle_t blas = context_.cublas_.get();
  // Setting the stream drops the workspace, and without one cuBLAS allocates during capture.
  check(cublas().cublasSetStream(blas, handle()), "take a stream");
  check(
      cublas().cublasSetWorkspace(blas, cublas_workspace_.get(), context_.cublas_workspace_bytes()),
      "take a workspace");
  const float one = 1;
  // cuBLAS is column-major, so it sees every matrix transposed: c' = b' a'.
  check(cublas().cublasSgemm(blas, operation(b), operation(a), narrow(size.cols), narrow(size.rows),
                             narrow(size.depth), &one, b.data, narrow(b.pitch), a.data,
                             narrow(a.pitch), &beta, c, narrow(size.cols)),
        "multiply matrices");
}

void Stream::convolve(const ConvGraph& /*graph*/, void* plan, void* operands) const {
  execute(plan, operands, "run a convolution");
}

void Stream::execute(void* plan, void* operands, const char* doing) const {
  check(cudnn().cudnnSetStream(context_.cudnn_handle(), handle()), "take a stream");
  check(cudnn().cudnnBackendExecute(context_.cudnn_handle(), plan, operands), doing);
}

void Stream::upload(void* device, const void* host, size_t bytes) const {
  check(driver().cuMemcpyHtoDAsync(device_address(device), host, bytes, handle()),
        "copy to the card");
}

void Stream::download(void* host, const void* device, size_t bytes) const {
  check(driver().cuMemcpyDtoHAsync(host, device_address(device), bytes, handle()),
        "copy from the card");
}

std::span<std::byte> Stream::cublas_workspace() const {
  return {cublas_workspace_.get(), context_.cublas_workspace_bytes()};
}

cuda::ReductionBuffers Stream::reduction() const {
  return {partials_.get(), reinterpret_cast<unsigned*>(counters_.get())};
}

// The workspace lies at the end of the buffer, so that a memory checker sees an overrun.
void* Stream::scratch(size_t bytes) const {
  return scratch_.get() + (context_.stream_scratch_bytes() - bytes) / kAlignment * kAlignment;
}

Context::Context(Card card, Math math, size_t stream_count)
    : card_(std::move(card)),
      grids_(card_.info.multiprocessors),
      budget_(video_memory_budget(card_.device)) {
  // cuDNN and cuBLAS go through CUDA's runtime, which uses the primary context.
  CUcontext primary = nullptr;
  check(driver().cuDevicePrimaryCtxRetain(&primary, card_.device), "open the card");
  primary_.reset(
      primary, [device = card_.device](CUcontext) { driver().cuDevicePrimaryCtxRelease(device); });
  check(driver().cuCtxSetCurrent(primary), "open the card");
  load_kernels();
  while (streams_.size() < stream_count) streams_.emplace_back(*this);
  start_libraries();
  set_math(math);
}

void Context::load_kernels() {
  CUmodule module = nullptr;
  const CUresult loaded =
      driver().cuModuleLoadData(&module, embedded_gpu_code("kernels.fatbin").data());
  if (loaded == CUDA_ERROR_NO_BINARY_FOR_GPU) {
    const int capability = card().compute_capability;
    throw GpuError(GpuError::Source::kBuild,
                   fmt::format("this trainmark has no code for the {}, of compute capability {}.{}",
                               card().name, capability / 10, capability % 10),
                   fmt::format("Build it with -DTRAINMARK_CUDA_ARCHITECTURES={}.", capability),
                   loaded);
  }
  check(loaded, "load trainmark's kernels");
  module_.reset(module, driver().cuModuleUnload);
#define TRAINMARK_KERNEL_NAME(name, Params, synchronises) #name,
  constexpr std::array kNames{TRAINMARK_CUDA_KERNELS(TRAINMARK_KERNEL_NAME)};
  for (size_t index = 0; index < kNames.size(); ++index) {
    check(driver().cuModuleGetFunction(&functions_[index], module, kNames[index]),
          "find one of trainmark's kernels");
  }
}

void Context::start_libraries() {
  cudnnHandle_t convolutions = nullptr;
  check(cudnn().cudnnCreate(&convolutions), "start");
  cudnn_.reset(convolutions, cudnn().cudnnDestroy);
  cublasHandle_t blas = nullptr;
  check(cublas().cublasCreate(&blas), "start");
  cublas_.reset(blas, cublas().cublasDestroy);
}

cublasLtContext* Context::cublas_lt_handle() const {
  if (!cublas_lt_) {
    cublasLtHandle_t handle = nullptr;
    check(cublas_lt().cublasLtCreate(&handle), "start");
    cublas_lt_.reset(handle, cublas_lt().cublasLtDestroy);
  }
  return cublas_lt_.get();
}

void Context::set_math(Math math) {
  math_ = card().has(math) ? math : Math::kFp32;
  check(cublas().cublasSetMathMode(cublas_.get(), cublas_math(math_)), "set its math mode");
}

size_t Context::free_bytes() const {
  size_t free = 0, total = 0;
  check(driver().cuMemGetInfo(&free, &total), "tell the free memory");
  // The driver of an integrated GPU counts the system's file cache as taken, and would hand out the
  // last of the host's memory.
  if (card().shares_host_memory) free = std::min(total, platform::free_memory_bytes() / 4 * 3);
  if (budget_) free = std::min(free, budget_->bytes_left().value_or(free));
  return free - std::min({free, total / 64, 128 * kMebibyte});
}

// The workspaces of split-K engines grow with the number of multiprocessors.
size_t Context::stream_scratch_bytes() const { return card().multiprocessors * kMebibyte / 4; }

// These are the sizes that the cuBLAS manual recommends.
size_t Context::cublas_workspace_bytes() const {
  return (card().compute_capability >= 90 ? 32 : 4) * kMebibyte;
}

Buffer Context::allocate(size_t bytes) const {
  // On Windows the driver would grant it all the same, from the host's memory.
  if (const size_t free = free_bytes(); bytes > free) throw OutOfMemory(bytes, free);
  CUdeviceptr address = 0;
  const CUresult result = driver().cuMemAlloc(&address, std::max<size_t>(bytes, 1));
  if (result == CUDA_ERROR_OUT_OF_MEMORY) throw OutOfMemory(bytes, free_bytes());
  check(result, "allocate memory");
  return {std::bit_cast<std::byte*>(address),
          [](std::byte* start) { driver().cuMemFree(device_address(start)); }};
}

Buffer Context::allocate_pinned(size_t bytes) const {
  void* memory = nullptr;
  const CUresult result = driver().cuMemHostAlloc(&memory, std::max<size_t>(bytes, 1), 0);
  if (result == CUDA_ERROR_OUT_OF_MEMORY) throw OutOfMemory(bytes, platform::free_memory_bytes());
  check(result, "pin host memory");
  return {static_cast<std::byte*>(memory), driver().cuMemFreeHost};
}

}  // namespace gpu
}  // namespace trainmark
