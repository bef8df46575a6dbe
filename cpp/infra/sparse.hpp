// A view of rows in compressed sparse form.
#pragma once

#include "infra/views.hpp"

namespace manifill {

// The stored values of one row. Their columns are distinct and ascending.
template <class T>
struct SparseRow {
  const T* values;
  const Index* columns;
  Index size;
};

template <class T>
struct SparseRows {
  const Index* starts;  // for each row, and one for the end
  const Index* columns;
  const T* values;
  Index rows, width;

  Index stored() const { return starts[rows]; }
  Index length(Index row) const { return starts[row + 1] - starts[row]; }
  Index longest() const {
    Index most = 0;
    for (Index at = 0; at < rows; ++at) most = std::max(most, length(at));
    return most;
  }
  SparseRow<T> row(Index at) const {
    return {values + starts[at], columns + starts[at], length(at)};
  }
};

// Calls visit(column, a's value, b's value) for each column that either row stores, ascending.
template <class T, class Visit>
inline void merge_rows(const SparseRows<T>& a, Index a_row, const SparseRows<T>& b, Index b_row,
                       const Visit& visit) {
  Index at_a = a.starts[a_row], at_b = b.starts[b_row];
  const Index end_a = a.starts[a_row + 1], end_b = b.starts[b_row + 1];
  while (at_a < end_a && at_b < end_b) {
    // Products stand in for branches, which would be mispredicted half of the time.
    const Index column_a = a.columns[at_a], column_b = b.columns[at_b];
    const bool in_a = column_a <= column_b, in_b = column_b <= column_a;
    constexpr T kFactors[] = {0, 1};
    visit(std::min(column_a, column_b), a.values[at_a] * kFactors[in_a],
          b.values[at_b] * kFactors[in_b]);
    at_a += in_a;
    at_b += in_b;
  }
  for (; at_a < end_a; ++at_a) visit(a.columns[at_a], a.values[at_a], T{0});
  for (; at_b < end_b; ++at_b) visit(b.columns[at_b], T{0}, b.values[at_b]);
}

}  // namespace manifill
