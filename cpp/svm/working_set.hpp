// Chooses the weights that a round of the solver may move.
#pragma once

#include "svm/dual.hpp"

namespace manifill {

// A part of a problem is solved on its own if it is this many times smaller.
constexpr Index kShrinkFactor = 4;

// The positions of weights that are free, or that violate the optimality conditions or nearly do.
std::vector<Index> find_active(const Dual&, Extremes);

// Narrows the active positions to the support vectors and the worst violators, of which it takes
// as many again and at least `size`, if those are a small share of them.
void narrow_to_support(const Dual&, std::vector<Index>& active, Index size);

// At most `size` active positions: the worst violators on each side, then free weights of the
// previous set, without which successive sets would undo each other's work.
std::vector<Index> choose_working_set(const Dual&, Positions active, Positions previous,
                                      Index size);

}  // namespace manifill
