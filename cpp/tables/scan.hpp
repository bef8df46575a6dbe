// Finds the values that input checks care about, in one pass.
#pragma once

#include "simd/dispatch.hpp"
#include "threads.hpp"

namespace manifill {

struct NonFinite {
  bool missing = false;
  bool infinite = false;
};

template <InstructionSet, class T>
NonFinite find_non_finite(Span<const T> values, Team& team);

}  // namespace manifill
