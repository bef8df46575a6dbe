// Transposes a small square, for *.simd.cpp files.
#pragma once

#include <array>

#include "infra/simd/vector.hpp"

namespace manifill {
namespace {

// Lines of 16 bytes, and as many of them as each has lanes.
template <class T>
using Square = std::array<Vector<T, 16 / sizeof(T)>, 16 / sizeof(T)>;

template <class T>
MANIFILL_INLINE void transpose(Square<T>& lines) {
  constexpr int side = 16 / sizeof(T);
  using Line = Vector<T, side>;
  for (int zipped = 1; zipped < side; zipped *= 2) {
    const Square<T> old = lines;
    for (int line = 0; line < side; ++line) {
      const Line a = old[line / 2], b = old[line / 2 + side / 2];
      const int from = line % 2 * side / 2;
      if constexpr (side == 2) lines[line] = Line{a[from], b[from]};
      if constexpr (side == 4) lines[line] = Line{a[from], b[from], a[from + 1], b[from + 1]};
    }
  }
}

}  // namespace
}  // namespace manifill
