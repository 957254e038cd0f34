#include "core/passes/data_parallel.h"

#include <algorithm>
#include <array>
#include <functional>
#include <map>
#include <set>
#include <stdexcept>
#include <utility>

namespace trainmark {
namespace {

using Operands = std::array<ValueId, Adam::kRoles>;

/// Holds all that a step's Adam nodes did.
struct Updates {
  Adam op;
  ValueId rate = kAbsent;
  /// It is keyed by the weight.
  std::map<ValueId, Operands, std::greater<>> tensors;
};

Updates take_updates(Graph& graph) {
  Updates updates;
  for (const Node& node : graph.nodes) {
    if (!is_update(node.op)) continue;
    if (!is_one_of<Adam>(node.op)) throw std::logic_error("a fused update has no gradient to sum");
    updates.op = std::get<Adam>(node.op);
    updates.rate = node.inputs[Adam::kRate];
    for (size_t tensor = 0; tensor < Adam::tensor_count(node.inputs.size()); ++tensor) {
      const ValueId* first = &node.inputs[Adam::slot(tensor, Adam::kWeight)];
      std::copy_n(first, Adam::kRoles, updates.tensors[*first].begin());
    }
  }
  std::erase_if(graph.nodes, [](const Node& node) { return is_update(node.op); });
  return updates;
}

/// Returns, for each value, how many nodes must have run before nothing touches its memory again.
std::vector<size_t> free_after(const Graph& graph) {
  std::vector<size_t> nodes(graph.values.size());
  for (size_t index = 0; index < graph.nodes.size(); ++index) {
    for (const ValueIds* ids : {&graph.nodes[index].inputs, &graph.nodes[index].outputs}) {
      for (const ValueId id : *ids) {
        if (id != kAbsent) nodes[graph.storage(id)] = index + 1;
      }
    }
  }
  return nodes;
}

/// Two weights may share one gradient, which must not be summed twice. So the second gets a copy.
void separate_shared_gradients(Graph& graph, Updates& updates) {
  std::set<ValueId> seen;
  for (auto& [weight, operands] : updates.tensors) {
    ValueId& gradient = operands[Adam::kGradient];
    if (seen.insert(gradient).second) continue;
    const auto ready = static_cast<ptrdiff_t>(free_after(graph)[gradient]);
    const ValueId copy = graph.add({.type = graph.values[gradient].type});
    graph.nodes.insert(graph.nodes.begin() + ready,
                       {Reshape{graph.shape(gradient)}, {gradient}, {copy}});
    gradient = copy;
  }
}

struct Bucket {
  ValueIds gradients;
  Node update;
  size_t bytes = 0;
  /// The bucket stands after this many of the other nodes.
  size_t place = 0;
};

std::vector<Bucket> fill_buckets(const Graph& graph, const Updates& updates, size_t bucket_bytes) {
  const std::vector<size_t> ready = free_after(graph);
  std::vector<Bucket> buckets;
  size_t place = ready[updates.rate];
  for (const auto& [weight, operands] : updates.tensors) {
    if (buckets.empty() || buckets.back().bytes >= bucket_bytes) {
      buckets.push_back({.update = {updates.op, {updates.rate}, {}}});
    }
    Bucket& bucket = buckets.back();
    const ValueId gradient = operands[Adam::kGradient];
    bucket.gradients.push_back(gradient);
    bucket.update.inputs.insert(bucket.update.inputs.end(), operands.begin(), operands.end());
    bucket.bytes += graph.values[gradient].type.bytes();
    bucket.place = place = std::max({place, ready[weight], ready[gradient]});
  }
  return buckets;
}

}  // namespace

void all_reduce_gradients(Graph& graph, const Capabilities& capabilities, size_t bucket_bytes) {
  Updates updates = take_updates(graph);
  separate_shared_gradients(graph, updates);
  const std::vector<Bucket> buckets = fill_buckets(graph, updates, bucket_bytes);

  const std::vector<Node> others = std::exchange(graph.nodes, {});
  std::vector<Node> finishes;
  auto next = others.begin();
  for (size_t index = 0; index < buckets.size(); ++index) {
    const Bucket& bucket = buckets[index];
    const auto place = others.begin() + static_cast<ptrdiff_t>(bucket.place);
    graph.nodes.insert(graph.nodes.end(), std::exchange(next, place), place);
    const auto all_reduce = [&](AllReduce::Phase phase) {
      return Node{AllReduce{phase, index}, bucket.gradients, {}};
    };
    if (capabilities.concurrent_nodes) {
      graph.nodes.insert(graph.nodes.end(), {all_reduce(AllReduce::kWhole), bucket.update});
    } else {
      graph.nodes.push_back(all_reduce(AllReduce::kStart));
      finishes.insert(finishes.end(), {all_reduce(AllReduce::kFinish), bucket.update});
    }
  }
  graph.nodes.insert(graph.nodes.end(), next, others.end());
  graph.nodes.insert(graph.nodes.end(), finishes.begin(), finishes.end());
}

}  // namespace trainmark
