// The distance that decides every search, for *.simd.cpp files.
//
// Its bits depend on the two rows alone: the squares are added in float64, without fusing, in one
// fixed order. That is the order of NumPy's pairwise sum, so that near-ties fall as they do in a
// direct search written with NumPy.
#pragma once

#include <cmath>

#include "simd/four_sums.hpp"
#include "simd/lanes.hpp"
#include "views.hpp"

namespace manifill {
namespace {

constexpr int kPartialSums = 8;
constexpr Index kLongestRun = 128;

template <class T, class Rescale>
__attribute__((always_inline)) inline double sum_run(const T* a, const T* b, Index columns,
                                                     Rescale rescale) {
  constexpr int lanes = kLanes<double>;
  double total = 0;
  Index column = 0;
  if (columns >= kPartialSums) {
    Vector<double> sums[kPartialSums / lanes] = {};
    for (; column + kPartialSums <= columns; column += kPartialSums) {
      for (int part = 0; part < kPartialSums / lanes; ++part) {
        const Index start = column + part * lanes;
        const auto gap = rescale(load_double(a + start) - load_double(b + start));
        sums[part] += gap * gap;
      }
    }
    if constexpr (lanes == 4) {
      // The same order as below, in fewer instructions.
      const auto halves = add_halves<double>(add_neighbors<double>(sums[0], sums[1]));
      total = halves[0] + halves[1];
    } else {
      const auto pair = [&](int first) {
        return sums[first / lanes][first % lanes] + sums[first / lanes][first % lanes + 1];
      };
      total = (pair(0) + pair(2)) + (pair(4) + pair(6));
    }
  }
  for (; column < columns; ++column) {
    const double gap = rescale(double{a[column]} - double{b[column]});
    total += gap * gap;
  }
  return total;
}

template <class T, class Rescale>
double sum_squared_gaps(const T* a, const T* b, Index columns, Rescale rescale) {
  const Index half = columns / 2 / kPartialSums * kPartialSums;
  if (columns <= kLongestRun) return sum_run(a, b, columns, rescale);
  if (columns - half <= kLongestRun) {
    // Two runs in one call overlap.
    return sum_run(a, b, half, rescale) + sum_run(a + half, b + half, columns - half, rescale);
  }
  return sum_squared_gaps(a, b, half, rescale) +
         sum_squared_gaps(a + half, b + half, columns - half, rescale);
}

// Sums of squares that overflow, or are small enough to have lost bits, are taken again with the
// gaps scaled by a power of two.
template <class T>
inline double distance(const T* a, const T* b, Index columns) {
  const auto unscaled = [](auto gap) { return gap; };
  const double squared = columns <= kLongestRun ? sum_run(a, b, columns, unscaled)
                                                : sum_squared_gaps(a, b, columns, unscaled);
  if (sizeof(T) == sizeof(float) || (squared > 0x1p-900 && squared < HUGE_VAL)) {
    return std::sqrt(squared);
  }
  const double scale = squared < 1 ? 0x1p600 : 0x1p-600;
  return std::sqrt(sum_squared_gaps(a, b, columns, [=](auto gap) { return gap * scale; })) / scale;
}

}  // namespace
}  // namespace manifill
