// The passes over a class's rows that fitting makes. Sums run down each column in order, so their
// bits do not depend on the instruction set.
#pragma once

#include "infra/simd/dispatch.hpp"
#include "infra/threads.hpp"

namespace manifill {

struct Bounds {
  const double *low, *high;  // by column
};

// (value - origin) / scale, at most `largest` in size, and 0 for a missing value. `positions` picks
// the rows, unless it is null.
template <InstructionSet, class T>
void standardise(Matrix<const T> rows, const Index* positions, const double* origin,
                 const double* scale, double largest, Matrix<double> out, Team& team);

// Brings rows whose mean is 0 within the bounds, and keeps that mean. If these are only some of the
// rows, `shift` is the mean of them all once clipped; otherwise it is null.
template <InstructionSet>
void settle(Matrix<double> rows, Bounds bounds, const double* shift, Team& team);

// Whether most of a column's values are at its bounds, judged by a few hundred rows.
template <InstructionSet>
void mostly_at_bounds(Matrix<const double> rows, Bounds bounds, bool* out, Team& team);

// The mean of the rows in each list. With `floors`, a list's rows are first raised to its row
// there.
template <InstructionSet>
void list_means(Matrix<const double> rows, Matrix<const Index> lists, const double* floors,
                Matrix<double> out, Team& team);

// By column, three sums of squares over the seeds, which are the first of `rows`: the variance
// within a seed's list, the way from its `means` to that list's mean, and the way to the seed.
template <InstructionSet>
void list_squares(Matrix<const double> rows, Matrix<const Index> lists, Matrix<const double> means,
                  Matrix<double> out, Team& team);

// By column, of stretch * value + shift clipped to [low, high]: the sum, the sum of squares, and
// how many needed no clipping. `maps` has those four rows, and `sums` these three.
template <InstructionSet>
void clipped_sums(Matrix<const float> rows, Matrix<const float> maps, Matrix<float> sums);

}  // namespace manifill
