// The dual problem of a two-class support vector machine (Cortes and Vapnik, 1995). With labels
// y = +1 or -1, kernel matrix K and one signed weight w = y alpha for each row:
//
//     maximise y'w - w'Kw / 2    subject to sum(w) = 0 and 0 <= y w <= the row's C.
//
// The gradient is g = y - Kw. The weights are optimal when none that can rise has a larger
// gradient than one that can fall. The largest such difference is the gap, and LIBSVM's stopping
// rule is that it is under the tolerance (Chang and Lin, 2011).
#pragma once

#include <cmath>
#include <vector>

#include "kernels/gram.hpp"

namespace manifill {

struct Variable {
  Index row;  // in the training data
  double lower;
  double upper;
  double weight;
  double diagonal = 0;
  double rounding = 0;  // of this row's kernel values

  double label() const { return upper > 0 ? 1 : -1; }
  bool can_rise() const { return weight < upper; }
  bool can_fall() const { return weight > lower; }
  bool is_free() const { return can_rise() && can_fall(); }
};

struct Extremes {
  double highest = -HUGE_VAL;  // gradient of a weight that can rise
  double lowest = HUGE_VAL;    // gradient of a weight that can fall
  double noise = 0;            // what the kernel's rounding may add to the gap

  double gap() const { return highest - lowest; }
  double middle() const { return (highest + lowest) / 2; }
};

struct Dual {
  std::vector<Variable> variables;
  std::vector<double> gradient;

  Index size() const { return variables.size(); }
  Extremes extremes() const;
  double intercept() const;
  // w'Kw, the squared length of the hyperplane's normal.
  double squared_norm() const;
  // The problem in which only these weights move.
  Dual subset(Positions) const;
};

// New weights, as differences from the old.
struct Changes {
  std::vector<Index> positions;
  std::vector<double> decreases;

  void add(Index position, double decrease) {
    positions.push_back(position);
    decreases.push_back(decrease);
  }
};

}  // namespace manifill
