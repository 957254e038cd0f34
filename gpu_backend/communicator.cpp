#include "gpu_backend/communicator.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <exception>
#include <sstream>

#include "core/passes/data_parallel.h"
#include "gpu_backend/nvidia/libraries.h"
#include "gpu_backend/nvidia/nccl_calls.h"

namespace trainmark::gpu {
namespace {

struct NcclApi {
  platform::DynamicLibrary library = open_nvidia_library(NvidiaLibrary::kNccl);
#define TRAINMARK_NCCL_CALL(member, Call) \
  nccl::Call* member = library.function<nccl::Call*>("nccl" #Call)
  TRAINMARK_NCCL_CALL(get_unique_id, GetUniqueId);
  TRAINMARK_NCCL_CALL(comm_init_rank, CommInitRank);
  TRAINMARK_NCCL_CALL(comm_destroy, CommDestroy);
  TRAINMARK_NCCL_CALL(group_start, GroupStart);
  TRAINMARK_NCCL_CALL(group_end, GroupEnd);
  TRAINMARK_NCCL_CALL(all_reduce, AllReduce);
  TRAINMARK_NCCL_CALL(get_error_string, GetErrorString);
  TRAINMARK_NCCL_CALL(get_last_error, GetLastError);
#undef TRAINMARK_NCCL_CALL
};

const NcclApi& api() {
  static const NcclApi loaded;
  return loaded;
}

void check_nccl(int result, const char* doing) {
  if (result == nccl::kSuccess) return;
  const std::string_view detail = api().get_last_error(nullptr);
  throw GpuError(GpuError::Source::kNccl,
                 fmt::format("NCCL could not {} ({}{}{})", doing, api().get_error_string(result),
                             detail.empty() ? "" : ": ", detail),
                 "Run again with NCCL_DEBUG=INFO to see its own account.", result);
}

/// The first rank makes the id, which holds the address at which the others find it.
nccl::UniqueId shared_id(Ranks& ranks) {
  nccl::UniqueId id{};
  if (ranks.rank() == 0) check_nccl(api().get_unique_id(&id), "start");
  std::istringstream numbers(
      ranks.all_gather(ranks.rank() == 0 ? fmt::format("{}", fmt::join(id.bytes, " ")) : "")[0]);
  for (unsigned char& byte : id.bytes) {
    unsigned number = 0;
    if (!(numbers >> number)) throw std::runtime_error("rank 0 left before it had started NCCL");
    byte = static_cast<unsigned char>(number);
  }
  return id;
}

}  // namespace

// NCCL takes the card whose primary context is current.
Communicator::Communicator(const Context& context, Ranks& ranks) : ranks_(ranks), stream_(context) {
  check_nccl(api().comm_init_rank(&handle_, ranks.count(), shared_id(ranks), ranks.rank()),
             "join the ranks");
  // NCCL allocates an algorithm's buffers when it first uses it, and the memory plan must see them.
  const Buffer scratch = context.allocate(kAllReduceBucketBytes);
  for (const int64_t floats : {int64_t{1}, int64_t{kAllReduceBucketBytes / sizeof(float)}})
    all_reduce({{{floats}}}).run(stream_, {.inputs = {scratch.get()}});
  stream_.synchronize();
}

// After a failure the other ranks may never come, and both ncclCommDestroy and ncclCommAbort can
// wait for them. The worker is about to exit anyway.
Communicator::~Communicator() {
  if (std::uncaught_exceptions() == 0) api().comm_destroy(handle_);
}

Routine Communicator::all_reduce(const TensorTypes& gradients) const {
  return {.name = "NCCL", .run = [gradients, this](const Stream& stream, const Arguments& a) {
            check_nccl(api().group_start(), "begin a group");
            int result = nccl::kSuccess;
            for (size_t slot = 0; slot < gradients.size() && result == nccl::kSuccess; ++slot) {
              result = api().all_reduce(a.inputs[slot], a.inputs[slot], gradients[slot].elements(),
                                        nccl::kFloat32, nccl::kSum, handle_, stream.handle());
            }
            // A group must be closed even after one of its calls has failed.
            const int launched = api().group_end();
            check_nccl(result != nccl::kSuccess ? result : launched, "sum the gradients");
          }};
}

void Communicator::connect(const Schedule& schedule, bool eager) const {
  const std::string mode = eager ? "eager" : "captured";
  if (std::ranges::count(ranks_.all_gather(mode), mode) != ranks_.count()) {
    throw GpuError(GpuError::Source::kNccl, "NCCL cannot mix eager ranks with captured ones",
                   "Set TRAINMARK_GPU_EAGER on every node or on none.");
  }
  for (const Launch& launch : schedule.launches) {
    const auto& kernel = dynamic_cast<const GpuKernel&>(*launch.kernel);
    if (kernel.is_collective()) kernel.enqueue(stream_, launch.arguments);
  }
  stream_.synchronize();
}

}  // namespace trainmark::gpu
