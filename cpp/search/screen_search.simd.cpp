// Chooses the quantisers for the screens of screen.hpp.
#include <numeric>

#include "search/byte_quantiser.hpp"
#include "search/costs.hpp"
#include "search/screen.hpp"

namespace manifill {
namespace {

// A query that gave up is kept as a Neighbor: its index, and a radius that holds its neighbours.
using Waiting = std::vector<Neighbor>;

RowList queries_of(const Waiting& waiting) {
  RowList queries;
  for (const Neighbor query : waiting) queries.push_back(query.index);
  return queries;
}

DenseRow sampled_row(const Rows& rows, Selection from, Index draw) {
  return rows.row(from[sampled_position(draw, from.size)]);
}

Sample rows_and_queries(const Problem& problem, const RowList& asked) {
  return [&](Index draw) {
    return draw % 3 != 0 ? sampled_row(problem.rows(), problem.among, draw)
                         : sampled_row(problem.queries(), selection_of(asked), draw);
  };
}

Problem only_among(Problem problem, const RowList& rows) {
  problem.among = selection_of(rows);
  return problem;
}

// How many rows a query will have to measure, by a trial among some rows. The trial's answers are
// overwritten later.
template <class Q>
double count_contenders(const Problem& problem, const RowList& asked, const Q& quantiser,
                        Team& team) {
  constexpr Index kTrials = 24;
  const Index k = problem.k(), all = problem.among.size, rows = std::min(all, 1000 + 20 * k);
  RowList some(kTrials), among(rows);
  for (Index at = 0; at < kTrials; ++at) some[at] = asked[at * asked.size() / kTrials];
  for (Index at = 0; at < rows; ++at) among[at] = problem.among[at * all / rows];
  const Problem trial = only_among(problem, among);
  Screen screen(trial, some, quantiser, 32 * k, team);
  if (screen.run().size() > kTrials / 8) return HUGE_VAL;
  // Among more rows the neighbours lie farther out in the tail, where it is steeper.
  const double steepening = std::log(1.0 * all / k) / std::log(1.0 * rows / k);
  return k * std::pow(std::max(1.0, screen.contenders() / k), std::pow(steepening, 0.6));
}

// Searches again for the queries that a quantiser did not suit, such as outliers and tight
// clusters. They go in groups, each with its own quantiser and among the rows near it.
class Regrouping {
 public:
  Regrouping(const Problem& problem, Waiting waiting, Team& team)
      : problem_(problem),
        between_queries_(distance_between<kCompiledSet>(problem.queries(), problem.queries(),
                                                        problem.distance.mismatch)),
        waiting_(std::move(waiting)),
        team_(team) {}

  // Returns the queries that are left once it stops paying.
  RowList run() {
    constexpr int kMostSmallGroups = 16, kMostFailures = 2;
    std::sort(waiting_.begin(), waiting_.end());
    for (int small = 0, failures = 0; !waiting_.empty() && small < kMostSmallGroups;) {
      const QueryGroup group = take_group();
      const RowList near = rows_within_reach(group);
      const Problem local = only_among(problem_, near);
      RowList asked = group.queries;
      if (cost::direct(problem_, asked.size()) < cost::screen(problem_, asked.size()) ||
          near.empty()) {
        ++small;
      } else if (failures < kMostFailures) {
        const Quantiser quantiser(
            [&](Index draw) { return sampled_row(local.queries(), selection_of(asked), draw); },
            local);
        asked = queries_of(Screen(local, asked, quantiser, local.k(), team_, true).run());
        failures += 2 * asked.size() > group.queries.size();
      }
      if (!asked.empty()) search_directly<kCompiledSet>(local, asked, team_);
    }
    return queries_of(waiting_);
  }

 private:
  struct QueryGroup {
    Index leader;
    RowList queries;
    double reach;  // All their neighbours are this near the leader.
  };

  // The query of the largest radius leads those that lie near it and whose radii are not much
  // smaller. Wide rows need more precision, as their distances are more alike.
  QueryGroup take_group() {
    const double spread = std::clamp(64 / std::sqrt(problem_.rows().columns), 2.0, 16.0);
    const double radius = waiting_.back().distance;
    QueryGroup group{waiting_.back().index, {}, 0};
    Waiting rest;
    for (const Neighbor query : waiting_) {
      const bool is_smaller = query.distance < radius / spread;
      const double apart = is_smaller ? 0 : between_queries_(group.leader, query.index);
      if (is_smaller || apart > radius * spread) {
        rest.push_back(query);
      } else {
        group.queries.push_back(query.index);
        group.reach = std::max(group.reach, apart + query.distance);
      }
      if (query.index % 256 == 0) team_.poll();
    }
    waiting_ = std::move(rest);
    if (problem_.has_gaps()) group.reach = HUGE_VAL;  // Gaps break the triangle inequality.
    return group;
  }

  RowList rows_within_reach(const QueryGroup& group) const {
    const Selection among = problem_.among;
    const double reach = 1.001 * group.reach + std::numeric_limits<double>::min();
    std::vector<double> distances(among.size);
    team_.for_ranges(among.size, problem_.rows().columns + 16, [&](Index start, Index stop) {
      for (Index at = start; at < stop; ++at)
        distances[at] = problem_.distance(group.leader, among[at]);
    });
    RowList near;
    for (Index at = 0; at < among.size; ++at) {
      if (distances[at] <= reach) near.push_back(among[at]);
    }
    return near;
  }

  const Problem& problem_;
  const Distance between_queries_;
  Waiting waiting_;
  Team& team_;
};

}  // namespace

template <InstructionSet set>
RowList screen_on_bytes(const Problem& problem, RowList asked, bool without_trial, Team& team) {
  if constexpr (set == InstructionSet::baseline) {
    return asked;  // It multiplies bytes no faster than 16-bit integers.
  } else {
    const Index columns = problem.rows().columns, k = problem.k();
    if (problem.has_gaps() || problem.rows().codes.columns > 0 ||
        columns > ByteQuantiser::kMostColumns) {
      return asked;
    }
    // Bytes halve the time to score, less a fixed part. That must pay for measuring more rows.
    constexpr Index kFewestQueries = 500, kColumnsToBreakEven = 16;
    const double saved = cost::pairs(problem, asked.size()) / asked.size() * cost::kScore.each / 2 *
                         (columns - kColumnsToBreakEven) / cost::lanes();
    const double affordable = k + saved / cost::candidate(problem);
    if (!without_trial && (asked.size() < kFewestQueries || affordable < 2.5 * k)) return asked;
    // Longer shortlists would take much more memory than the rows and the answers.
    const double most = 3 * k + 16 + columns / 8;
    // A type that depends on `set` keeps the baseline from compiling byte products, which it lacks.
    const std::enable_if_t<set != InstructionSet::baseline, ByteQuantiser> quantiser(
        rows_and_queries(problem, asked), columns);
    const double contenders =
        without_trial ? most : count_contenders(problem, asked, quantiser, team);
    if (!without_trial && !(contenders < std::min(most, affordable))) return asked;
    return queries_of(Screen(problem, asked, quantiser, 1.3 * contenders, team).run());
  }
}

template <InstructionSet>
RowList screen(const Problem& problem, RowList asked, Team& team) {
  const Index all = problem.queries().count;
  if (cost::screen(problem, all) < cost::screen(problem, asked.size())) {  // as in a self-search
    asked.resize(all);
    std::iota(asked.begin(), asked.end(), 0);
  }
  const Quantiser quantiser(rows_and_queries(problem, asked), problem);
  return Regrouping(problem, Screen(problem, asked, quantiser, problem.k(), team).run(), team)
      .run();
}

template RowList screen_on_bytes<kCompiledSet>(const Problem&, RowList, bool, Team&);
template RowList screen<kCompiledSet>(const Problem&, RowList, Team&);

}  // namespace manifill
