// Merging streams of rows evenly.
#pragma once

#include "infra/views.hpp"

namespace manifill {

// Deals slots to a stream that gets `share` of every `total`, and to the others, as Bresenham draws
// a line. `remainder` is what the stream is owed already, in parts of `total`.
inline void deal_slots(Span<const Index> slots, Index share, Index total, Index remainder,
                       Index* own, Index* others) {
  for (const Index slot : slots) {
    remainder += share;
    const bool is_own = remainder >= total;
    remainder -= is_own ? total : 0;
    *(is_own ? own : others) = slot;
    own += is_own;
    others += !is_own;
  }
}

}  // namespace manifill
