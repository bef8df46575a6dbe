// Bounds true distances by rough squares, summed in the rows' own precision and kept as float32.
//
// Those are within a factor of (1 + eps)^(d / lanes + 16) (1 + 2^-23) of the true squares, but for
// underflow. Their bits are their scores.
#pragma once

#include <cmath>

#include "infra/simd/partial.hpp"
#include "neighbors/covering.hpp"

namespace manifill {
namespace {

// Up to so many columns may be summed in one lane.
constexpr Index kNarrowColumns = 8;

template <class T>
inline Score rough_score(const T* a, const T* b, Index columns) {
  constexpr int lanes = kLanes<T>, chains = 4;
  Vector<T> sums[chains] = {};
  Index at = 0;
  for (; at + chains * lanes <= columns; at += chains * lanes) {
    for (int chain = 0; chain < chains; ++chain) {
      const Vector<T> gap = load(a + at + chain * lanes) - load(b + at + chain * lanes);
      sums[chain] = multiply_add(gap, gap, sums[chain]);
    }
  }
  for (; at < columns; at += lanes) {
    const Vector<T> gap = load_first(a + at, columns - at) - load_first(b + at, columns - at);
    sums[0] = multiply_add(gap, gap, sums[0]);
  }
  return score_of(fold_lanes<T>((sums[0] + sums[1]) + (sums[2] + sums[3]), std::plus<>()));
}

// The rough squares from one narrow row to some vectors of others, whose columns are `stride`
// apart.
template <class T, int parts>
MANIFILL_INLINE void square_gaps(const T* others, Index stride, const T* row, Index columns,
                                 Vector<T> (&sums)[parts]) {
  for (Vector<T>& sum : sums) sum = Vector<T>{};
  Index column = 0;
  do {
    for (int part = 0; part < parts; ++part) {
      const Vector<T> gap = load(others + column * stride + part * kLanes<T>) - row[column];
      sums[part] = multiply_add(gap, gap, sums[part]);
    }
  } while (++column < columns);
}

template <class T>
class RoughBound {
 public:
  explicit RoughBound(Index columns)
      : margin_(
            std::exp((columns / kLanes<T> + 16.0) * std::numeric_limits<T>::epsilon() + 0x1p-21)),
        underflow_(columns * double{std::numeric_limits<float>::min()}) {}

  // No row within this distance has a higher score.
  Score limit_for_distance(double distance) const { return limit(distance * distance); }

  // No row as near as one with this score has a higher score than the result.
  Score limit_for_score(Score score) const { return limit(widen(square_of(score))); }

 private:
  double widen(double square) const { return square * margin_ + underflow_; }
  Score limit(double square) const { return score_of(static_cast<float>(widen(square))); }

  double margin_, underflow_;
};

}  // namespace
}  // namespace manifill
