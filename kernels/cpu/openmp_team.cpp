#include <omp.h>

#include "kernels/cpu/team.h"

namespace trainmark::cpu::team {
namespace {

/// OpenMP is never asked for this: inside a parallel region it answers for the next level down.
int size = 1;

}  // namespace

int start(int count) {
  omp_set_dynamic(0);
  omp_set_num_threads(count);
#pragma omp parallel
  if (own_number() == 0) size = omp_get_num_threads();
  // oneDNN plans its work for this many threads.
  omp_set_num_threads(size);
  return size;
}

void run(void (*call)(void* context, int thread), void* context) {
#pragma omp parallel for schedule(static, 1)
  for (int thread = 0; thread < size; ++thread) call(context, thread);
}

int own_number() { return omp_get_thread_num(); }

}  // namespace trainmark::cpu::team
