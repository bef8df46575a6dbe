// Chooses how to search. Every way ends in the same distances, so the choice changes only the time.
#include "neighbors/search.hpp"

#include "neighbors/direct.hpp"
#include "neighbors/pruned.hpp"
#include "neighbors/repeats.hpp"
#include "neighbors/screen.hpp"

namespace manifill {
namespace {

// Roughly what the screen spends on a query: its scores, and the churn of its shortlist.
template <class T>
double screen_cycles(const Problem<T>& problem, Index k) {
  const double rows = problem.rows.rows, columns = problem.rows.columns;
  const double pairs = problem.self ? rows / 2 : rows;
  return pairs * (2.5 + columns / 3.2) / kLanes<float> + 300 +
         k * (70 * std::log(2 + rows / kBlockRows) + 70 + columns / 2);
}

// Says which queries were answered; none are where a tree cannot repay its building.
template <class T>
std::vector<char> try_pruning(const Problem<T>& problem, Neighbors found, Team& team) {
  const Index rows = problem.rows.rows, columns = problem.rows.columns;
  double cycles = screen_cycles(problem, found.indices.columns);
  const double total = cycles * problem.queries.rows;
  if (columns <= kFewAxes) {
    if (cycles > 300 * columns && total > 300.0 * rows) {
      const Rescaling<T> sketch(problem.rows);
      return PrunedSearch(problem, sketch, found, team).run(cycles);
    }
  } else if (cycles > 2500 + 8 * columns &&
             total > rows * (600.0 + 4 * columns) + 1e4 * columns + 1e6) {
    const Projection<T> sketch(problem.rows);
    if (sketch.share_kept() > 0.8) return PrunedSearch(problem, sketch, found, team).run(cycles);
  }
  return std::vector<char>(problem.queries.rows);
}

template <class T>
void search(const Problem<T>& problem, Neighbors found, Team& team) {
  const std::vector<char> answered = try_pruning(problem, found, team);
  Positions unanswered;
  for (Index query = 0; query < problem.queries.rows; ++query) {
    if (!answered[query]) unanswered.push_back(query);
  }
  screen_all_pairs(problem, unanswered, found, team);
}

// Ties go to the lower index, so only the first k + 1 copies of a row can be in an answer. In a
// self-search, the answer for the last of those is also the answer for all later copies.
template <class T>
void search_without_repeats(const Problem<T>& problem, Neighbors found, Team& team) {
  const Index k = found.indices.columns, columns = problem.rows.columns;
  const Thinned thinned = thin_repeats(problem.rows, k + 1, team);
  const Index kept = static_cast<Index>(thinned.kept.size());
  const Buffer<T> values(kept * columns);
  team.for_ranges(kept, columns, [&](Index start, Index stop) {
    for (Index row = start; row < stop; ++row) {
      std::copy_n(problem.rows.row(thinned.kept[row]), columns, &values[row * columns]);
    }
  });
  const Matrix<const T> rows{values.data(), kept, columns};
  const Matrix<const T> queries = problem.self ? rows : problem.queries;
  const Buffer<double> distances(queries.rows * k);
  const Buffer<Index> indices(queries.rows * k);
  search(Problem<T>{rows, queries, problem.self},
         {{distances.data(), queries.rows, k}, {indices.data(), queries.rows, k}}, team);
  team.for_ranges(problem.queries.rows, 2 * k, [&](Index start, Index stop) {
    for (Index query = start; query < stop; ++query) {
      const Index first = (problem.self ? thinned.stand_ins[query] : query) * k;
      for (Index rank = 0; rank < k; ++rank) {
        found.distances.row(query)[rank] = distances[first + rank];
        found.indices.row(query)[rank] = thinned.kept[indices[first + rank]];
      }
    }
  });
}

}  // namespace

template <InstructionSet, class T>
void find_neighbors(const Problem<T>& problem, Neighbors found, Team& team) {
  const Index queries = problem.queries.rows, rows = problem.rows.rows;
  if (queries <= 2 + std::log2(problem.rows.columns)) return search_directly(problem, found, team);
  // Without thinning, each query would measure every copy of its nearest row.
  const double copies = rows > 256 ? typical_copies(problem.rows) : 0;
  if (copies > 2 * found.indices.columns + 16 && copies * queries > 2 * rows) {
    return search_without_repeats(problem, found, team);
  }
  search(problem, found, team);
}

template void find_neighbors<kCompiledSet>(const Problem<float>&, Neighbors, Team&);
template void find_neighbors<kCompiledSet>(const Problem<double>&, Neighbors, Team&);

}  // namespace manifill
