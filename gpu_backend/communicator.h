#pragma once

#include "gpu_backend/ops/routine.h"

struct ncclComm;

namespace trainmark::gpu {

/// Joins this process's card to those of the other ranks, through NCCL. Throws GpuError.
class Communicator {
 public:
  /// Every rank must make one at the same time. It must outlive the steps that use it.
  Communicator(const Context& context, Ranks& ranks);
  Communicator(const Communicator&) = delete;
  Communicator& operator=(const Communicator&) = delete;
  ~Communicator();

  /// Returns the routine that sums these tensors in place, as one NCCL group.
  Routine all_reduce(const TensorTypes& gradients) const;
  /// Waits for the other ranks, and runs the schedule's all-reduces once. NCCL connects the cards
  /// when it first needs to, which should be neither in a capture nor in a timed step.
  void connect(const Schedule& schedule, bool eager) const;
  /// A captured step's all-reduces have this stream to themselves.
  const Stream& stream() const { return stream_; }

 private:
  Ranks& ranks_;
  Stream stream_;
  ncclComm* handle_ = nullptr;
};

}  // namespace trainmark::gpu
