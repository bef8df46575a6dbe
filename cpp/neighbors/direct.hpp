// The search that prepares nothing, for a few queries, and for those that no grid resolves.
#pragma once

#include <functional>
#include <limits>

#include "neighbors/distance.hpp"
#include "neighbors/nearest.hpp"
#include "simd/partial.hpp"

namespace manifill {
namespace {

// A squared distance in the rows' own precision. It is at most 1 + (d + 8) eps times the true one,
// plus what underflow rounds up.
template <class T>
inline T rough_square(const T* a, const T* b, Index columns) {
  constexpr int lanes = kLanes<T>, chains = 4;
  Vector<T> sums[chains] = {};
  Index at = 0;
  for (; at + chains * lanes <= columns; at += chains * lanes) {
    for (int chain = 0; chain < chains; ++chain) {
      const Vector<T> gap = load(a + at + chain * lanes) - load(b + at + chain * lanes);
      sums[chain] = multiply_add(gap, gap, sums[chain]);
    }
  }
  for (; at < columns; at += lanes) {
    const Vector<T> gap = load_first(a + at, columns - at) - load_first(b + at, columns - at);
    sums[0] = multiply_add(gap, gap, sums[0]);
  }
  return fold_lanes<T>((sums[0] + sums[1]) + (sums[2] + sums[3]), std::plus<>());
}

template <class T>
void offer_rows(const Problem<T>& problem, Index query, Index start, Index stop, Nearest& nearest) {
  const Matrix<const T> rows = problem.rows;
  const T* asked = problem.queries.row(query);
  const auto find_limit = [&] {
    const double margin = 1 + 2.0 * (rows.columns + 8) * std::numeric_limits<T>::epsilon();
    const double underflow = rows.columns * double{std::numeric_limits<T>::min()};
    return static_cast<T>(nearest.radius() * nearest.radius() * margin + underflow);
  };
  T limit = find_limit();
  for (Index row = start; row < stop; ++row) {
    if (rough_square(asked, rows.row(row), rows.columns) > limit) continue;
    if (problem.self && row == query) continue;
    if (nearest.offer({distance(asked, rows.row(row), rows.columns), row})) limit = find_limit();
  }
}

// Threads share out the rows, and their lists are merged at the end.
template <class T>
void search_together(const Problem<T>& problem, Span<const Index> asked, Neighbors found,
                     Team& team) {
  const Index rows = problem.rows.rows;
  // Every query reads a batch of rows while it is in the first-level cache.
  const Index batch = divide_up(2048, problem.rows.columns), step = 32 * batch;
  NearestLists nearest(team.size() * asked.size, found.indices.columns);
  for (Index list = 0; list < team.size() * asked.size; ++list) nearest.start(list);
  team.for_each(divide_up(rows, step), [&](Index task, int thread) {
    for (Index start = task * step; start < std::min(rows, (task + 1) * step); start += batch) {
      for (Index at = 0; at < asked.size; ++at) {
        offer_rows(problem, asked[at], start, std::min(rows, start + batch),
                   nearest[thread * asked.size + at]);
      }
    }
  });
  for (Index at = 0; at < asked.size; ++at) {
    for (int thread = 1; thread < team.size(); ++thread) {
      for (const Neighbor met : nearest[thread * asked.size + at].held()) nearest[at].offer(met);
    }
    nearest[at].write(found, asked[at]);
  }
}

template <class T>
void search_directly(const Problem<T>& problem, const Positions& asked, Neighbors found,
                     Team& team) {
  constexpr Index kTogether = 16;
  for (Index start = 0, count = static_cast<Index>(asked.size()); start < count;
       start += kTogether) {
    search_together(problem, {&asked[start], std::min(kTogether, count - start)}, found, team);
  }
}

}  // namespace
}  // namespace manifill
