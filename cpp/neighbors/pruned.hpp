// The search that skips most pairs: a tree or a line over a sketch proposes rows, and distances
// decide.
//
// How well that works depends on the data, so each query counts its work. If a few trial queries
// cost more than screening all pairs would, the search is left to the screen, and so is any one
// query that later proves far too costly.
#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "neighbors/line.hpp"
#include "neighbors/nearest.hpp"
#include "neighbors/sketch.hpp"
#include "neighbors/tree.hpp"

namespace manifill {
namespace {

// For each row, to build a tree.
constexpr double kBuildCycles = 300;

template <class T, class Sketch>
class PrunedSearch {
 public:
  using Coordinate = typename Sketch::Coordinate;

  PrunedSearch(const Problem<T>& problem, const Sketch& sketch, Neighbors found, Team& team)
      : problem_(problem),
        sketch_(sketch),
        found_(found),
        team_(team),
        row_points_(draw(problem.rows)),
        query_points_(problem.self ? Buffer<Coordinate>() : draw(problem.queries)),
        nearest_(team.size(), found.indices.columns),
        answered_(problem.queries.rows) {}

  // Answers those queries that it can, given the cycles for which the screen would answer one.
  std::vector<char> run(double screen_cycles) {
    const Matrix<const Coordinate> points{row_points_.data(), problem_.rows.rows, sketch_.axes()};
    if (const std::optional<Index> axis = dominant_axis(points)) {
      const Line<Coordinate> line(points, *axis, team_);
      const double tree_cycles = 600 + 2 * (found_.indices.columns + 2) * row_cycles(problem_);
      const double cycles = trial_cycles(line, tree_cycles);
      if (cycles < tree_cycles) {
        answer_rest(line, cycles, tree_cycles);
        // Queries in a clump along the line need a tree after all, unless they are few.
        const Index left = std::count(answered_.begin(), answered_.end(), false);
        if (left * screen_cycles < kBuildCycles * points.rows) return std::move(answered_);
      }
    }
    const Tree<Coordinate> tree(points, team_);
    const double cycles = trial_cycles(tree, screen_cycles);
    if (cycles > screen_cycles) return std::vector<char>(problem_.queries.rows);
    answer_rest(tree, cycles, screen_cycles);
    return std::move(answered_);
  }

 private:
  static constexpr int kBatchRows = 6;

  static Index row_cycles(const Problem<T>& problem) {
    return 60 + problem.rows.columns * static_cast<Index>(sizeof(T)) / 6;
  }

  // A guide is a tree or a line.
  template <class Guide>
  void answer_rest(const Guide& guide, double cycles, double rival_cycles) {
    constexpr Index kQueriesPerTask = 64, kCachedBytes = 1 << 19;
    const Index queries = problem_.queries.rows;
    // Queries in spatial order find their leaves and rows in the cache, as any do in a small table.
    std::optional<SpatialOrder<Coordinate>> query_order;
    const SpatialOrder<Coordinate>* order = problem_.self ? &guide.order() : nullptr;
    if (!order && problem_.rows.rows * problem_.rows.columns * sizeof(T) > kCachedBytes) {
      order =
          &query_order.emplace(Matrix<const Coordinate>{points(), queries, sketch_.axes()}, team_);
    }
    // Only failures are noted, or threads would fight over the flags' cache lines.
    const auto were_answered = std::exchange(answered_, std::vector<char>(queries, true));
    const double most_cycles = 4 * rival_cycles;
    const Index step = std::clamp<Index>(2e7 / cycles, 1, kQueriesPerTask);
    team_.for_each(divide_up(queries, step), [&](Index task, int thread) {
      for (Index place = task * step; place < std::min(queries, (task + 1) * step); ++place) {
        const Index query = order ? (*order)[place] : place;
        if (were_answered[query]) continue;
        if (order) prefetch((*order)[std::min(place + 4, queries - 1)]);
        if (answer(guide, query, place, most_cycles, nearest_.start(thread)) > most_cycles)
          answered_[query] = false;
      }
    });
  }

  // One query's way through a guide. Cycle counts are fitted to timings, and need only be rough.
  struct Walk {
    const Problem<T>& problem;
    const T* query;
    Index own_row, own_place;  // Or -1.
    Bound bound;
    Nearest& nearest;
    Index wanted, axis_vectors, cycles_left;
    double reach = HUGE_VAL;
    float limit = HUGE_VALF;
    Index waiting[kBatchRows] = {}, count = 0;

    void open_node() { spend(80 + 3 * axis_vectors); }
    void open_leaves(Index count) { spend(40 + count * (10 + 2 * axis_vectors)); }

    // Says whether the reach may have fallen.
    __attribute__((always_inline)) bool meet(Index row) {
      prefetch_row(problem.rows, row);
      waiting[count] = row;
      count += row != own_row;
      if (count < kBatchRows) return false;
      measure();
      return true;
    }

    // Rows that are measured together do not wait for each other, or for memory.
    __attribute__((noinline)) void measure() {
      if (count == 0) return;
      const Index columns = problem.rows.columns;
      double distances[kBatchRows];
      for (Index at = 0; at < count; ++at) {
        distances[at] = distance(query, problem.rows.row(waiting[at]), columns);
      }
      for (Index at = 0; at < count; ++at) nearest.offer({distances[at], waiting[at]});
      reach = bound.reach(nearest.radius());
      limit = square_above(reach);
      spend(count * row_cycles(problem));
      count = 0;
    }

    void spend(Index cycles) {
      cycles_left -= cycles;
      if (cycles_left < 0) limit = -1;
    }
  };

  // What a query costs. The trial ends as soon as that is clearly more or less than a rival's cost.
  template <class Guide>
  double trial_cycles(const Guide& guide, double rival_cycles) {
    const Index queries = problem_.queries.rows, most = std::min<Index>(32, divide_up(queries, 16));
    double spent = 0;
    Index trials = 0;
    while (trials < most && std::abs(spent - trials * rival_cycles) < 7 * rival_cycles) {
      const Index place = sampled_position(trials++, queries);
      spent += answer(guide, problem_.self ? guide.order()[place] : place, place, 3 * rival_cycles,
                      nearest_.start(0));
      team_.poll();
    }
    return spent / trials;
  }

  Buffer<Coordinate> draw(Matrix<const T> rows) const {
    Buffer<Coordinate> points(rows.rows * sketch_.axes() + kMostAxes);
    std::fill_n(&points[rows.rows * sketch_.axes()], kMostAxes, 0);
    team_.for_ranges(rows.rows, 2 * rows.columns, [&](Index start, Index stop) {
      sketch_.draw(rows.slice(start, stop), &points[start * sketch_.axes()]);
    });
    return points;
  }

  const Coordinate* points() const { return (problem_.self ? row_points_ : query_points_).data(); }

  // Spatial order scatters the queries over the input and the output.
  __attribute__((always_inline)) void prefetch(Index query) const {
    prefetch_row(problem_.queries, query);
    __builtin_prefetch(points() + query * sketch_.axes());
    __builtin_prefetch(found_.distances.row(query));
    __builtin_prefetch(found_.distances.row(query + 1) - 1);
    __builtin_prefetch(found_.indices.row(query));
    __builtin_prefetch(found_.indices.row(query + 1) - 1);
  }

  // Returns the cycles spent, which are too many if it gave up.
  template <class Guide>
  double answer(const Guide& guide, Index query, Index place, double most_cycles,
                Nearest& nearest) {
    const T* asked = problem_.queries.row(query);
    const Index budget = static_cast<Index>(most_cycles), axes = sketch_.axes();
    Walk walk{problem_,
              asked,
              problem_.self ? query : -1,
              problem_.self ? place : -1,
              sketch_.bound(asked),
              nearest,
              found_.indices.columns + problem_.self,
              axes * 8 / kLanes<float>,
              budget};
    guide.search(points() + query * axes, walk);
    if (walk.cycles_left >= 0) nearest.write(found_, query);
    return budget - walk.cycles_left;
  }

  const Problem<T>& problem_;
  const Sketch& sketch_;
  const Neighbors found_;
  Team& team_;
  Buffer<Coordinate> row_points_, query_points_;
  NearestLists nearest_;
  std::vector<char> answered_;
};

}  // namespace
}  // namespace manifill
