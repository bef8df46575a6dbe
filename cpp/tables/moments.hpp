// Column statistics of blocks of rows, which the caller merges.
#pragma once

#include "simd/dispatch.hpp"
#include "threads.hpp"

namespace manifill {

constexpr Index kStatistics = 5;

// For each block of `block_rows` rows, writes kStatistics rows of `out`: the count, mean,
// deviation, least and greatest of each column's values that are not NaN.
template <InstructionSet, class T>
void block_moments(Matrix<const T> values, Index block_rows, Matrix<double> out, Team& team);

}  // namespace manifill
