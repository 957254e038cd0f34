#pragma once

#include <functional>
#include <list>
#include <map>
#include <memory>
#include <span>
#include <vector>

#include "core/backend.h"
#include "core/graph.h"
#include "core/passes/memory_plan.h"

namespace trainmark {

/// Returns the least device memory that a graph needs, which is its tensors without workspaces.
size_t tensor_bytes(Graph graph);

/// Returns the memory of a serial plan with its kernels' workspaces. It prepares every node, so on
/// a GPU it takes as long as tuning does.
size_t planned_bytes(Backend& backend, Graph graph);

/// Returns a spec for each node. It leaves KernelSpec::constant empty.
std::vector<KernelSpec> kernel_specs(const Graph& graph);

/// A program is a graph compiled for one device, with memory allocated and weights in place.
class Program {
 public:
  /// Throws OutOfMemory, before allocating, if the plan exceeds the device's free memory.
  Program(Backend& backend, Graph graph);

  /// Uploads the feeds, runs every node and downloads the results. Returns when all is done.
  void step();

  /// Returns a step that runs only the chosen nodes, so that a part can be timed. The program must
  /// outlive it.
  std::unique_ptr<Step> partial_step(const std::function<bool(const Op&)>& is_chosen);

  /// Fills the feeds with the seeded samples from `first` on.
  void feed_samples_from(int64_t first);

  /// Runs one step for a profile, waiting for the device after each node.
  using Observer = std::function<void(const Node& node, const Kernel& kernel, double seconds)>;
  void step_by_node(const Observer& observer);

  /// Returns the host memory of a feed, which the next step reads, or of a result, which the last
  /// step wrote.
  template <class T = float>
  std::span<T> host(ValueId id) const {
    return {static_cast<T*>(host_.at(id)), graph_.values[id].type.bytes() / sizeof(T)};
  }

  /// Downloads a weight, a state or a kept value.
  template <class T = float>
  std::vector<T> read(ValueId id) const {
    std::vector<T> data(graph_.values[id].type.bytes() / sizeof(T));
    backend_.download(data.data(), address(plan_.values[id]), data.size() * sizeof(T));
    return data;
  }

  /// Downloads enough of such a value to fill `part`, starting at element `first`.
  void read(ValueId id, size_t first, std::span<float> part) const {
    backend_.download(part.data(), address(plan_.values[id] + first * sizeof(float)),
                      part.size_bytes());
  }

  /// Replaces a learned weight or a state.
  void write(ValueId id, std::span<const float> data);

  const Graph& graph() const { return graph_; }
  size_t device_bytes() const { return plan_.bytes; }

 private:
  void* address(size_t offset) const;
  Launch launch(size_t index) const;
  /// Returns the bytes that the plan leaves free. Throws OutOfMemory if it does not fit.
  size_t require_memory() const;
  Transfer connect_to_host(ValueId id);
  void fill_values();

  Backend& backend_;
  Graph graph_;
  size_t setup_nodes_ = 0;
  MemoryPlan plan_;
  Buffer arena_;
  std::vector<Buffer> host_buffers_;
  std::map<ValueId, void*> host_;
  std::vector<std::unique_ptr<Kernel>> kernels_;
  Schedule schedule_;
  std::list<Schedule> partial_schedules_;
  std::unique_ptr<Step> step_;
};

}  // namespace trainmark
