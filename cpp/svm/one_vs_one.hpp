// Trains and evaluates one machine for each pair of classes.
//
// Pairs come in the order (0, 1), (0, 2), ..., (1, 2), ..., and the first class is the positive
// one. Weights have LIBSVM's layout: a column for each training row, and a row for each class but
// that row's own, in order.
#pragma once

#include "svm/solver.hpp"

namespace manifill {

struct Training {
  Table table;
  Kernel kernel;
  Index classes;
  Span<const Index> labels;
  Span<const double> penalties;  // each row's C; rows with none are left out
};

struct Solution {
  Matrix<double> weights;
  Matrix<double> slacks;  // laid out as the weights are
};

// Starts from the solution's weights, which must be feasible.
std::vector<Outcome> train(const Training&, Settings, Solution, Team&);

// Adds each pair's weighted kernel values to its row of `sums`, which has a column for each query.
// The support vectors are ordered by class, and `counts` says how many each class has.
void add_decisions(const Table& vectors, Span<const Index> counts, Matrix<const double> weights,
                   const Table& queries, Kernel, Matrix<double> sums, Team&);

}  // namespace manifill
