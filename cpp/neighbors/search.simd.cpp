// Chooses how to search. Every way ends in the same distances, so the choice changes only the time.
#include "neighbors/search.hpp"

#include <array>

#include "neighbors/direct.hpp"
#include "neighbors/pruned.hpp"
#include "neighbors/repeats.hpp"
#include "neighbors/screen.hpp"

namespace manifill {
namespace {

// With so few queries, preparing a row would cost more than comparing it with each.
bool are_few(Index queries, Index columns) { return queries <= 2 + std::log2(columns); }

// Parts queries between one of them and the farthest from it. The second part is empty if all are
// equal.
template <class T>
std::array<Positions, 2> split_by_place(Matrix<const T> queries, const Positions& asked,
                                        Team& team) {
  const auto between = [&](Index a, Index b) {
    team.poll();
    return distance(queries.row(a), queries.row(b), queries.columns);
  };
  const Index near = asked[asked.size() / 2];
  Neighbor far{0, near};
  for (const Index query : asked) far = std::max(far, Neighbor{between(query, near), query});
  std::array<Positions, 2> parts;
  for (const Index query : asked) {
    parts[between(query, far.index) < between(query, near)].push_back(query);
  }
  return parts;
}

// `asked` lists queries in rising order. Those that the grid does not suit are split in two and
// searched again, each part on a grid of its own.
template <class T>
void search_all_pairs(const Problem<T>& problem, const Positions& asked, Neighbors found,
                      Team& team, int retries = 0) {
  constexpr int kMostRetries = 7;
  const Index count = static_cast<Index>(asked.size());
  if (retries > kMostRetries || are_few(count, problem.rows.columns)) {
    return search_directly(problem, asked, found, team);
  }
  const auto sample = [&](Index draw) {
    return retries == 0 && draw % 3 != 0
               ? problem.rows.row(sampled_position(draw, problem.rows.rows))
               : problem.queries.row(asked[sampled_position(draw, count)]);
  };
  const Unanswered unanswered =
      Screen<T>(problem, asked, Grid<T>(sample, problem.rows.columns), found, team).run();
  search_directly(problem, unanswered.unresolved, found, team);
  if (unanswered.misplaced.empty()) return;
  for (const Positions& part : split_by_place(problem.queries, unanswered.misplaced, team)) {
    search_all_pairs(problem, part, found, team, retries + 1);
  }
}

// Roughly what the screen spends on a query: its scores, and the churn of its shortlist.
template <class T>
double screen_cycles(const Problem<T>& problem, Index k) {
  const double rows = problem.rows.rows, columns = problem.rows.columns;
  const double pairs = problem.self ? rows / 2 : rows;
  return pairs * (2.5 + columns / 3.2) / kLanes<float> + 300 +
         k * (70 * std::log(2 + rows / kBlockRows) + 70 + columns / 2);
}

// Says which queries were answered. A tree is tried only if the screen spends more on a query than
// a lucky walk would, and more in all than sketching and building do. These are cycles too.
template <class T>
std::vector<char> try_pruning(const Problem<T>& problem, Neighbors found, Team& team) {
  const Index rows = problem.rows.rows, columns = problem.rows.columns;
  const double cycles = screen_cycles(problem, found.indices.columns);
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
  search_all_pairs(problem, unanswered, found, team);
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
  const double copies =
      rows > 256 && !are_few(queries, problem.rows.columns) ? typical_copies(problem.rows) : 0;
  if (copies > 2 * found.indices.columns + 16 && copies * queries > 2 * rows) {
    return search_without_repeats(problem, found, team);
  }
  search(problem, found, team);
}

template void find_neighbors<kCompiledSet>(const Problem<float>&, Neighbors, Team&);
template void find_neighbors<kCompiledSet>(const Problem<double>&, Neighbors, Team&);

}  // namespace manifill
