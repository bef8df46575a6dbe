// Finds rows that repeat, so that only one of each takes part in a search. Ties go to the lower
// index, so a query's k nearest rows are all copies of its k nearest first copies.
#pragma once

#include "search/engines.hpp"

namespace manifill {

// Estimates how many other copies the average row has, from the equal pairs in a sample.
double typical_copies(const Rows&);

// Returns the position of each distinct row's first copy, rising. For every row, writes that copy's
// place in the list, and the position of its own next copy, or -1.
RowList find_repeats(const Rows&, Span<Index> places, Span<Index> next_copies, Team&);

// What a search without repeats has found, and how to put them back.
struct Repeated {
  Matrix<const double> distances;
  Matrix<const Index> indices;  // of first copies, among all rows
  const Index* lists;           // if given: for each query, which of those lists is its own
  const Index* next_copies;     // if given: as above
  const Index* own_rows;        // if given: as in a Problem
};

void restore_repeats(const Repeated&, Neighbors found, Team&);

}  // namespace manifill
