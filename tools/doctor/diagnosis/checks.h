#pragma once

// These functions judge the facts, one link of the chain from the card to a convolution at a time.
// Nothing here touches the machine.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "tools/doctor/facts.h"

namespace trainmark::doctor {

enum class Status : uint8_t { kOk, kWarning, kFault };

struct Check {
  std::string name;
  Status status = Status::kOk;
  /// This says what is there and, if that is wrong, why. It has no full stop.
  std::string found;
  /// The fix is whole sentences, of which the last may end in a command. It is empty if all is
  /// well.
  std::string fix;
};

/// Holds the facts that the checks of the GPUs use. `libraries` is filled in once the driver has
/// passed.
struct Chain {
  MachineFacts machine;
  DriverFacts driver;
  LibraryFacts libraries;
  HealthFacts health;
};

/// Returns whether anything points to an NVIDIA card, usable or not.
bool card_present(const Chain& chain);

// Each of these takes for granted that those before it found no fault.
Check check_card(const Chain& chain);
Check check_driver(const Chain& chain);
Check check_devices(const Chain& chain);
Check check_cuda(const Chain& chain);

Check check_capability(const Chain& chain, const CardFacts& card);
/// Checks cuBLAS, cuDNN and each of its parts.
std::vector<Check> check_libraries(const Chain& chain);
Check check_build(const Chain& chain);

/// Checks a kernel, a matrix product and a convolution, up to the first that failed.
std::vector<Check> check_trials(const Chain& chain, const CardFacts& card, const TrialFacts& trial);
Check check_memory(const CardFacts& card, const TrialFacts& trial);
/// Warns of a card that is hot, throttling or held at a low clock.
Check check_clocks(const MachineFacts& machine, const CardFacts& card, const LoadFacts& load);
/// Judges the CPU if `card` is empty.
Check check_learning(const Chain& chain, const std::optional<CardFacts>& card,
                     const LearningFacts& learning);

/// Reports cards that are dead, have bad memory or lack a licence, though CUDA may not have failed.
std::vector<Check> check_health(const Chain& chain);
/// Warns of what would slow a GPU down. It reports no faults.
std::vector<Check> check_gpu_conditions(const Chain& chain);
/// Says which MPI and NCCL there are, or how to get them. Their lack is no fault.
std::vector<Check> check_collectives(const CollectiveFacts& facts);
/// Describes the processor, and warns of what would slow it down.
std::vector<Check> check_cpu(const MachineFacts& machine);

}  // namespace trainmark::doctor
