// With C = infinity the dual has no maximum unless the classes can be separated.
//
// Any feasible weights name a point in each class's convex hull. Those lie 2 sqrt(w'Kw) / y'w
// apart, and no margin can be wider than that. Stretching the weights to their best length after
// each round makes the solver a search for the hulls' nearest points (Keerthi et al., 2000), so
// where the hulls overlap that bound falls geometrically.
#pragma once

#include "svm/dual.hpp"

namespace manifill {

bool has_hard_margin(const Dual&);

// Returns true if the search should end: any margin is too narrow for double precision, or many
// steps have not separated the classes.
bool stretch_or_give_up(Dual&, Index steps);

}  // namespace manifill
