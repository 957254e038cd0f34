#include "platform/processor.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <hwloc.h>

#include <algorithm>
#include <memory>
#include <stdexcept>

#include "platform/arm_cores.h"

namespace trainmark::platform {
namespace {

using Topology = std::unique_ptr<hwloc_topology, decltype(&hwloc_topology_destroy)>;
using Bitmap = std::unique_ptr<hwloc_bitmap_s, decltype(&hwloc_bitmap_free)>;

Topology machine_topology() {
  hwloc_topology_t raw = nullptr;
  if (hwloc_topology_init(&raw) != 0) throw std::bad_alloc();
  Topology topology(raw, hwloc_topology_destroy);
  // Without this flag hwloc hides the cores outside a cgroup's cpuset, which is how Slurm binds.
  hwloc_topology_set_flags(raw, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED);
  if (hwloc_topology_load(raw) != 0) throw std::runtime_error("hwloc cannot read the CPU's layout");
  return topology;
}

/// Reading a large machine's layout takes a tenth of a second, so the calls that bind share one.
hwloc_topology_t shared_topology() {
  static const Topology topology = machine_topology();
  return topology.get();
}

/// An empty list stands for all hardware threads.
Bitmap bitmap_of(const std::vector<int>& numbers) {
  Bitmap bitmap(hwloc_bitmap_alloc(), hwloc_bitmap_free);
  for (const int number : numbers) hwloc_bitmap_set(bitmap.get(), number);
  if (numbers.empty()) hwloc_bitmap_fill(bitmap.get());
  return bitmap;
}

Bitmap own_bitmap(const std::vector<int>& hardware_threads) {
  return bitmap_of(hardware_threads.empty() ? startup_affinity() : hardware_threads);
}

int core_depth(hwloc_topology_t topology) {
  return hwloc_get_type_or_below_depth(topology, HWLOC_OBJ_CORE);
}

int core_count(hwloc_topology_t topology) {
  return static_cast<int>(hwloc_get_nbobjs_by_depth(topology, core_depth(topology)));
}

/// Gives threads a core each, by bipartite matching.
class CoreMatching {
 public:
  explicit CoreMatching(hwloc_topology_t topology)
      : topology_(topology), holders_(core_count(topology)) {}

  /// Returns false if the thread can have no core, however the others are moved.
  bool add(hwloc_const_bitmap_t affinity) {
    std::vector<bool> tried(holders_.size());
    return place(affinity, tried);
  }

 private:
  bool place(hwloc_const_bitmap_t affinity, std::vector<bool>& tried) {
    for (size_t core = 0; core < holders_.size(); ++core) {
      hwloc_obj_t object = hwloc_get_obj_by_depth(topology_, core_depth(topology_), core);
      if (tried[core] || hwloc_bitmap_intersects(affinity, object->cpuset) == 0) continue;
      tried[core] = true;
      if (holders_[core] != nullptr && !place(holders_[core], tried)) continue;
      holders_[core] = affinity;
      return true;
    }
    return false;
  }

  hwloc_topology_t topology_;
  /// This holds, for each core, the affinity of the thread that has it.
  std::vector<hwloc_const_bitmap_t> holders_;
};

std::string model_name(hwloc_topology_t topology) {
  hwloc_obj_t package = hwloc_get_obj_by_type(topology, HWLOC_OBJ_PACKAGE, 0);
  const auto info = [&](const char* key) -> std::string {
    const char* found = package != nullptr ? hwloc_obj_get_info_by_name(package, key) : nullptr;
    return found != nullptr ? found : "";
  };
  if (!info("CPUPart").empty()) return arm_core_name(info("CPUImplementer"), info("CPUPart"));
  const std::string name = info("CPUModel").empty() ? "unknown CPU" : info("CPUModel");
  return name.substr(0, name.find_last_not_of(' ') + 1);
}

std::string core_types(hwloc_topology_t topology) {
  const int kinds = hwloc_cpukinds_get_nr(topology, 0);
  if (kinds < 2) return {};
  std::vector<std::string> parts;
  for (int kind = 0; kind < kinds; ++kind) {
    const Bitmap members(hwloc_bitmap_alloc(), hwloc_bitmap_free);
    unsigned info_count = 0;
    hwloc_info_s* infos = nullptr;
    hwloc_cpukinds_get_info(topology, kind, members.get(), nullptr, &info_count, &infos, 0);
    std::string name = fmt::format("of kind {}", kind);
    for (unsigned index = 0; index < info_count; ++index) {
      if (std::string_view(infos[index].name) == "CoreType") name = infos[index].value;
    }
    parts.push_back(fmt::format(
        "{} {}", hwloc_get_nbobjs_inside_cpuset_by_type(topology, members.get(), HWLOC_OBJ_CORE),
        name));
  }
  return fmt::to_string(fmt::join(parts, " + "));
}

}  // namespace

// Rounds the quota down: threads that wait for each other all stall when one is held back.
int Processor::default_threads() const {
  const double cores = std::min<double>(physical_cores, quota_cores.value_or(physical_cores));
  return std::max(1, static_cast<int>(cores));
}

Processor processor() {
  const Topology topology = machine_topology();
  Processor cpu{.core_types = core_types(topology.get()),
                .quota_cores = cpu_quota_cores(),
                .machine_cores = core_count(topology.get()),
                .machine_hardware_threads = hwloc_get_nbobjs_by_type(topology.get(), HWLOC_OBJ_PU)};
  hwloc_topology_restrict(topology.get(), bitmap_of(startup_affinity()).get(), 0);
  cpu.name = model_name(topology.get());
  cpu.physical_cores = core_count(topology.get());
  cpu.hardware_threads = hwloc_get_nbobjs_by_type(topology.get(), HWLOC_OBJ_PU);
  return cpu;
}

std::vector<std::vector<int>> allowed_cores() {
  const Topology topology = machine_topology();
  hwloc_topology_restrict(topology.get(), own_bitmap({}).get(), 0);
  std::vector<std::vector<int>> cores(core_count(topology.get()));
  for (size_t core = 0; core < cores.size(); ++core) {
    hwloc_const_bitmap_t members =
        hwloc_get_obj_by_depth(topology.get(), core_depth(topology.get()), core)->cpuset;
    for (int id = hwloc_bitmap_first(members); id >= 0; id = hwloc_bitmap_next(members, id))
      cores[core].push_back(id);
  }
  return cores;
}

void bind_thread(const std::vector<int>& hardware_threads) {
  hwloc_set_cpubind(shared_topology(), bitmap_of(hardware_threads).get(), HWLOC_CPUBIND_THREAD);
}

int nodes_to_place_memory_on(const std::vector<int>& hardware_threads) {
  const Topology topology = machine_topology();
  const Bitmap nodes(hwloc_bitmap_alloc(), hwloc_bitmap_free);
  hwloc_membind_policy_t policy = HWLOC_MEMBIND_DEFAULT;
  hwloc_get_membind(topology.get(), nodes.get(), &policy,
                    HWLOC_MEMBIND_THREAD | HWLOC_MEMBIND_BYNODESET);
  // A topology that is not this machine's reports a mixed policy.
  const bool is_users = policy != HWLOC_MEMBIND_DEFAULT && policy != HWLOC_MEMBIND_FIRSTTOUCH &&
                        policy != HWLOC_MEMBIND_MIXED;
  const bool is_possible =
      hwloc_topology_is_thissystem(topology.get()) == 0 ||
      hwloc_topology_get_support(topology.get())->membind->set_area_membind != 0;
  if (is_users || !is_possible) return 0;
  hwloc_cpuset_to_nodeset(topology.get(), own_bitmap(hardware_threads).get(), nodes.get());
  return hwloc_bitmap_weight(nodes.get());
}

// Interleaving over one node prefers that node, and falls back on the others when it is full.
void place_memory(void* start, size_t bytes, const std::vector<int>& hardware_threads) {
  const Bitmap wanted = own_bitmap(hardware_threads);
  hwloc_bitmap_and(wanted.get(), wanted.get(),
                   hwloc_topology_get_topology_cpuset(shared_topology()));
  hwloc_set_area_membind(shared_topology(), start, bytes, wanted.get(), HWLOC_MEMBIND_INTERLEAVE,
                         HWLOC_MEMBIND_MIGRATE);
}

int cores_in_reach(const std::vector<std::vector<int>>& affinities) {
  const Topology topology = machine_topology();
  std::vector<Bitmap> bitmaps;
  CoreMatching matching(topology.get());
  int cores = 0;
  for (const std::vector<int>& affinity : affinities) {
    if (matching.add(bitmaps.emplace_back(bitmap_of(affinity)).get())) ++cores;
  }
  return cores;
}

}  // namespace trainmark::platform
