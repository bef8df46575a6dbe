#include "infra/thread_count.hpp"

#include <algorithm>
#include <cstdlib>
#include <limits>
#include <vector>

#ifdef _OPENMP
#include <omp.h>
#include <sched.h>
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
  if (n_jobs > 0) return std::min(*n_jobs, 4 * omp_get_num_procs());  // More only take turns.
  int limit = omp_get_max_threads();
  if (limit > usable_cores && limit == omp_get_num_procs()) limit = usable_cores;
  return std::max(1, limit + 1 + n_jobs.value_or(-1));
#else
  return 1;
#endif
}

void unbind_thread() {
#if defined(_OPENMP) && defined(__linux__)
  cpu_set_t cores{};
  for (int place = 0; place < omp_get_num_places(); ++place) {
    std::vector<int> members(omp_get_place_num_procs(place));
    omp_get_place_proc_ids(place, members.data());
    for (const int core : members) CPU_SET(core, &cores);
  }
  if (CPU_COUNT(&cores) > 0) sched_setaffinity(0, sizeof cores, &cores);
#endif
}

}  // namespace manifill
