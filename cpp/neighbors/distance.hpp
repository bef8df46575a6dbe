// The distance that decides every search, for *.simd.cpp files.
//
// Its bits depend on the two rows alone: the squares are added in float64, without fusing, in one
// fixed order. That is the order of NumPy's pairwise sum, so that near-ties fall as they do in a
// direct search written with NumPy.
#pragma once

#include <cmath>

#include "infra/simd/four_sums.hpp"
#include "infra/simd/lanes.hpp"
#include "infra/views.hpp"

namespace manifill {
namespace {

constexpr int kPartialSums = 8;
constexpr Index kLongestRun = 128;

// Where more columns than that are cut.
constexpr Index first_half(Index columns) {
  return static_cast<std::size_t>(columns) / 2 / kPartialSums * kPartialSums;
}

inline double add_partial_sums(const Vector<double>* sums) {
  constexpr int lanes = kLanes<double>;
  if constexpr (lanes == 4) {
    // The same order as below, in fewer instructions.
    const auto halves = add_halves<double>(add_neighbors<double>(sums[0], sums[1]));
    return halves[0] + halves[1];
  } else {
    const auto pair = [&](int first) {
      return sums[first / lanes][first % lanes] + sums[first / lanes][first % lanes + 1];
    };
    return (pair(0) + pair(2)) + (pair(4) + pair(6));
  }
}

// A row is measured against one or two others: two share its loads, and wait less for their sums.
// These are the results for the first and the last.
using Two = Vector<double, 2>;

template <class T, class Rescale, class... Rows>
MANIFILL_INLINE Two sum_run(Index columns, Rescale rescale, const T* a, Rows... others) {
  constexpr int lanes = kLanes<double>, count = sizeof...(others);
  const T* const b[] = {others...};
  double totals[count] = {};
  Index column = 0;
  if (columns >= kPartialSums) {
    Vector<double> sums[count][kPartialSums / lanes] = {};
    for (; column + kPartialSums <= columns; column += kPartialSums) {
      for (int part = 0; part < kPartialSums / lanes; ++part) {
        const Vector<double> from = load_double(a + column + part * lanes);
        for (int at = 0; at < count; ++at) {
          const Vector<double> to = load_double(b[at] + column + part * lanes);
          // Both give the same bits. The first spares the adders, which limit a pair's speed.
          const auto gap = rescale(count > 1 ? multiply_add(to, broadcast(-1.0), from) : from - to);
          sums[at][part] += gap * gap;
        }
      }
    }
    for (int at = 0; at < count; ++at) totals[at] = add_partial_sums(sums[at]);
  }
  for (; column < columns; ++column) {
    for (int at = 0; at < count; ++at) {
      const double gap = rescale(double{a[column]} - double{b[at][column]});
      totals[at] += gap * gap;
    }
  }
  return Two{totals[0], totals[count - 1]};
}

template <class Rescale, class... Rows>
Two sum_squared_gaps(Index columns, Rescale rescale, Rows... rows) {
  if (columns <= kLongestRun) return sum_run(columns, rescale, rows...);
  const Index half = first_half(columns), rest = columns - half;
  // Two runs in one call overlap.
  if (rest <= kLongestRun)
    return sum_run(half, rescale, rows...) + sum_run(rest, rescale, rows + half...);
  return sum_squared_gaps(half, rescale, rows...) + sum_squared_gaps(rest, rescale, rows + half...);
}

constexpr auto kUnscaled = [](auto gap) { return gap; };

// Sums of squares that overflow, or are small enough to have lost bits, are taken again with the
// gaps scaled by a power of two.
template <class T>
inline double distance_from_square(double squared, const T* a, const T* b, Index columns) {
  if (sizeof(T) == sizeof(float) || (squared > 0x1p-900 && squared < HUGE_VAL)) {
    return std::sqrt(squared);
  }
  const double scale = squared < 1 ? 0x1p600 : 0x1p-600;
  const auto scaled = [=](auto gap) { return gap * scale; };
  return std::sqrt(sum_squared_gaps(columns, scaled, a, b)[0]) / scale;
}

// No sum of squares from this one up gives a shorter distance. It is NaN where sums do not decide.
inline double least_square_for(double distance) {
  if (distance == 0) return 0;
  if (distance < 0x1p-440 || distance > 0x1p500) return NAN;
  // The factor gives the next lower number.
  constexpr double kJustBelowOne = 1 - 0x1p-53;
  double square = distance * distance;
  while (std::sqrt(square * kJustBelowOne) == distance) square *= kJustBelowOne;
  return square;
}

template <class T>
inline double distance(const T* a, const T* b, Index columns) {
  const double squared = columns <= kLongestRun ? sum_run(columns, kUnscaled, a, b)[0]
                                                : sum_squared_gaps(columns, kUnscaled, a, b)[0];
  return distance_from_square(squared, a, b, columns);
}

// From a to b, and from a to c.
template <class T>
inline Two two_distances(const T* a, const T* b, const T* c, Index columns) {
  const Two squared = sum_squared_gaps(columns, kUnscaled, a, b, c);
  return Two{distance_from_square(squared[0], a, b, columns),
             distance_from_square(squared[1], a, c, columns)};
}

}  // namespace
}  // namespace manifill
