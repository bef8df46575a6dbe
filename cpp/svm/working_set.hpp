// Chooses the weights that a round of the solver may move.
#pragma once

#include "svm/dual.hpp"

namespace manifill {

// The positions of weights that are free, or that violate the optimality conditions or nearly do.
std::vector<Index> find_active(const Dual&, Extremes);

// At most `size` active positions: the worst violators on each side, then free weights of the
// previous set, without which successive sets would undo each other's work.
std::vector<Index> choose_working_set(const Dual&, Positions active, Positions previous,
                                      Index size);

}  // namespace manifill
