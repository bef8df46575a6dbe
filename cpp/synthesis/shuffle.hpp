// An endless series of permutations, any position of which can be computed alone.
#pragma once

#include "infra/random.hpp"
#include "infra/threads.hpp"

namespace manifill {

// Writes positions start, start + 1, ... of a series in which each cycle of `size` positions holds
// every number below `size` once.
void shuffled_cycles(Key key, Index size, Index start, Span<Index> out, Team& team);

}  // namespace manifill
