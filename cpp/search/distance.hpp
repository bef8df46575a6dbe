// The one distance, which decides every search. Between a query and a row of d numbers each,
//
//   distance² = (d / s) × sum of (query[j] - row[j])² + mismatch² × (codes that differ),
//
// where the sum is over the s columns in which neither has a gap. If there is no such column the
// distance is infinite, except that a query without any number goes by its codes alone.
//
// Its bits depend on the two rows alone. The squares are float64, never fused with an addition, and
// column j goes to the j mod 8-th of eight sums. Those are added as ((0 + 4) + (2 + 6)) + ((1 + 5)
// + (3 + 7)). Vectors of any width can follow that order, and so can a merge of sparse rows.
#pragma once

#include "infra/simd/dispatch.hpp"
#include "search/rows.hpp"

namespace manifill {

struct Distance {
  using Kernel = void (*)(const Distance&, Index query, Span<const Index> rows, double* distances);

  Rows queries, rows;
  double mismatch;
  Kernel kernel;

  void measure(Index query, Span<const Index> some, double* distances) const {
    kernel(*this, query, some, distances);
  }

  double operator()(Index query, Index row) const {
    double distance;
    measure(query, {&row, 1}, &distance);
    return distance;
  }
};

// Both are sparse, or neither is.
template <InstructionSet>
Distance distance_between(const Rows& queries, const Rows& rows, double mismatch);

}  // namespace manifill
