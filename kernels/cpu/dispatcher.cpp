#include "kernels/cpu/dispatcher.h"

#include <hwy/cache_control.h>

#include "platform/environment.h"
#include "platform/processor.h"

namespace trainmark::cpu {

// A thread that spins where there are too few cores holds up the one that it waits for.
int Counter::spins_for(int threads) {
  constexpr int kForSomeMilliseconds = 1 << 17;
  const size_t allowed = platform::startup_affinity().size();
  const std::string policy = platform::environment_variable("OMP_WAIT_POLICY").value_or("");
  const bool is_crowded = allowed > 0 && static_cast<size_t>(threads) > allowed;
  return is_crowded || policy == "passive" || policy == "PASSIVE" ? 0 : kForSomeMilliseconds;
}

void Counter::add_one() {
  ++value_;
  if (sleepers_ == 0) return;
  const std::scoped_lock lock(mutex_);
  changed_.notify_all();
}

void Counter::wait_for(uint64_t value, int spins) {
  for (; spins > 0 && value_ < value; --spins) hwy::Pause();
  if (value_ >= value) return;
  std::unique_lock lock(mutex_);
  ++sleepers_;
  changed_.wait(lock, [&] { return value_ >= value; });
  --sleepers_;
}

Dispatcher::Dispatcher(int threads) : spins_(Counter::spins_for(threads)), finished_(threads - 1) {}

void Dispatcher::serve(int thread) {
  Counter& own = finished_[thread - 1];
  for (bool dismissed = false; !dismissed; own.add_one()) {
    started_.wait_for(own.value() + 1, spins_);
    dismissed = started_.call == nullptr;
    if (!dismissed) started_.call(started_.context, thread);
  }
}

void Dispatcher::run(ThreadCall call, void* context) {
  started_.call = call;
  started_.context = context;
  started_.add_one();
  if (call != nullptr) call(context, 0);
  for (Counter& other : finished_) other.wait_for(started_.value(), spins_);
}

}  // namespace trainmark::cpu
