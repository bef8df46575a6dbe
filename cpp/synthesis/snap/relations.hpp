// How columns hang together. Each function answers only where chance is no explanation.
#pragma once

#include <vector>

#include "infra/threads.hpp"
#include "synthesis/snap/evidence.hpp"

namespace manifill {

using Columns = std::vector<Index>;

struct Flag {
  Index column;
  double set_value;
};

struct OneHot {
  Columns columns;
  bool is_complete;           // each row without gaps has one set; otherwise some have none
  std::vector<Index> levels;  // for each row, the column that is set, or -1
};

std::vector<OneHot> one_hot_groups(const Evidence& evidence, const std::vector<Flag>& flags,
                                   Team& team);

// Runs of adjacent columns that make a vector of length 1 in every row. The columns that
// `may_belong` to one can make any run, and the others only a run of all columns.
std::vector<Range> unit_runs(const Evidence& evidence, const std::vector<bool>& may_belong);

// Those of the first columns that agree wherever rows have the same value in column `key`.
Columns fixed_by(Matrix<const double> rows, Index key, Index n_candidates);

// columns[0] = coefficients[0] + the sum of the other coefficients times their columns
struct Sum {
  Columns columns;
  std::vector<double> coefficients;
};

// Among the first columns, which have been rounded to these steps and are this exact. No part of a
// sum is the total of a later one.
std::vector<Sum> sums_in(Matrix<const double> rows, const std::vector<double>& steps,
                         double epsilon);

}  // namespace manifill
