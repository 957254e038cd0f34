#pragma once

#include <vector>

#include "benchmarks/devices/device_choice.h"
#include "benchmarks/ranks/messages.h"

namespace trainmark {

Greeting own_greeting();

/// Returns what each launched process is to choose from, given where all of them run.
std::vector<RankRequest> rank_requests(const DeviceRequest& request,
                                       const std::vector<Greeting>& greetings);

/// Returns this process's ranks: every chosen card, or under a launcher one card or the CPU. The
/// CPU is never taken in place of a card that does not work. Throws UsageError or DeviceUnusable.
std::vector<RankDevice> choose_rank_devices(const RankRequest& request, const JobRunner& run_job,
                                            const Diagnose& diagnose);

/// Returns a place such as "gpu:2 on node7".
std::string place_of(const RankDevice& rank);

/// Returns the device that stands for all the ranks. Throws UsageError if they do not go together.
Device group_of(const std::vector<RankDevice>& ranks, const std::string& mpi_version);

}  // namespace trainmark
