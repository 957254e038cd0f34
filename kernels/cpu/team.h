#pragma once

// The team is the threads behind threads.h. A build has one of two. openmp_team.cpp shares its
// threads with oneDNN, and own_team.cpp serves where there is no oneDNN.

#include <functional>

#include "kernels/cpu/dispatcher.h"

namespace trainmark::cpu::team {

/// Returns how many threads really started, the calling one included.
int start(int count);
/// Calls `call` once for each thread's number, on that thread, and waits for them all.
void run(ThreadCall call, void* context);
/// Calls `work`, during which `run` is as quick as it can be and the threads serve nothing else.
void hold(const std::function<void()>& work);
int own_number();

}  // namespace trainmark::cpu::team
