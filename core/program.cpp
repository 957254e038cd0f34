#include "core/program.h"

#include <algorithm>
#include <chrono>
#include <iterator>
#include <set>
#include <utility>

namespace trainmark {
namespace {

/// Moves the nodes that follow from constants alone to the front, and returns their number.
size_t hoist_constants(Graph& graph, std::vector<bool>& constant) {
  constant.clear();
  for (const Value& value : graph.values) constant.push_back(value.role == Role::kConstant);
  const auto is_setup = [&](const Node& node) {
    return std::ranges::all_of(node.inputs,
                               [&](ValueId id) { return id == kAbsent || constant[id]; });
  };
  for (const Node& node : graph.nodes) {
    for (const ValueId id : node.outputs) {
      if (id != kAbsent) constant[id] = is_setup(node);
    }
  }
  return graph.nodes.size() - std::ranges::stable_partition(graph.nodes, is_setup).size();
}

/// Nodes with the same key can nearly always use the same algorithm.
std::pair<size_t, std::vector<Shape>> key_of(const Graph& graph, const Node& node) {
  std::vector<Shape> shapes;
  for (const ValueIds* ids : {&node.inputs, &node.outputs}) {
    for (const TensorType& type : graph.types(*ids)) shapes.push_back(type.shape);
  }
  return {node.op.index(), std::move(shapes)};
}

using Kernels = std::vector<std::unique_ptr<Kernel>>;

Kernels prepare_nodes(Backend& backend, const Graph& graph, size_t setup_nodes,
                      const std::vector<bool>& constant) {
  Kernels kernels;
  for (KernelSpec& spec : kernel_specs(graph)) {
    for (const ValueId id : graph.nodes[kernels.size()].inputs) {
      spec.constant.push_back(kernels.size() >= setup_nodes && id != kAbsent && constant[id]);
    }
    kernels.push_back(backend.prepare(spec));
  }
  return kernels;
}

std::vector<KernelMemory> memory_of(const Kernels& kernels) {
  std::vector<KernelMemory> memory;
  for (const std::unique_ptr<Kernel>& kernel : kernels) {
    memory.push_back(
        {kernel->workspace_bytes(), kernel->state_bytes(), kernel->thread_memory_bytes()});
  }
  return memory;
}

}  // namespace

std::vector<KernelSpec> kernel_specs(const Graph& graph) {
  std::map<std::pair<size_t, std::vector<Shape>>, int> copies;
  for (const Node& node : graph.nodes) ++copies[key_of(graph, node)];
  std::vector<KernelSpec> specs;
  specs.reserve(graph.nodes.size());
  for (const Node& node : graph.nodes) {
    specs.push_back({.op = node.op,
                     .inputs = graph.types(node.inputs),
                     .outputs = graph.types(node.outputs),
                     .input_pitches = graph.pitches(node.inputs),
                     .output_pitches = graph.pitches(node.outputs),
                     .copies = copies[key_of(graph, node)]});
  }
  return specs;
}

size_t tensor_bytes(Graph graph) {
  std::vector<bool> constant;
  const size_t setup_nodes = hoist_constants(graph, constant);
  return plan_memory(graph, setup_nodes, std::vector<KernelMemory>(graph.nodes.size())).bytes;
}

size_t planned_bytes(Backend& backend, Graph graph) {
  std::vector<bool> constant;
  const size_t setup_nodes = hoist_constants(graph, constant);
  const Kernels kernels = prepare_nodes(backend, graph, setup_nodes, constant);
  return plan_memory(graph, setup_nodes, memory_of(kernels)).bytes;
}

Program::Program(Backend& backend, Graph graph) : backend_(backend), graph_(std::move(graph)) {
  std::vector<bool> constant;
  setup_nodes_ = hoist_constants(graph_, constant);
  std::vector<KernelMemory> memory(graph_.nodes.size());
  plan_ = plan_memory(graph_, setup_nodes_, memory);
  backend_.expect_spare_bytes(require_memory());  // This fails before any time goes into tuning.

  kernels_ = prepare_nodes(backend_, graph_, setup_nodes_, constant);
  memory = memory_of(kernels_);
  plan_ = plan_memory(graph_, setup_nodes_, memory);
  const size_t spare_bytes = require_memory();
  if (backend_.capabilities().concurrent_nodes) {
    MemoryPlan roomy = plan_memory(graph_, setup_nodes_, memory, NodeOrder::kConcurrent);
    if (roomy.bytes <= plan_.bytes + spare_bytes / 2) plan_ = std::move(roomy);
  }
  arena_ = backend_.allocate(plan_.bytes);

  fill_values();
  for (const ValueId id : graph_.results) {
    const Transfer transfer = connect_to_host(id);
    if (transfer.host != transfer.device) schedule_.downloads.push_back(transfer);
  }
  for (size_t index = 0; index < graph_.nodes.size(); ++index) {
    Launch next = launch(index);
    next.kernel->load(next.arguments);
    if (index < setup_nodes_) {
      next.kernel->run(next.arguments);
    } else {
      schedule_.launches.push_back(std::move(next));
    }
  }
  backend_.synchronize();
  step_ = backend_.record(schedule_);
}

void Program::step() { step_->run(); }

std::unique_ptr<Step> Program::partial_step(const std::function<bool(const Op&)>& is_chosen) {
  Schedule& part = partial_schedules_.emplace_back(Schedule{.downloads = schedule_.downloads});
  std::set<void*> read;
  for (size_t index = setup_nodes_; index < graph_.nodes.size(); ++index) {
    if (!is_chosen(graph_.nodes[index].op)) continue;
    const std::vector<void*>& inputs = part.launches.emplace_back(launch(index)).arguments.inputs;
    read.insert(inputs.begin(), inputs.end());
  }
  std::ranges::copy_if(schedule_.uploads, std::back_inserter(part.uploads),
                       [&](const Transfer& upload) { return read.contains(upload.device); });
  return backend_.record(part);
}

void Program::feed_samples_from(int64_t first) {
  for (const auto& [id, host] : host_) {
    const Value& value = graph_.values[id];
    if (value.role != Role::kFeed) continue;
    generate(from_sample(value.contents, value.type, first), value.type, host);
  }
}

void Program::step_by_node(const Observer& observer) {
  for (const Transfer& t : schedule_.uploads) backend_.upload(t.device, t.host, t.bytes);
  size_t index = setup_nodes_;
  for (const Launch& next : schedule_.launches) {
    const auto start = std::chrono::steady_clock::now();
    next.kernel->run(next.arguments);
    backend_.synchronize();
    const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
    observer(graph_.nodes[index++], *next.kernel, taken.count());
  }
  for (const Transfer& t : schedule_.downloads) backend_.download(t.host, t.device, t.bytes);
}

void Program::write(ValueId id, std::span<const float> data) {
  if (data.size_bytes() != graph_.values[id].type.bytes()) {
    throw std::logic_error("the data is not the size of the tensor");
  }
  backend_.upload(address(plan_.values[id]), data.data(), data.size_bytes());
}

void* Program::address(size_t offset) const {
  return offset == MemoryPlan::kUnused ? nullptr : arena_.get() + offset;
}

Launch Program::launch(size_t index) const {
  const auto addresses = [&](const ValueIds& ids) {
    std::vector<void*> found;
    for (const ValueId id : ids)
      found.push_back(id == kAbsent ? nullptr : address(plan_.values[id]));
    return found;
  };
  const Node& node = graph_.nodes[index];
  return {kernels_[index].get(),
          {addresses(node.inputs), addresses(node.outputs), address(plan_.workspaces[index]),
           address(plan_.states[index]), std::span(arena_.get(), plan_.thread_memory_bytes)}};
}

size_t Program::require_memory() const {
  const size_t free_bytes = backend_.free_bytes();
  if (plan_.bytes > free_bytes) throw OutOfMemory(plan_.bytes, free_bytes);
  return free_bytes - plan_.bytes;
}

Transfer Program::connect_to_host(ValueId id) {
  void* device = address(plan_.values[id]);
  const size_t bytes = graph_.values[id].type.bytes();
  const bool shared = backend_.capabilities().shares_host_memory;
  host_[id] = shared ? device : host_buffers_.emplace_back(backend_.allocate_host(bytes)).get();
  return {host_[id], device, bytes};
}

void Program::fill_values() {
  std::vector<std::byte> staging;
  for (ValueId id = 0; id < std::ssize(graph_.values); ++id) {
    const Value& value = graph_.values[id];
    void* device = address(plan_.values[id]);
    if (value.role == Role::kTemporary || device == nullptr) continue;
    if (value.role == Role::kFeed) {
      const Transfer transfer = connect_to_host(id);
      generate(value.contents, value.type, transfer.host);
      if (transfer.host != device) schedule_.uploads.push_back(transfer);
    } else if (backend_.capabilities().shares_host_memory) {
      generate(value.contents, value.type, device);
    } else {
      staging.resize(value.type.bytes());
      generate(value.contents, value.type, staging.data());
      backend_.upload(device, staging.data(), staging.size());
    }
  }
}

}  // namespace trainmark
