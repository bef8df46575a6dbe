// The one interpolation behind the whole SMOTE family.
#pragma once

#include "simd/dispatch.hpp"
#include "synthesis/random.hpp"
#include "threads.hpp"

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

  Step operator[](Index row) const {
    const Key bits = derive(key, start + row);
    const Index* span = spans.row(seeds[row]);
    const Index candidate = span[0] + below(span[1], bits);
    const double fraction = unit_interval(scramble(bits));
    return {seeds[row], partners[candidate], reach.size ? fraction * reach[candidate] : fraction};
  }
};

// For numbers or vectors of them. A missing seed value stays missing; a missing partner value
// leaves the seed's. Neither rounding nor overflow takes the result outside its parents.
template <class Value, class T>
inline Value point_between(Value seed, Value partner, T fraction) {
  partner = partner == partner ? partner : seed;
  const Value low = seed < partner ? seed : partner, high = seed < partner ? partner : seed;
  Value point = seed + fraction * (partner - seed);
  if (fraction < 0 || fraction > 1) return point;
  point = low > point ? low : point;
  return high < point ? high : point;
}

template <InstructionSet, class T>
void interpolate(Matrix<const T> rows, const Steps& steps, Matrix<T> out, Team& team);

}  // namespace manifill
