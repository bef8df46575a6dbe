// Moves values across lanes and between lane widths, for *.simd.cpp files.
#pragma once

#include <array>

#include "infra/simd/vector.hpp"
#include "infra/views.hpp"

namespace manifill {
namespace {

// Combines all lanes into one value, halving the vector at each step.
template <class T, int lanes = kLanes<T>, class Combine>
inline T fold_lanes(Vector<T, lanes> value, const Combine& combine) {
  if constexpr (lanes == 2) {
    return combine(T{value[0]}, T{value[1]});
  } else {
    Vector<T, lanes / 2> halves[2];
    std::memcpy(halves, &value, sizeof value);
    return fold_lanes<T, lanes / 2>(combine(halves[0], halves[1]), combine);
  }
}

template <class T>
inline T largest_lane(Vector<T> value) {
  return fold_lanes<T>(value, [](auto a, auto b) { return maximum(a, b); });
}

inline Vector<double> load_double(const double* source) { return load(source); }

inline Vector<double> load_double(const float* source) {
  // gcc 12 converts in two halves unless it is given the instruction.
#if defined(MANIFILL_AVX512)
  return _mm512_maskz_cvtps_pd(0xFF, _mm256_loadu_ps(source));
#elif defined(MANIFILL_AVX2)
  return _mm256_cvtps_pd(_mm_loadu_ps(source));
#else
  Vector<float, kLanes<double> > narrow;
  std::memcpy(&narrow, source, sizeof narrow);
  return __builtin_convertvector(narrow, Vector<double>);
#endif
}

// The sum over [0, count) of left * right, where operands(read) returns that pair of vectors and
// read(values) loads from an array at the current position. Lanes past the end read as zero.
template <class Operands>
inline double sum_of_products(Index count, const Operands& operands) {
  constexpr int lanes = kLanes<double>, chains = 4;
  const auto add = [&](Vector<double>& sum, const auto& read) {
    const auto [left, right] = operands(read);
    sum = multiply_add(left, right, sum);
  };
  const auto reader = [](Index at) {
    return [at](auto values) { return load_double(values + at); };
  };
  Vector<double> sums[chains] = {};
  Index at = 0;
  for (; at + chains * lanes <= count; at += chains * lanes) {
    for (int chain = 0; chain < chains; ++chain) add(sums[chain], reader(at + chain * lanes));
  }
  for (; at + lanes <= count; at += lanes) add(sums[0], reader(at));
  if (at < count) {
    add(sums[1], [&](auto values) {
      Vector<double> tail{};
      for (int lane = 0; lane < lanes - 1; ++lane)
        tail[lane] = at + lane < count ? values[at + lane] : 0;
      return tail;
    });
  }
  return fold_lanes<double>((sums[0] + sums[1]) + (sums[2] + sums[3]),
                            [](auto a, auto b) { return a + b; });
}

template <class Left, class Right>
inline double dot(const Left* left, const Right* right, Index count) {
  return sum_of_products(count, [&](const auto& read) {
    return std::array<Vector<double>, 2>{read(left), read(right)};
  });
}

}  // namespace
}  // namespace manifill
