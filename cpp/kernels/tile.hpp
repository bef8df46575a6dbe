// The register tile of dot products, for *.simd.cpp files.
#pragma once

#include <array>

#include "infra/simd/transpose.hpp"
#include "infra/simd/vector.hpp"
#include "infra/views.hpp"

namespace manifill {
namespace {

// The sums take 12 of x86's 16 registers, or 24 of the 32 that AVX-512 and Arm have. The rest
// hold one line of the panel and one broadcast value.
constexpr int kTileRows = 6;
#if defined(MANIFILL_AVX512) || defined(__aarch64__)
constexpr int kTileVectors = 4;
// Given the loop and the exponential in one function, gcc 12 keeps some of 24 sums in memory.
#define MANIFILL_TILE_LOOP [[gnu::noinline]]
#else
constexpr int kTileVectors = 2;
#define MANIFILL_TILE_LOOP MANIFILL_INLINE
#endif

// A panel holds this many points side by side: all their first coordinates, then their second.
template <class T>
constexpr Index kPanelWidth = kTileVectors * kLanes<T>;

// Sums restart after this many coordinates, which keeps the operands in cache and the rounding
// error of long rows small.
constexpr Index kTileDepth = 256;

// Fills a panel from its points. Squares of 16 bytes a side need no slow shuffle across a vector's
// halves, which gcc would choose for the plain loop.
template <class T>
inline void transpose_to_panel(const T* points, Index stride, Index depths, T* panel) {
  constexpr int side = 16 / sizeof(T);
  using Line = Vector<T, side>;
  Index depth = 0;
  for (; depth + side <= depths; depth += side) {
    for (Index lane = 0; lane < kPanelWidth<T>; lane += side) {
      Square<T> lines;
      for (int line = 0; line < side; ++line)
        std::memcpy(&lines[line], points + (lane + line) * stride + depth, sizeof(Line));
      transpose<T>(lines);
      for (int line = 0; line < side; ++line)
        std::memcpy(panel + (depth + line) * kPanelWidth<T> + lane, &lines[line], sizeof(Line));
    }
  }
  for (; depth < depths; ++depth) {
    for (Index lane = 0; lane < kPanelWidth<T>; ++lane)
      panel[depth * kPanelWidth<T> + lane] = points[lane * stride + depth];
  }
}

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

// The dot products of kTileRows rows with one panel's points.
template <class T>
MANIFILL_TILE_LOOP Tile<T> multiply_tile(const T* const* rows, const T* panel, Index depths) {
  Tile<T> sums;
  sums.each([](Vector<T>& sum, int, int) { sum = Vector<T>{}; });
#pragma GCC unroll 2
  for (Index depth = 0; depth < depths; ++depth) {
    const T* line = panel + depth * kPanelWidth<T>;
    sums.each([&](Vector<T>& sum, int row, int column) {
      sum = multiply_add(broadcast(rows[row][depth]), load(line + column), sum);
    });
  }
  Tile<T> result;  // Were the sums themselves returned, they would live in the caller's memory.
  result.read(reinterpret_cast<const T*>(sums.vectors));
  return result;
}

}  // namespace
}  // namespace manifill
