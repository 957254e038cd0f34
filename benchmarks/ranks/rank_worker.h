#pragma once

#include <string_view>

#include "benchmarks/devices/device.h"

namespace trainmark {

/// This argument makes the executable the worker of one rank.
inline constexpr std::string_view kRankWorkerArgument = "--rank-worker";

/// Reads one RankJob from standard input, and does it together with the other ranks' workers.
int rank_worker_main(const BackendFactory& make_backend);

}  // namespace trainmark
