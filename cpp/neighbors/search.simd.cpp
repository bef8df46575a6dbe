// Chooses how to search. Every way ends in the same distances, so the choice changes only the time.
#include "neighbors/search.hpp"

#include <numeric>

#include "neighbors/closest.hpp"
#include "neighbors/coarse_grid.hpp"
#include "neighbors/direct.hpp"
#include "neighbors/pruned.hpp"
#include "neighbors/regroup.hpp"
#include "neighbors/repeats.hpp"
#include "neighbors/screen.hpp"
#include "neighbors/sparse.hpp"

namespace manifill {
namespace {

// Draws from the rows and the asked queries.
template <class T>
auto mixed_sample(const Problem<T>& problem, Selection asked) {
  return [&problem, asked](Index draw) {
    return draw % 3 != 0 ? problem.rows.row(sampled_position(draw, problem.rows.rows))
                         : problem.queries.row(asked[sampled_position(draw, asked.size())]);
  };
}

// How many rows a query will have to measure on this grid, by a trial among some rows. The
// trial's answers are overwritten later.
template <class T>
double count_contenders(const Problem<T>& problem, const Positions& asked,
                        const CoarseGrid<T>& grid, Neighbors found, Team& team) {
  constexpr Index kTrials = 24;
  const Index k = found.indices.columns, rows = std::min(problem.rows.rows, 1000 + 20 * k);
  Positions some(kTrials), among(rows);
  for (Index at = 0; at < kTrials; ++at) some[at] = asked[at * asked.size() / kTrials];
  for (Index at = 0; at < rows; ++at) among[at] = at * problem.rows.rows / rows;
  Screen screen(problem, some, among, grid, found, team, 32 * k);
  if (screen.run().size() > kTrials / 8) return HUGE_VAL;
  // Among more rows the neighbours lie farther out in the tail, where it is steeper.
  const double steepening = std::log(1.0 * problem.rows.rows / k) / std::log(1.0 * rows / k);
  return k * std::pow(std::max(1.0, screen.contenders() / k), std::pow(steepening, 0.6));
}

// Returns the queries that are left. Costs are in cycles: `saved` by a query, `each` contender.
template <class T>
Positions try_coarse_grid(const Problem<T>& problem, Positions asked, Neighbors found, Team& team) {
  const Index count = static_cast<Index>(asked.size()), k = found.indices.columns;
  const Index rows = problem.rows.rows, columns = problem.rows.columns;
  const double pairs = problem.self && count == rows ? rows / 2 : rows;
  const double saved = pairs * (columns - 16) / (7.0 * kLanes<float>);
  const double each = 40 * std::log(2.0 + rows / kBlockRows) + 50 + columns * sizeof(T) / 8.0;
  if (columns > CoarseGrid<T>::kMostColumns || count < 500 || saved < 1.5 * k * each) return asked;
  const CoarseGrid<T> grid(mixed_sample(problem, asked), columns);
  const double contenders = count_contenders(problem, asked, grid, found, team);
  // Longer shortlists would take much more memory than the rows and the answers.
  const bool fits = contenders < 3 * k + 16 + columns / 8;
  if (!fits || saved < (contenders - k) * each) return asked;
  return positions_of(Screen(problem, asked, rows, grid, found, team, 1.3 * contenders).run());
}

// Roughly what the screen spends on a query: its scores, and the churn of its shortlist.
template <class T>
double screen_cycles(const Problem<T>& problem, Index k) {
  const double rows = problem.rows.rows, columns = problem.rows.columns;
  const double pairs = problem.self ? rows / 2 : rows;
  return pairs * (2.5 + columns / 3.2) / kLanes<float> + 300 +
         k * (70 * std::log(2 + rows / kBlockRows) + 70 + columns / 2);
}

// Among sparse rows, the k-th nearest ties with all that share as many unusual values with a query.
template <class T>
double tie_cycles(const Problem<T>& problem, Index k, Sparsity sparsity) {
  if (!sparsity.has_ties) return 0;
  const double columns = problem.rows.columns, values = sparsity.unusual_values;
  return std::min<double>(problem.rows.rows, k * columns / (values * values)) *
         (60 + 0.6 * columns);
}

// Says which queries were answered. A tree is tried only if all pairs take more cycles for a query
// than a lucky walk would, and more in all than sketching and building do.
template <class T>
std::vector<char> try_pruning(const Problem<T>& problem, double cycles, Neighbors found,
                              Team& team) {
  const Index rows = problem.rows.rows, columns = problem.rows.columns;
  const double total = cycles * problem.queries.rows;
  if (columns <= kFewAxes) {
    if (rows > 64 * columns && cycles > 200 * columns && total > kBuildCycles * rows) {
      const Rescaling<T> sketch(problem.rows);
      return PrunedSearch(problem, sketch, found, team).run(cycles);
    }
  } else if (cycles > 1800 + 8 * columns &&
             total > rows * (600.0 + 4 * columns) + 1e4 * columns + 1e6) {
    const Projection<T> sketch(problem.rows);
    if (sketch.share_kept() > 0.8) return PrunedSearch(problem, sketch, found, team).run(cycles);
  }
  return std::vector<char>(problem.queries.rows);
}

// The same, for the searches that may beat one of all pairs.
template <class T>
std::vector<char> try_shortcuts(const Problem<T>& problem, double cycles, Neighbors found,
                                Team& team) {
  const Index columns = problem.rows.columns;
  const double tree_cycles = columns <= kFewAxes ? 200 + 150 * columns : HUGE_VAL;
  if (ClosestSearch<T>::cycles(problem, found.indices.columns) < std::min(cycles, tree_cycles)) {
    const Grid<T> grid(mixed_sample(problem, problem.queries.rows), columns);
    const ClosestSearch<T> closest(problem, grid, found);
    if (closest.is_decisive()) return closest.run(team);
  }
  return try_pruning(problem, cycles, found, team);
}

// Says whether the queries were answered, at about `most_cycles` each or less.
template <class T>
bool try_sparse(const Problem<T>& problem, const Positions& asked, Sparsity sparsity,
                double most_cycles, Neighbors found, Team& team) {
  return !asked.empty() &&
         SparseSearch<T>::cycles(problem, asked.size(), sparsity.unusual_values) < most_cycles &&
         SparseSearch<T>(problem, asked, found, team).run(most_cycles);
}

// `asked` lists queries in rising order.
template <class T>
void search_all_pairs(const Problem<T>& problem, Positions asked, Sparsity sparsity,
                      Neighbors found, Team& team) {
  const Index rows = problem.rows.rows, k = found.indices.columns;
  const double cycles = screen_cycles(problem, k);
  if (try_sparse(problem, asked, sparsity, cycles + tie_cycles(problem, k, sparsity), found, team))
    return;
  if constexpr (kHasByteProducts) {
    if (!sparsity.has_ties) asked = try_coarse_grid(problem, std::move(asked), found, team);
  }
  // All queries of a self-search share their pairs, so they cost only as much as half.
  if (problem.self && 3 * static_cast<Index>(asked.size()) > 2 * rows) {
    asked.resize(rows);
    std::iota(asked.begin(), asked.end(), 0);
  }
  if (is_best_direct(problem, asked.size()))
    return DirectSearch<T>(problem, asked, rows, found, team).run();
  const Grid<T> grid(mixed_sample(problem, asked), problem.rows.columns);
  std::vector<Neighbor> unanswered = Screen(problem, asked, rows, grid, found, team, k).run();
  // Regrouping costs several screens.
  if (try_sparse(problem, positions_of(unanswered), sparsity, 4 * cycles, found, team)) return;
  Regrouping<T>(problem, std::move(unanswered), found, team).run();
}

template <class T>
void search(const Problem<T>& problem, Neighbors found, Team& team) {
  const Index k = found.indices.columns;
  const Sparsity sparsity(problem.rows);
  const double cycles =
      std::min(screen_cycles(problem, k),
               SparseSearch<T>::cycles(problem, problem.queries.rows, sparsity.unusual_values));
  const std::vector<char> answered = try_shortcuts(problem, cycles, found, team);
  search_all_pairs(problem, unanswered_positions(answered), sparsity, found, team);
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
  // Without thinning, each query would measure every copy of its nearest row.
  const double copies = rows > 256 && queries > 16 ? typical_copies(problem.rows) : 0;
  if (copies > 2 * found.indices.columns + 16 && copies * queries > 2 * rows) {
    return search_without_repeats(problem, found, team);
  }
  search(problem, found, team);
}

template void find_neighbors<kCompiledSet>(const Problem<float>&, Neighbors, Team&);
template void find_neighbors<kCompiledSet>(const Problem<double>&, Neighbors, Team&);

}  // namespace manifill
