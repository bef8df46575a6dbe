// Searches again for the queries that a grid did not suit, in groups that have their own grids.
//
// Each query comes as a Neighbor: its index, and a radius within which it has k rows.
#pragma once

#include "neighbors/direct.hpp"
#include "neighbors/screen.hpp"

namespace manifill {
namespace {

inline Positions positions_of(const std::vector<Neighbor>& queries) {
  Positions positions;
  for (const Neighbor query : queries) positions.push_back(query.index);
  return positions;
}

inline Positions unanswered_positions(const std::vector<char>& answered) {
  Positions positions;
  positions.reserve(std::count(answered.begin(), answered.end(), false));
  for (std::size_t at = 0; at < answered.size(); ++at) {
    if (!answered[at]) positions.push_back(at);
  }
  return positions;
}

template <class T>
class Regrouping {
 public:
  Regrouping(const Problem<T>& problem, std::vector<Neighbor> waiting, Neighbors found, Team& team)
      : problem_(problem), waiting_(std::move(waiting)), found_(found), team_(team) {}

  void run() {
    constexpr int kMostSmallGroups = 16, kMostFailures = 2;
    std::sort(waiting_.begin(), waiting_.end());
    for (int small = 0, failures = 0; !waiting_.empty() && small < kMostSmallGroups;) {
      const Group group = take_group();
      const Positions among = rows_within_reach(group);
      Positions asked = positions_of(group.queries);
      if (is_best_direct(problem_, static_cast<Index>(asked.size()))) {
        ++small;
      } else if (failures < kMostFailures) {
        asked = screen(asked, among);
        failures += 2 * asked.size() > group.queries.size();
      }
      DirectSearch<T>(problem_, asked, among, found_, team_).run();
    }
    DirectSearch<T>(problem_, positions_of(waiting_), problem_.rows.rows, found_, team_).run();
  }

 private:
  struct Group {
    const T* leader;
    std::vector<Neighbor> queries;
    double reach;  // All their neighbours are this near the leader.
  };

  // The query of the largest radius leads those that lie near it and whose radii are not much
  // smaller. Wide rows need more precision, as their distances are more alike.
  Group take_group() {
    const Index columns = problem_.rows.columns;
    const double spread = std::clamp(64 / std::sqrt(columns), 2.0, 16.0);
    const double radius = waiting_.back().distance;
    Group group{problem_.queries.row(waiting_.back().index), {}, 0};
    std::vector<Neighbor> rest;
    for (const Neighbor query : waiting_) {
      const bool is_smaller = query.distance < radius / spread;
      const double gap =
          is_smaller ? 0 : distance(problem_.queries.row(query.index), group.leader, columns);
      if (is_smaller || gap > radius * spread) {
        rest.push_back(query);
      } else {
        group.queries.push_back(query);
        group.reach = std::max(group.reach, gap + query.distance);
      }
      if (query.index % 256 == 0) team_.poll();
    }
    waiting_ = std::move(rest);
    return group;
  }

  // Rows that are much shorter than the queries form a crowd, whose distances no grid tells apart.
  // It comes last, so that the other rows can rule it out first.
  Positions rows_within_reach(const Group& group) const {
    const Matrix<const T> rows = problem_.rows;
    const double reach = 1.001 * group.reach + std::numeric_limits<double>::min();
    std::vector<double> gaps(rows.rows);
    team_.for_ranges(rows.rows, rows.columns + 16, [&](Index start, Index stop) {
      for (Index row = start; row < stop; ++row)
        gaps[row] = distance(rows.row(row), group.leader, rows.columns);
    });
    Positions near;
    for (Index row = 0; row < rows.rows; ++row) {
      if (gaps[row] <= reach) near.push_back(row);
    }
    double sample[15];
    for (int draw = 0; draw < 15; ++draw)
      sample[draw] = gaps[near[sampled_position(draw, near.size())]];
    std::nth_element(sample, sample + 7, sample + 15);
    std::stable_partition(near.begin(), near.end(), [&](Index row) {
      return std::abs(gaps[row] - sample[7]) > 1e-3 * sample[7];
    });
    return near;
  }

  // Returns the queries that gave up again.
  Positions screen(const Positions& asked, const Positions& among) const {
    const auto sample = [&](Index draw) {
      return problem_.queries.row(asked[sampled_position(draw, asked.size())]);
    };
    const Grid<T> grid(sample, problem_.rows.columns);
    return positions_of(
        Screen(problem_, asked, among, grid, found_, team_, found_.indices.columns).run());
  }

  const Problem<T>& problem_;
  std::vector<Neighbor> waiting_;
  const Neighbors found_;
  Team& team_;
};

}  // namespace
}  // namespace manifill
