// How many threads a call gets, and on which cores. OpenMP runs none of our loops, but its settings
// are how users, joblib and threadpoolctl limit a library's threads.
#pragma once

#include <optional>

namespace manifill {

// n_jobs has scikit-learn's meaning, except that no value means OpenMP's current limit.
int thread_count(std::optional<int> n_jobs);

// OpenMP starts from the host's cores, even in a container that may use only some of them. While
// nobody has chosen another limit, this number takes their place.
void limit_default_threads(int cores);

// OMP_PROC_BIND ties the main thread to one core, and a new thread inherits that. This frees the
// calling thread to use all of OpenMP's places.
void unbind_thread();

}  // namespace manifill
