// How many threads a call gets.
#pragma once

#include <optional>

namespace manifill {

// n_jobs has scikit-learn's meaning, except that no value means OpenMP's current limit.
int thread_count(std::optional<int> n_jobs);

// OpenMP starts from the host's cores, even in a container that may use only some of them. While
// nobody has chosen another limit, this number takes their place.
void limit_default_threads(int cores);

}  // namespace manifill
