// Rounds cells at random to their columns' limits, for *.simd.cpp files.
//
// Dense rows are rounded a few at a time, down one strip of columns after another. A strip is as
// wide as a vector, so its limits stay in registers, and it gets the shortest formula that serves
// all its columns. Each formula gives a cell the same value as the general one.
#pragma once

#include "synthesis/cells.hpp"
#include "synthesis/snap/apply.hpp"

namespace manifill {
namespace {

constexpr Index kMostRowsAtOnce = 128;

// So many rows stay in the first-level cache, and the processor can follow each of them.
inline Index rows_at_once(Index width) {
  return std::clamp<Index>(2048 / width / 16 * 16, 16, kMostRowsAtOnce);
}

inline void fill_keys(Key key, Index first, Index count, Key* keys) {
  for (Index row = 0; row < count; ++row) keys[row] = derive(key, first + row);
}

inline float floor_of(float value) { return __builtin_floorf(value); }
inline double floor_of(double value) { return __builtin_floor(value); }

template <class V>
MANIFILL_INLINE V floor_of(V values) {
  V floors{};
  for (unsigned lane = 0; lane < sizeof values / sizeof values[0]; ++lane) {
    floors[lane] = floor_of(values[lane]);
  }
  return floors;
}

// For a number or a vector of them.
template <Need need, class V>
MANIFILL_INLINE V round_at_random(V value, V chance, const Limits<V>& limits) {
  const auto& [low, high, scale, origin, precision] = limits;
  const V zero{}, one = zero + 1;
  if constexpr (need == kNothing) return value;
  if constexpr (need == kWhole) {
    const V below = floor_of(value);
    value = scale != 0 ? below + (value - below > chance ? one : zero) : value;
  } else if constexpr (need == kTwoValues) {
    const V end = (value - origin) * scale > minimum(chance, one - precision) ? high : low;
    value = (scale != 0) & (value == value) ? end : value;
  } else if constexpr (need == kAnySteps) {
    const V place = (value - origin) * scale, below = floor_of(place);
    const V error = precision * maximum(place, -place), margin = minimum(error, one / 2);
    chance = minimum(maximum(chance, margin), one - margin);
    const V rounded = origin + (below + (place - below > chance ? one : zero)) / scale;
    value = (scale != 0) & (error < 1) ? rounded : value;
  }
  return minimum(high, maximum(low, value));
}

// Calls use(need), with the need as a constant.
template <class Use>
MANIFILL_INLINE void with_need(Need need, const Use& use) {
  if (need == kNothing) return use(std::integral_constant<Need, kNothing>{});
  if (need == kBounds) return use(std::integral_constant<Need, kBounds>{});
  if (need == kWhole) return use(std::integral_constant<Need, kWhole>{});
  if (need == kTwoValues) return use(std::integral_constant<Need, kTwoValues>{});
  use(std::integral_constant<Need, kAnySteps>{});
}

template <int lanes, class T>
Need need_of(Cells<lanes> strip, const Snapping<T>& snapping) {
  unsigned all = kNothing;
  for (int lane = 0; lane < lanes; ++lane) all |= snapping.needs[strip.first + lane];
  return static_cast<Need>(all);
}

template <int lanes, class T>
Limits<Vector<T, lanes>> limits_of(Cells<lanes> strip, const Snapping<T>& snapping) {
  const auto of = [&](Limit limit) { return strip.read(&snapping.dense[limit * snapping.width]); };
  return {of(kLow), of(kHigh), of(kScale), of(kOrigin), of(kPrecision)};
}

}  // namespace
}  // namespace manifill
