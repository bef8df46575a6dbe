// The register tile of dot products, for *.simd.cpp files.
#pragma once

#include "simd/vector.hpp"
#include "views.hpp"

namespace manifill {
namespace {

// The sums take 12 of x86's 16 registers, or 24 of the 32 that AVX-512 and Arm have. The rest
// hold one line of the panel and one broadcast value.
constexpr int kTileRows = 6;
#if defined(MANIFILL_AVX512) || defined(__aarch64__)
constexpr int kTileVectors = 4;
#else
constexpr int kTileVectors = 2;
#endif

// A panel holds this many points side by side: all their first coordinates, then their second.
template <class T>
constexpr Index kPanelWidth = kTileVectors * kLanes<T>;

// Sums restart after this many coordinates, which keeps the operands in cache and the rounding
// error of long rows small.
constexpr Index kTileDepth = 256;

// Some rows of a few vectors each, which stay in registers if every loop over them is unrolled.
template <class T, int height = kTileRows>
struct Tile {
  static constexpr int kVectors = height * kTileVectors;

  // Calls visit(vector, its row, its first column).
  template <class Visit>
  MANIFILL_INLINE void each(const Visit& visit) {
#pragma GCC unroll 24
    for (int part = 0; part < kVectors; ++part)
      visit(vectors[part], part / kTileVectors, part % kTileVectors * kLanes<T>);
  }

  MANIFILL_INLINE void read(const T* source, Index stride = kPanelWidth<T>) {
    each([=](auto& vector, int row, int column) { vector = load(source + row * stride + column); });
  }

  MANIFILL_INLINE void write(T* target, Index stride = kPanelWidth<T>) {
    each([=](auto vector, int row, int column) { store(target + row * stride + column, vector); });
  }

  Vector<T> vectors[kVectors];
};

// Reads a row of values, which is padded to whole tiles, as tiles.
template <class T>
inline auto tiles_of(const T* values) {
  return [values](Index first) {
    Tile<T, 1> tile;
    tile.read(values + first);
    return tile;
  };
}

// The dot products of kTileRows rows with one panel's points, over some of their coordinates.
template <class T>
MANIFILL_INLINE Tile<T> multiply_tile(const T* const* rows, const T* panel, Index start,
                                      Index stop) {
  Tile<T> sums{};
#pragma GCC unroll 2
  for (Index depth = start; depth < stop; ++depth) {
    const T* line = panel + depth * kPanelWidth<T>;
    sums.each([&](Vector<T>& sum, int row, int column) {
      sum = multiply_add(broadcast(rows[row][depth]), load(line + column), sum);
    });
  }
  return sums;
}

}  // namespace
}  // namespace manifill
