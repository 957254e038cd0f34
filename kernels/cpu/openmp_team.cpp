#include <omp.h>

#include <exception>
#include <optional>

#include "kernels/cpu/team.h"

namespace trainmark::cpu::team {
namespace {

/// OpenMP is never asked for this: inside a parallel region it answers for the next level down.
int size = 1;
std::optional<Dispatcher> dispatcher;
bool held = false;

}  // namespace

int start(int count) {
  omp_set_dynamic(0);
  omp_set_num_threads(count);
#pragma omp parallel
  if (own_number() == 0) size = omp_get_num_threads();
  // oneDNN plans its work for this many threads.
  omp_set_num_threads(size);
  dispatcher.emplace(size);
  return size;
}

void run(ThreadCall call, void* context) {
  if (held) {
    dispatcher->run(call, context);
    return;
  }
#pragma omp parallel for schedule(static, 1) num_threads(size)
  for (int thread = 0; thread < size; ++thread) call(context, thread);
}

void hold(const std::function<void()>& work) {
  std::exception_ptr failure;
#pragma omp parallel
  if (own_number() > 0) {
    dispatcher->serve(own_number());
  } else {
    held = true;
    try {
      work();
    } catch (...) {
      failure = std::current_exception();  // None may leave an OpenMP region.
    }
    held = false;
    dispatcher->dismiss();
  }
  if (failure) std::rethrow_exception(failure);
}

int own_number() { return omp_get_thread_num(); }

}  // namespace trainmark::cpu::team
