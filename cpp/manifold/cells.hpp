// A run of one row's cells, one to a vector lane, for *.simd.cpp files. Nothing here is fused or
// mixes lanes, so a cell's bits do not depend on the instruction set.
#pragma once

#include "simd/vector.hpp"
#include "synthesis/random.hpp"

namespace manifill {
namespace {

template <int lanes>
struct Cells {
  template <class T>
  using Of = Vector<T, lanes>;

  Index first;

  Of<double> operator()(const double* row) const {
    Of<double> values;
    std::memcpy(&values, row + first, sizeof values);
    return values;
  }

  template <class Values, class T>
  void write(Values values, T* row) const {
    const Of<T> converted = __builtin_convertvector(values, Of<T>);
    std::memcpy(row + first, &converted, sizeof converted);
  }

  // On (0, 1).
  Of<double> uniform(Key key) const {
    return __builtin_convertvector(signed_bits(key), Of<double>) * 0x1p-32 + (0.5 + 0x1p-33);
  }

  // The normal quantile of a uniform x on (-1, 1) is x times a smooth function of log(1 - x * x)
  // (Giles, 2011). These least-squares fits give it to 0.2% up to 3.5 and 0.5% up to the end, 5.3.
  Of<float> normal(Key key) const {
    const Of<float> x = __builtin_convertvector(signed_bits(key) >> 7 | 1, Of<float>) * 0x1p-24f;
    const auto bits = (Of<std::int32_t>)((1 - x) * (1 + x));
    const Of<float> fraction = (Of<float>)((bits & 0x7fffff) | 0x3f800000) - 1;
    const Of<float> bulge = fraction * (1 - fraction) * (0.42086454f - 0.15638611f * fraction);
    const Of<float> w = __builtin_convertvector(127 - (bits >> 23), Of<float>) - fraction - bulge;
    const Of<float> square = w * w;
    const Of<float> tail =
        (7.2114686e-3f - 1.3256953e-3f * w) + square * (6.6057705e-5f - 1.1407986e-6f * w);
    return x * ((1.2524580f + 0.22954953f * w) + square * tail);
  }

 private:
  Of<std::int32_t> signed_bits(Key key) const {
    static constexpr std::uint32_t kSteps[] = {0, 1, 2,  3,  4,  5,  6,  7,
                                               8, 9, 10, 11, 12, 13, 14, 15};
    Of<std::uint32_t> steps;
    std::memcpy(&steps, kSteps, sizeof steps);
    return (Of<std::int32_t>)cell_bits(key, steps + static_cast<std::uint32_t>(first));
  }
};

// Standard normal numbers. The last run may overlap the one before it.
template <int lanes = kLanes<float>>
inline void write_normals(Key key, Index count, double* out) {
  if constexpr (lanes > 1) {
    if (count < lanes) return write_normals<lanes / 2>(key, count, out);
  }
  for (Index at = 0; at < count; at += lanes) {
    const Cells<lanes> cells{minimum(at, count - lanes)};
    cells.write(cells.normal(key), out);
  }
}

template <class Mask>
inline bool any_lane(Mask mask) {
  if constexpr (sizeof mask == kVectorBytes) return lane_bits(mask);
  bool any = false;
  for (unsigned lane = 0; lane < sizeof mask / sizeof mask[0]; ++lane) any |= mask[lane] != 0;
  return any;
}

}  // namespace
}  // namespace manifill
