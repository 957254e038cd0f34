#include "benchmarks/ranks/rank_devices.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>

#include "benchmarks/devices/setup.h"
#include "platform/machine.h"
#include "platform/processor.h"
#include "text/usage_error.h"

namespace trainmark {
namespace {

std::string find_nccl(const JobRunner& run_job) {
  const Outcome outcome = run_job({.task = Task::kSurveyNccl, .name = "NCCL"});
  if (!outcome.test.ok()) throw DeviceUnusable("--together needs NCCL: " + outcome.test.message);
  return outcome.nccl_version;
}

void require_alike(const std::vector<RankDevice>& ranks) {
  const Device& first = ranks.front().device;
  std::map<std::string, size_t> holders;
  for (size_t rank = 0; rank < ranks.size(); ++rank) {
    const Device& device = ranks[rank].device;
    const std::string who = fmt::format("rank {} ({})", rank, place_of(ranks[rank]));
    if (device.gpu.has_value() != first.gpu.has_value()) {
      throw UsageError(fmt::format(
          "{} has another kind of device than rank 0 ({}). Pass --device gpu or --device cpu.", who,
          place_of(ranks.front())));
    }
    if (device.math() != first.math()) {
      throw UsageError(fmt::format(
          "{} would compute in {}, and rank 0 in {}. Pass a --math that all of them have.", who,
          to_string(device.math()), to_string(first.math())));
    }
    if (!device.gpu) continue;
    if (ranks[rank].nccl_version != ranks.front().nccl_version) {
      throw UsageError(fmt::format("{} has NCCL {}, and rank 0 has {}. Install one on every node.",
                                   who, ranks[rank].nccl_version, ranks.front().nccl_version));
    }
    // NCCL takes the MIG instances of one card for the same device.
    const std::string card = ranks[rank].host + " " + device.gpu->info.pci;
    if (const auto [holder, is_new] = holders.emplace(card, rank); !is_new) {
      throw UsageError(fmt::format(
          "{} has the same card as rank {}. Start no more ranks on a node than it has whole cards.",
          who, holder->second));
    }
  }
}

}  // namespace

Greeting own_greeting() { return {platform::host_name(), platform::startup_affinity()}; }

std::vector<RankRequest> rank_requests(const DeviceRequest& request,
                                       const std::vector<Greeting>& greetings) {
  std::vector<RankRequest> requests;
  std::map<std::string, int> ranks_on;
  for (const Greeting& own : greetings) {
    const auto shares_cores = [&](const Greeting& other) {
      return &other == &own ||
             (other.host == own.host &&
              std::ranges::find_first_of(other.hardware_threads, own.hardware_threads) !=
                  other.hardware_threads.end());
    };
    DeviceRequest& devices =
        requests.emplace_back(RankRequest{request, std::string(request.suite->name)}).devices;
    devices.nth_gpu = ranks_on[own.host]++;
    const auto differs = [&](const Greeting& other) {
      return shares_cores(other) && other.hardware_threads != own.hardware_threads;
    };
    devices.core_share = {
        .count = static_cast<int>(std::ranges::count_if(greetings, shares_cores)),
        .index = static_cast<int>(std::count_if(greetings.data(), &own, shares_cores))};
    if (std::ranges::any_of(greetings, differs)) devices.core_share.index = -1;
  }
  return requests;
}

std::vector<RankDevice> choose_rank_devices(const RankRequest& request, const JobRunner& run_job,
                                            const Diagnose& diagnose) {
  DeviceRequest devices = request.devices;
  devices.suite = &suite_named(request.suite);
  const DeviceChoice choice = choose_devices(devices, run_job, diagnose);
  if (!choice.faults.empty())
    throw DeviceUnusable(fmt::to_string(fmt::join(choice.faults, "\n")),
                         {.unusable = choice.unusable});
  const bool on_cards = choice.devices.front().gpu.has_value();
  if (!on_cards && !devices.nth_gpu) {
    throw UsageError(
        "--together has no card to use, and CPU ranks need MPI's launcher. Run it as `mpirun -n 2 "
        "--bind-to none trainmark --together --device cpu`.");
  }
  const std::string nccl = on_cards ? find_nccl(run_job) : "";
  std::vector<RankDevice> ranks;
  for (const Device& device : choice.devices) {
    if (device.gpu.has_value() != on_cards) continue;
    ranks.push_back({device, platform::host_name(), result_heading(device).device.id, nccl});
  }
  return ranks;
}

std::string place_of(const RankDevice& rank) {
  return fmt::format("{} on {}", rank.device.selector(), rank.host);
}

Device group_of(const std::vector<RankDevice>& ranks, const std::string& mpi_version) {
  require_alike(ranks);
  Device device = ranks.front().device;
  RankGroup& group = device.group.emplace();
  std::set<std::string> hosts;
  for (const RankDevice& rank : ranks) {
    group.places.push_back(place_of(rank));
    group.names.push_back(rank.device.name);
    group.ids.push_back(rank.id);
    hosts.insert(rank.host);
  }
  group.setup = {{"nodes", std::to_string(hosts.size())},
                 {"mpi", mpi_version},
                 {"nccl", ranks.front().nccl_version}};
  std::erase_if(group.setup, [](const auto& entry) { return entry.second.empty(); });
  return device;
}

}  // namespace trainmark
