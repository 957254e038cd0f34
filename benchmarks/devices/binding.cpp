#include "benchmarks/devices/binding.h"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>

#include "benchmarks/devices/device.h"
#include "platform/environment.h"
#include "platform/processor.h"

namespace trainmark {
namespace {

bool user_places_threads() {
  const auto is_set = [](const char* name) {
    return platform::environment_variable(name).has_value();
  };
  return cpu_uses_openmp() && std::ranges::any_of(kThreadBindingVariables, is_set);
}

}  // namespace

Placement place_threads(int threads, CoreShare share) {
  Placement placement{.hybrid = !platform::processor().core_types.empty()};
  const std::vector<std::vector<int>> cores = platform::allowed_cores();
  if (threads == std::ssize(cores) / share.count && share.index >= 0 && !user_places_threads()) {
    const auto first = cores.begin() + std::ssize(cores) * share.index / share.count;
    placement.cores.assign(first, first + threads);
  }
  placement.nodes = platform::nodes_to_place_memory_on(placement.hardware_threads());
  return placement;
}

std::map<std::string, std::string> placement_setup(const Placement& placement) {
  std::map<std::string, std::string> setup{{"pinning", "a core each"}};
  if (placement.cores.empty()) setup["pinning"] = user_places_threads() ? "the user's" : "none";
  if (placement.nodes > 1)
    setup["numa"] = fmt::format("interleaved over {} nodes", placement.nodes);
  return setup;
}

std::vector<int> binding_for_card(const std::string& pci) {
  const std::vector<int> allowed = platform::startup_affinity();
  std::vector<int> near;
  std::ranges::set_intersection(allowed, platform::hardware_threads_near(pci),
                                std::back_inserter(near));
  return near == allowed ? std::vector<int>() : near;
}

}  // namespace trainmark
