// Solves one two-class dual.
#pragma once

#include "svm/sums.hpp"

namespace manifill {

struct Settings {
  double tolerance;
  Index most_steps;
  Index cache_bytes;
  bool shrinking;
};

enum class Status { solved, imprecise, out_of_steps, inseparable, overflow };

struct Outcome {
  Status status = Status::imprecise;
  Index steps = 0;
  double intercept = 0;
  double margin_width = 0;
  double largest_gap = 0;  // given the kernel's rounding
};

// Improves the weights from where they are, sets the gradient, and adds to `steps` already taken.
// `linear_table` holds the Gram's rows if its kernel is linear, else it is null. An imprecise
// outcome means that T's rounding hides whether the tolerance is met.
template <class T>
Outcome solve(Dual&, const SourceGram<T>&, const Table* linear_table, Settings, Index steps, Team&);

}  // namespace manifill
