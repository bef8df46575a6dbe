// Adds up the lanes of four vectors at once, for *.simd.cpp files.
#pragma once

#include <utility>

#include "infra/simd/vector.hpp"

namespace manifill {
namespace {

// In each 16 bytes: the sums of a's neighbouring lanes, then those of b's.
template <class T, std::size_t... lane>
inline Vector<T> add_neighbors(Vector<T> a, Vector<T> b, std::index_sequence<lane...>) {
  constexpr std::size_t half = 8 / sizeof(T);
  const auto pick = [&](std::size_t side) {
    return Vector<T>{
        (lane / half % 2 ? b : a)[lane / (2 * half) * 2 * half + lane % half * 2 + side]...};
  };
  return pick(0) + pick(1);
}

template <class T>
inline Vector<T> add_neighbors(Vector<T> a, Vector<T> b) {
  return add_neighbors<T>(a, b, std::make_index_sequence<kLanes<T>>());
}

// Adds a vector's halves until 16 bytes are left.
template <class T, int lanes = kLanes<T>>
inline Vector<T, 16 / sizeof(T)> add_halves(Vector<T, lanes> value) {
  if constexpr (sizeof value == 16) {
    return value;
  } else {
    Vector<T, lanes / 2> halves[2];
    std::memcpy(halves, &value, sizeof value);
    return add_halves<T, lanes / 2>(halves[0] + halves[1]);
  }
}

// The sum of each vector's lanes, rounded to float32.
template <class T>
inline Vector<float, 4> four_sums(const Vector<T> (&values)[4]) {
  const Vector<T> first = add_neighbors<T>(values[0], values[1]);
  const Vector<T> second = add_neighbors<T>(values[2], values[3]);
  if constexpr (sizeof(T) == sizeof(float)) {
    return add_halves<T>(add_neighbors<T>(first, second));
  } else {
    const auto low = add_halves<T>(first), high = add_halves<T>(second);
    return Vector<float, 4>{float(low[0]), float(low[1]), float(high[0]), float(high[1])};
  }
}

}  // namespace
}  // namespace manifill
