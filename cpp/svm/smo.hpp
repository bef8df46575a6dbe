// Sequential minimal optimisation of a small dual whose kernel matrix is at hand.
#pragma once

#include "svm/dual.hpp"

namespace manifill {

// The matrix's rows are padded with zeros to a multiple of this.
constexpr Index kSmoPadding = 16;

// Moves pairs of weights until the gap is at most `target`, and returns the number of steps. The
// dual's gradient follows, as well as T can hold it.
template <InstructionSet, class T>
Index optimise_pairs(Dual&, Matrix<const T> kernel, double target, Index most_steps);

}  // namespace manifill
