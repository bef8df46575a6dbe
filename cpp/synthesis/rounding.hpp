// Makes new values fit their columns' types.
#pragma once

#include "infra/random.hpp"
#include "infra/simd/dispatch.hpp"

namespace manifill {

template <class T>
inline T floor_of(T value) {
  return sizeof(T) == 4 ? __builtin_floorf(value) : __builtin_floor(value);
}

// Rounds up with a chance equal to the fraction, which keeps the mean.
template <class T>
inline T round_at_random(T value, Key row_key, std::uint32_t column) {
  const auto bits = cell_bits(row_key, column);
  const T chance = static_cast<T>(static_cast<std::int32_t>(bits >> 8)) * T(0x1p-24);
  const T whole = floor_of(value);
  return whole + (value - whole > chance ? T(1) : T(0));
}

template <class T>
struct Rounding {
  // Three rows: each column's least and greatest value, and 1 if it holds whole numbers.
  Matrix<const T> limits;
  Key key;
};

// The first of `values` is row number `start` in its stream. NaN stays NaN.
template <InstructionSet, class T>
void round_and_limit(Matrix<T> values, const Rounding<T>& rounding, Index start);

}  // namespace manifill
