// The one interpolation behind the whole SMOTE family.
#pragma once

#include <limits>

#include "synthesis/snap/apply.hpp"
#include "tables/blocks.hpp"

namespace manifill {

// The new row is seed + fraction * (partner - seed).
struct Step {
  Index seed;
  Index partner;
  double fraction;
};

// The steps of consecutive new rows, the first of which is number `start` in its stream.
struct Steps {
  Span<const Index> seeds;     // for each new row
  Span<const Index> partners;  // the candidates of all seeds
  Matrix<const Index> spans;   // for each seed: its first candidate, and how many it has
  Span<const double> reach;    // for each candidate: the largest fraction; empty means 1
  Key key;
  Index start;

  // Those of `count` rows from `first` on. A loop for each stage lets the hashing become vector
  // code, and many rows' look-ups wait for memory at once.
  void choose(Index first, Index count, Index* __restrict chosen,
              double* __restrict fractions) const {
    for (Index row = 0; row < count; ++row) {
      const Key bits = derive(key, start + first + row);
      chosen[row] = static_cast<Index>(bits);
      fractions[row] = unit_interval(scramble(bits));
    }
    for (Index row = 0; row < count; ++row) {
      const Index* span = spans.row(seeds[first + row]);
      chosen[row] = span[0] + below(span[1], static_cast<Key>(chosen[row]));
    }
    for (Index row = 0; reach.size && row < count; ++row) fractions[row] *= reach[chosen[row]];
    for (Index row = 0; row < count; ++row) chosen[row] = partners[chosen[row]];
  }

  Step operator[](Index row) const {
    Step step{seeds[row], 0, 0};
    choose(row, 1, &step.partner, &step.fraction);
    return step;
  }
};

// These are for numbers or vectors of them. A missing seed value stays missing; a missing partner
// value leaves the seed's.

// Neither rounding nor overflow takes the result outside its parents.
template <class Value, class T>
inline Value point_between(Value seed, Value partner, T fraction) {
  partner = partner == partner ? partner : seed;
  // Equal values never bound the point, so it does not matter which zero each of these picks.
  const Value low = seed < partner ? seed : partner, high = seed > partner ? seed : partner;
  Value point = seed + fraction * (partner - seed);
  point = low > point ? low : point;
  return high < point ? high : point;
}

// For a fraction outside 0 to 1. The result stops at the largest finite number.
template <class Value, class T>
inline Value point_beyond(Value seed, Value partner, T fraction) {
  partner = partner == partner ? partner : seed;
  const Value largest = Value{} + std::numeric_limits<T>::max(), gap = partner - seed;
  const Value by_halves = 2 * (seed / 2 + fraction * (partner / 2 - seed / 2));
  Value point = gap - gap == 0 ? seed + fraction * gap : by_halves;
  point = -largest > point ? -largest : point;
  return largest < point ? largest : point;
}

// Calls use(point), where point(seed, partner) gives the new values at this fraction.
template <class T, class Use>
inline void with_point_at(T fraction, const Use& use) {
  if (fraction < 0 || fraction > 1) {
    use([=](auto seed, auto partner) { return point_beyond(seed, partner, fraction); });
  } else {
    use([=](auto seed, auto partner) { return point_between(seed, partner, fraction); });
  }
}

// Writes the new rows to targets of any type and layout, snapping them on the way if asked.
template <InstructionSet, class T>
void interpolate(Matrix<const T> rows, const Steps& steps, const Snapping<T>* snapping,
                 const Blocks& targets, Team& team);

}  // namespace manifill
