// The passes over a class's rows that fitting makes, where NumPy's temporaries would take a large
// share of the time. Sums run down each column in order, so their bits do not depend on the
// instruction set or the threads.
#pragma once

#include "infra/simd/dispatch.hpp"
#include "infra/threads.hpp"

namespace manifill {

// (value - origin) / scale, at most `largest` in size, and 0 for a missing value.
template <InstructionSet, class T>
void standardise(Matrix<const T> rows, const double* origin, const double* scale, double largest,
                 Matrix<double> out, Team& team);

// The mean of the rows in each list. With `rises_only`, list i counts a value below row i's as
// that.
template <InstructionSet>
void list_means(Matrix<const double> rows, Matrix<const Index> lists, bool rises_only,
                Matrix<double> out, Team& team);

// By column, of stretch * value + shift clipped to [low, high]: the sum, the sum of squares, and
// how many needed no clipping. `maps` has those four rows, and `sums` these three.
template <InstructionSet>
void clipped_sums(Matrix<const float> rows, Matrix<const float> maps, Matrix<float> sums);

}  // namespace manifill
