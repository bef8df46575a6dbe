// Matrix products for a class of few rows and many columns. Unlike BLAS's, their bits do not depend
// on the threads, and no threads spin on afterwards.
#pragma once

#include "infra/simd/dispatch.hpp"
#include "infra/threads.hpp"
#include "manifold/rows.hpp"

namespace manifill {

// out = rows @ rows.T
template <InstructionSet>
void row_products(Matrix<const double> rows, Matrix<double> out, Team& team);

struct Mixing {
  Matrix<const double> mixtures, loadings;
  double factor;
};

// With mixed = mixtures @ rows, sets `directions` to factor * mixed and `rows` to loadings @ mixed,
// and settles the rows. Each strip of columns goes through all of this while it is in cache.
template <InstructionSet>
void project_rows(Mixing, Bounds, Matrix<double> rows, Matrix<double> directions, Team& team);

// The first own.rows of `rows` are seeds. Lists for each the nearest other seeds, and the nearest
// of the remaining rows. The lists are those of an exact search among the rows rounded to float32.
template <InstructionSet>
void rank_rows(Matrix<const double> rows, Matrix<Index> own, Matrix<Index> others, Team& team);

}  // namespace manifill
