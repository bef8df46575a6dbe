// How long the engines take, in nanoseconds on one thread. Only the ratios matter, and only for
// speed. benchmarks/search_costs.py measures the constants.
#pragma once

#include "search/engines.hpp"

namespace manifill::cost {

// A fixed part, and one for each column or axis.
struct Linear {
  double fixed, each;

  constexpr double operator()(double count) const { return fixed + each * count; }
};

// For a row or a pair of rows.
constexpr Linear kMeasureInOrder{6, 0.085};
constexpr Linear kMeasureAnywhere{15, 0.15};
constexpr Linear kQuantise{23, 0.25};
constexpr Linear kProject{0, 0.9};
constexpr Linear kBuildTree{45, 1.2};
// For a vector of pairs in a screen: of plain rows, and of rows with gaps or codes.
constexpr Linear kScore{0.65, 0.075}, kScoreMixed{2.2, 0.19};
// For a row that enters a query's shortlist.
constexpr double kShortlist = 18;
// For a step of a query's walk through a tree, by the vectors that a row's axes fill. Entering
// a block of leaves takes about half as long as a node.
constexpr Linear kOpenNode{25, 20};
constexpr Linear kOpenLeaf{2, 10};
// For a whole call.
constexpr double kStartScreen = 8e3;
constexpr Linear kFindDirections{1e4, 900};

inline double lanes() { return 4 << static_cast<int>(active_instruction_set()); }
inline double width(const Rows& rows) { return rows.columns + rows.codes.columns; }

// These are for all of `queries`.

inline double direct(const Problem& problem, double queries) {
  return queries * problem.among.size * kMeasureInOrder(width(problem.rows()) * 16 / lanes());
}

// A self-search scores each pair once for both of its rows.
inline double pairs(const Problem& problem, double queries) {
  return queries * problem.among.size / (problem.is_self && queries == problem.among.size ? 2 : 1);
}

// The shortlist's turnover grows with the logarithm of the rows.
inline double candidate(const Problem& problem) {
  return kShortlist * std::log(2 + problem.among.size / 512.0) +
         kMeasureAnywhere(width(problem.rows()));
}

inline double screen(const Problem& problem, double queries) {
  const double columns = width(problem.rows());
  const bool is_mixed = problem.has_gaps() || problem.rows().codes.columns > 0;
  return kStartScreen + (problem.among.size + queries) * kQuantise(columns) +
         pairs(problem, queries) * (is_mixed ? kScoreMixed : kScore)(columns) / lanes() +
         queries * (problem.k() + 1) * candidate(problem);
}

}  // namespace manifill::cost
