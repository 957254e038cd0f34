#pragma once

// These functions gather the facts in this process. All but machine_facts load NVIDIA's libraries,
// which may abort or hang, so call them in a child process. They fill in `facts` as they go, and
// may throw.

#include <functional>
#include <string_view>

#include "core/backend.h"
#include "tools/doctor/facts.h"

namespace trainmark::doctor {

/// This is called before each step, with the step's description.
using Announce = std::function<void(std::string_view step)>;

MachineFacts machine_facts();

/// These four need no CUDA toolkit to build.
void gather_driver(DriverFacts& facts, const Announce& announce);
void gather_health(HealthFacts& facts, const Announce& announce);
void gather_libraries(LibraryFacts& facts, const Announce& announce);
void gather_collectives(bool with_nccl, CollectiveFacts& facts, const Announce& announce);

void run_trials(Backend& backend, TrialFacts& facts, const Announce& announce);

/// Keeps the card busy for half a second, and reads its clock and temperature meanwhile.
void load_card(const GpuInfo& card, LoadFacts& facts, const Announce& announce);

/// Trains a small convolutional network on handwritten digits.
void learn_digits(Backend& backend, LearningFacts& facts, const Announce& announce);

}  // namespace trainmark::doctor
