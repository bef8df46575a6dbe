// Standard normal numbers for a batch of rows, for *.simd.cpp files.
#pragma once

#include "infra/buffer.hpp"
#include "synthesis/cells.hpp"

namespace manifill {
namespace {

// The normal quantile of a uniform x on (-1, 1) is x times a smooth function of log(1 - x * x)
// (Giles, 2011). These least-squares fits give it to 0.2% up to 3.5 and 0.5% up to the end, 5.3.
//
// Each stage has a loop of its own: a processor overlaps several short chains, but not long ones.
class Normals {
 public:
  Normals(Index most_rows, Index columns)
      : stride_(divide_up(columns, kWidth) * kWidth),
        values_(most_rows * stride_),
        logarithms_(most_rows * stride_) {}

  void draw(Span<const Key> keys) {
    const Index stride = stride_, count = keys.size * stride;
    float *const values = values_.data(), *const logarithms = logarithms_.data();
    for (Index row = 0; row < keys.size; ++row) {
      const Key key = keys[row];
      for (Index at = 0; at < stride; at += kWidth) {
        store(values + row * stride + at, Cells<kWidth>{at}.signed_uniform(key));
      }
    }
    for (Index at = 0; at < count; at += kWidth) {
      const Floats x = load(values + at);
      store(logarithms + at, negated_log2((1 - x) * (1 + x)));
    }
    for (Index at = 0; at < count; at += kWidth) {
      store(values + at, load(values + at) * stretch(load(logarithms + at)));
    }
  }

  const float* row(Index number) const { return values_.data() + number * stride_; }

 private:
  using Floats = Vector<float>;
  static constexpr int kWidth = kLanes<float>;

  static Floats negated_log2(Floats value) {
    const auto bits = (Vector<std::int32_t>)value;
    const Floats fraction = (Floats)((bits & 0x7fffff) | 0x3f800000) - 1;
    const Floats bulge = fraction * (1 - fraction) * (0.42086454f - 0.15638611f * fraction);
    return __builtin_convertvector(127 - (bits >> 23), Floats) - fraction - bulge;
  }

  static Floats stretch(Floats w) {
    const Floats square = w * w;
    const Floats tail =
        (7.2114686e-3f - 1.3256953e-3f * w) + square * (6.6057705e-5f - 1.1407986e-6f * w);
    return (1.2524580f + 0.22954953f * w) + square * tail;
  }

  Index stride_;
  Buffer<float> values_, logarithms_;
};

}  // namespace
}  // namespace manifill
