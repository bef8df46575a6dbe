// The one nearest of a few narrow rows, as when points are assigned to centres.
//
// Each query has a lane, and keeps its two lowest keys without a branch. A key is a rough square's
// score with the row in place of its last bits. If the second is too close to call, the query is
// left to another search.
#pragma once

#include "neighbors/distance.hpp"
#include "neighbors/rough.hpp"
#include "neighbors/search.hpp"
#include "simd/partial.hpp"

namespace manifill {
namespace {

template <class T>
class ClosestSearch {
 public:
  static bool suits(const Problem<T>& problem, Index k) {
    const Index rows = problem.rows.rows, columns = problem.rows.columns;
    const bool beats_tree = rows * (columns + 2) <= 768 * kLanes<T>;
    return k == 1 && !problem.self && columns <= kNarrowColumns && rows <= kMostRows &&
           beats_tree && problem.queries.rows >= kTogether;
  }

  ClosestSearch(const Problem<T>& problem, Neighbors found)
      : problem_(problem), found_(found), rough_(problem.rows.columns) {}

  // Says which queries were answered.
  std::vector<char> run(Team& team) const {
    const Index queries = problem_.queries.rows;
    std::vector<char> answered(queries);
    team.for_ranges(queries, 64 + problem_.rows.rows, [&](Index start, Index stop) {
      for (; start < stop; start += kTogether) {
        const Keys keys = find_keys(start, stop);
        for (Index at = 0; at < std::min(kTogether, stop - start); ++at) {
          answered[start + at] = answer(start + at, keys.best[at], keys.second[at]);
        }
      }
    });
    return answered;
  }

 private:
  static constexpr Score kMostRows = 1024;
  static constexpr Index kTogether = 4 * kLanes<T>;

  struct Keys {
    Score best[kTogether], second[kTogether];
  };

  Keys find_keys(Index start, Index stop) const {
    constexpr int parts = kTogether / kLanes<T>, lanes = kLanes<Score>;
    const Index columns = problem_.rows.columns;
    alignas(64) T values[kNarrowColumns][kTogether];
    for (Index at = 0; at < kTogether; ++at) {
      const T* query = problem_.queries.row(std::min(start + at, stop - 1));
      for (Index column = 0; column < columns; ++column) values[column][at] = query[column];
    }
    Integers best[kTogether / lanes], second[kTogether / lanes];
    for (int at = 0; at < kTogether / lanes; ++at) best[at] = second[at] = broadcast(kNoScore);
    for (Score row = 0; row < problem_.rows.rows; ++row) {
      Vector<T> sums[parts];
      square_gaps(&values[0][0], kTogether, problem_.rows.row(row), columns, sums);
      for (int at = 0; at < kTogether / lanes; ++at) {
        const Integers key =
            ((Integers)as_floats(sums + at * lanes / kLanes<T>) & -kMostRows) | row;
        second[at] = minimum(second[at], maximum(best[at], key));
        best[at] = minimum(best[at], key);
      }
    }
    Keys keys;
    std::memcpy(keys.best, best, sizeof best);
    std::memcpy(keys.second, second, sizeof second);
    return keys;
  }

  bool answer(Index query, Score best, Score second) const {
    const Index row = best % kMostRows;
    const double gap =
        distance(problem_.queries.row(query), problem_.rows.row(row), problem_.rows.columns);
    *found_.distances.row(query) = gap;
    *found_.indices.row(query) = row;
    return (second & -kMostRows) > rough_.limit_for_distance(gap);
  }

  const Problem<T>& problem_;
  const Neighbors found_;
  const RoughBound<T> rough_;
};

}  // namespace
}  // namespace manifill
