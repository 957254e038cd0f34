#pragma once

// Decides where a device's worker runs. The user's own binding always stands: trainmark only
// narrows the process's affinity, and leaves the threads alone if OpenMP has been told how to place
// them.

#include <map>
#include <string>
#include <vector>

#include "cpu_backend/placement.h"

namespace trainmark {

/// Each of these tells OpenMP how to place its threads.
inline constexpr const char* kThreadBindingVariables[] = {"OMP_PROC_BIND", "OMP_PLACES",
                                                          "GOMP_CPU_AFFINITY", "KMP_AFFINITY"};

/// Says which of the processes that may run on the same cores this one is.
struct CoreShare {
  int count = 1;
  /// It is negative if their affinities differ, so that they cannot agree on a part for each.
  int index = 0;
};

/// Pins the threads only if they fill this process's part of the cores. Fewer threads, as under a
/// container's quota, would crowd on the same first cores as every other such process.
Placement place_threads(int threads, CoreShare share = {});

/// Returns the entries of a result's `setup` that record the placement.
std::map<std::string, std::string> placement_setup(const Placement& placement);

/// Returns the hardware threads that a card's worker is to keep to. There are none if the process's
/// affinity lies wholly on the card's NUMA node, or wholly off it.
std::vector<int> binding_for_card(const std::string& pci);

}  // namespace trainmark
