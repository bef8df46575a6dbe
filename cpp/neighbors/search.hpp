// Exact k-nearest-neighbour search.
#pragma once

#include <vector>

#include "infra/simd/dispatch.hpp"
#include "infra/threads.hpp"

namespace manifill {

using Positions = std::vector<Index>;

// One row for each query and k columns, ordered by (distance, index).
struct Neighbors {
  Matrix<double> distances;
  Matrix<Index> indices;
};

template <class T>
struct Problem {
  Matrix<const T> rows;
  Matrix<const T> queries;
  bool self;  // The queries are the rows, and each is left out of its own list.
};

template <InstructionSet, class T>
void find_neighbors(const Problem<T>& problem, Neighbors found, Team& team);

}  // namespace manifill
