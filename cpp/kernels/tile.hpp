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

// Writes, or adds, the dot products of kTileRows rows with one panel's points.
template <bool add, Index out_stride, class T>
inline void multiply_tile(const T* const* rows, const T* panel, Index start, Index stop, T* out) {
  constexpr int lanes = kLanes<T>;
  Vector<T> sums[kTileRows][kTileVectors] = {};
#pragma GCC unroll 2
  for (Index depth = start; depth < stop; ++depth) {
    Vector<T> line[kTileVectors];
    for (int part = 0; part < kTileVectors; ++part)
      line[part] = load(panel + depth * kPanelWidth<T> + part * lanes);
    for (int row = 0; row < kTileRows; ++row) {
      const Vector<T> value = broadcast(rows[row][depth]);
      for (int part = 0; part < kTileVectors; ++part)
        sums[row][part] = multiply_add(value, line[part], sums[row][part]);
    }
  }
#pragma GCC unroll 8
  for (int row = 0; row < kTileRows; ++row) {
#pragma GCC unroll 4
    for (int part = 0; part < kTileVectors; ++part) {
      T* target = out + row * out_stride + part * lanes;
      store(target, add ? load(target) + sums[row][part] : sums[row][part]);
    }
  }
}

}  // namespace
}  // namespace manifill
