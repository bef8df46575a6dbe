#include "neighbors/search.hpp"

#include <vector>

#include "neighbors/distance.hpp"

namespace manifill {

template <InstructionSet, class T>
void find_neighbors(const Problem<T>& problem, Neighbors found, Team& team) {
  const auto [rows, queries, self] = problem;
  const Index k = found.indices.columns;
  team.for_each(queries.rows, [&, rows = rows, queries = queries, self = self](Index query, int) {
    std::vector<std::pair<double, Index>> all;
    all.reserve(rows.rows);
    for (Index row = 0; row < rows.rows; ++row) {
      if (self && row == query) continue;
      all.emplace_back(distance(queries.row(query), rows.row(row), rows.columns), row);
    }
    std::partial_sort(all.begin(), all.begin() + k, all.end());
    for (Index rank = 0; rank < k; ++rank) {
      found.distances.row(query)[rank] = all[rank].first;
      found.indices.row(query)[rank] = all[rank].second;
    }
  });
}

template void find_neighbors<kCompiledSet>(const Problem<float>&, Neighbors, Team&);
template void find_neighbors<kCompiledSet>(const Problem<double>&, Neighbors, Team&);

}  // namespace manifill
