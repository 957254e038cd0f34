#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "gpu_backend/context.h"
#include "gpu_backend/stream_plan.h"

namespace trainmark::gpu {

using Enqueue = std::function<void(const Stream& stream, const Arguments& arguments)>;

using Jobs = std::vector<cuda::WeightJob>;

/// Describes one way to do a node's work. The first fields are those of a Kernel.
struct Routine {
  std::string name = "own kernel";
  size_t workspace_bytes = 0;
  size_t state_bytes = 0;
  Enqueue load;
  Enqueue run;
  /// If this is set, it returns the same work as jobs, which can share a launch with those of other
  /// nodes.
  std::function<Jobs(const Arguments& arguments)> jobs;
  /// If this is set, the step uses it, and the enclosing routine serves only in trials.
  std::shared_ptr<const Routine> in_step;
};

/// Locates a part of a routine's workspace.
struct WorkspacePart {
  size_t offset = 0;

  template <class T = float>
  T* in(const Arguments& arguments) const {
    return reinterpret_cast<T*>(static_cast<std::byte*>(arguments.workspace) + offset);
  }
};

/// Adds room for that many floats to the routine's workspace.
WorkspacePart reserve_floats(Routine& routine, int64_t count);

/// Presents a routine as the Kernel of one node.
class GpuKernel final : public Kernel {
 public:
  GpuKernel(const Context& context, KernelSpec spec, Routine routine);

  std::string implementation() const override { return routine_.name; }
  size_t workspace_bytes() const override;
  size_t state_bytes() const override { return routine_.state_bytes; }
  void load(const Arguments& arguments) override;
  void run(const Arguments& arguments) override { enqueue(context_.main_stream(), arguments); }

  void enqueue(const Stream& stream, Arguments arguments) const;
  /// Returns all that the node touches outside its stream's own memory.
  Accesses accesses(const Arguments& arguments) const;
  /// Returns no jobs unless the node can share a launch.
  Jobs jobs(const Arguments& arguments) const;
  bool is_collective() const { return is_one_of<AllReduce>(spec_.op); }
  bool updates_weights() const { return is_update(spec_.op); }

 private:
  const Context& context_;
  KernelSpec spec_;
  Routine routine_;
};

}  // namespace trainmark::gpu
