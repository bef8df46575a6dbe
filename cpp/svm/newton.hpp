// Newton steps on the free weights, for problems on which pairwise steps zigzag: a large C, or a
// linear kernel on columns of unlike scales.
#pragma once

#include "svm/dual.hpp"

namespace manifill {

// Moves the free weights towards their joint optimum, holding each that meets a bound on the way.
// It takes time cubic in their number. The dual's gradient is left as it was.
template <InstructionSet, class T>
void optimise_free(Dual&, Positions free, Matrix<const T> kernel);

}  // namespace manifill
