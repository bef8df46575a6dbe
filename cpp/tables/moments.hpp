// Column statistics, as kStatistics rows: the count, mean, deviation, least and greatest of each
// column's values that are not NaN.
#pragma once

#include "infra/simd/dispatch.hpp"
#include "infra/sparse.hpp"
#include "infra/threads.hpp"

namespace manifill {

constexpr Index kStatistics = 5;

template <InstructionSet, class T>
void column_moments(Matrix<const T> values, Matrix<double> out, Team& team);

template <InstructionSet>
void sparse_moments(const SparseRows<double>& rows, Matrix<double> out);

// Those of a whole, from those of its blocks of rows, one below another.
template <InstructionSet>
void merge_moments(Matrix<const double> blocks, Matrix<double> out);

}  // namespace manifill
