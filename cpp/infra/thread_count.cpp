#include "infra/thread_count.hpp"

#include <algorithm>
#include <cstdlib>
#include <limits>

#ifdef _OPENMP
#include <omp.h>
#endif

namespace manifill {
namespace {

int usable_cores = std::numeric_limits<int>::max();

}  // namespace

void limit_default_threads(int cores) {
  if (!std::getenv("OMP_NUM_THREADS")) usable_cores = cores;
}

int thread_count([[maybe_unused]] std::optional<int> n_jobs) {
#ifdef _OPENMP
  // The process aborts when it cannot start a thread, so absurd requests are capped.
  if (n_jobs > 0) return std::min(*n_jobs, 4 * omp_get_num_procs());
  int limit = omp_get_max_threads();
  if (limit > usable_cores && limit == omp_get_num_procs()) limit = usable_cores;
  return std::max(1, limit + 1 + n_jobs.value_or(-1));
#else
  return 1;
#endif
}

}  // namespace manifill
