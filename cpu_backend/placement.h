#pragma once

#include <vector>

namespace trainmark {

/// Says where a CPU backend's threads run, and where its memory lies.
struct Placement {
  /// Lists the hardware threads of each thread's core. A team of another size is not pinned.
  std::vector<std::vector<int>> cores;
  /// If this is over 1, tensors are interleaved over that many NUMA nodes, since any thread may
  /// take any task. A pinned thread's scratch memory is then on its own node.
  int nodes = 0;
  /// The cores are of more than one kind.
  bool hybrid = false;

  /// Returns the hardware threads of all the cores.
  std::vector<int> hardware_threads() const {
    std::vector<int> all;
    for (const std::vector<int>& core : cores) all.insert(all.end(), core.begin(), core.end());
    return all;
  }
};

}  // namespace trainmark
