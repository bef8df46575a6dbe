#include "infra/thread_count.hpp"

#include <algorithm>
#include <cstdlib>
#include <limits>
#include <thread>
#include <vector>

#ifdef _OPENMP
#include <omp.h>
#include <sched.h>
#else
namespace {

// Without OpenMP, these keep its two numbers by the same rules.
int omp_get_num_procs() {
  static const int cores = std::max(1u, std::thread::hardware_concurrency());
  return cores;
}

const int initial_limit = [] {
  const char* setting = std::getenv("OMP_NUM_THREADS");
  return setting && std::atoi(setting) > 0 ? std::atoi(setting) : omp_get_num_procs();
}();
thread_local int own_limit = 0;

int omp_get_max_threads() { return own_limit > 0 ? own_limit : initial_limit; }

}  // namespace

// For threadpoolctl, which _threadpoolctl.py tells about them.
#ifdef _WIN32
#define MANIFILL_EXPORT extern "C" __declspec(dllexport)
#else
#define MANIFILL_EXPORT extern "C" __attribute__((visibility("default")))
#endif
MANIFILL_EXPORT int manifill_thread_limit() { return omp_get_max_threads(); }
MANIFILL_EXPORT void manifill_set_thread_limit(int limit) { own_limit = limit; }
#endif

namespace manifill {
namespace {

int usable_cores = std::numeric_limits<int>::max();

}  // namespace

void limit_default_threads(int cores) {
  if (!std::getenv("OMP_NUM_THREADS")) usable_cores = cores;
}

int thread_count(std::optional<int> n_jobs) {
  if (n_jobs > 0) return std::min(*n_jobs, 4 * omp_get_num_procs());  // More only take turns.
  int limit = omp_get_max_threads();
  if (limit > usable_cores && limit == omp_get_num_procs()) limit = usable_cores;
  return std::max(1, limit + 1 + n_jobs.value_or(-1));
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
