// Exact nearest neighbours among rows that have categories, gaps or sparse numbers.
//
// A squared distance is the sum of the squared gaps between two rows' numbers, added in float64 in
// the order of the columns, plus mismatch^2 for each code that differs. Its bits depend on the two
// rows alone.
#pragma once

#include <cstdint>

#include "neighbors/search.hpp"
#include "tables/sparse.hpp"

namespace manifill {

template <class Numbers>
struct CodedProblem {
  Numbers rows, queries;
  Matrix<const std::int32_t> row_codes, query_codes;
  double mismatch;
  bool self;  // The queries are the rows, and each is left out of its own list.
};

// What a faster search has found out about the rows that have no gaps. It has seen their numbers
// and all but their first `unseen_codes` codes.
struct Shortlist {
  Matrix<const Index> rows;   // for each query: the nearest by that measure, or -1
  Span<const double> floors;  // for each query: no other row is nearer by that measure
  Index unseen_codes;
};

// Where numbers are missing, the sum over the columns that both rows have is scaled up to all
// columns. It is infinite if there are none, unless the query has no numbers at all.
template <InstructionSet, class T>
void find_mixed_neighbors(const CodedProblem<Matrix<const T>>& problem, const Shortlist& shortlist,
                          Neighbors found, Team& team);

template <InstructionSet>
void find_sparse_neighbors(const CodedProblem<SparseRows<double>>& problem, Neighbors found,
                           Team& team);

}  // namespace manifill
