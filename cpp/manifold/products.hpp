// Matrix products for a class of few rows and many columns. Unlike BLAS's, their bits do not depend
// on the threads, and no threads spin on afterwards.
#pragma once

#include "simd/dispatch.hpp"
#include "threads.hpp"

namespace manifill {

// out = rows @ rows.T
template <InstructionSet>
void row_products(Matrix<const double> rows, Matrix<double> out, Team& team);

// out = weights @ rows
template <InstructionSet>
void mix_rows(Matrix<const double> weights, Matrix<const double> rows, Matrix<double> out,
              Team& team);

// The first own.rows of `rows` are seeds. Lists for each the nearest other seeds, and the nearest
// of the remaining rows. The lists are those of an exact search among the rows rounded to float32.
template <InstructionSet>
void rank_rows(Matrix<const double> rows, Matrix<Index> own, Matrix<Index> others, Team& team);

}  // namespace manifill
