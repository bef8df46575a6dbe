// Orders points as a k-d tree would, so that each aligned stretch of them fills a small box.
#pragma once

#include <algorithm>
#include <cstring>
#include <vector>

#include "infra/buffer.hpp"
#include "infra/simd/vector.hpp"
#include "infra/threads.hpp"
#include "neighbors/select.hpp"

namespace manifill {
namespace {

constexpr int kMostAxes = 16;
constexpr int kLeafPoints = 32;
constexpr int kChildren = 16;

// The aligned stretches have kLeafPoints * kChildren^level points. Whole vectors are read, so
// kMostAxes spare values must follow the last point.
template <class S>
class SpatialOrder {
 public:
  SpatialOrder(Matrix<const S> points, Team& team) : points_(points), keys_(points.rows) {
    for (Index point = 0; point < points.rows; ++point) keys_[point] = point;
    // The first levels are shared out one at a time, until whole branches make good tasks.
    const Index branch = std::clamp<Index>(points.rows / (4 * team.size()), 1024, 1 << 16);
    std::vector<Range> ranges{{0, points.rows}};
    while (!ranges.empty()) {
      std::vector<Range> halves(2 * ranges.size());
      team.for_each(static_cast<Index>(ranges.size()), [&](Index task, int) {
        const Range range = ranges[task];
        if (range.size() <= branch) return order(range);
        const Index cut = split(range);
        halves[2 * task] = {range.start, cut};
        halves[2 * task + 1] = {cut, range.stop};
      });
      ranges.clear();
      for (const Range half : halves) {
        if (half.size() > 0) ranges.push_back(half);
      }
    }
  }

  // Puts each leaf's points in order along the axis of its last cut.
  void sort_leaves(Team& team) {
    team.for_ranges(points_.rows / kLeafPoints, 16 * kLeafPoints, [&](Index start, Index stop) {
      for (Index leaf = start; leaf < stop; ++leaf) {
        std::uint64_t keys[kLeafPoints], *const sorted = &keys_[leaf * kLeafPoints];
        std::copy_n(sorted, kLeafPoints, keys);
        for (const std::uint64_t key : keys)
          sorted[std::count_if(keys, keys + kLeafPoints, [=](auto other) { return other < key; })] =
              key;
      }
    });
  }

  // The point at this place in the order.
  Index operator[](Index place) const { return keys_[place] & 0xffffffff; }

 private:
  void order(Range range) {
    if (range.size() <= kLeafPoints) return;
    const Index cut = split(range);
    order({range.start, cut});
    order({cut, range.stop});
  }

  Index split(Range range) {
    const Index size = range.size(), axis = widest_axis(range);
    const S origin = points_.row((*this)[range.start])[axis];
    const Matrix<const S> points = points_;
    for (Index place = range.start; place < range.stop; ++place) {
      const Index point = (*this)[place];
      const float value = static_cast<float>(points.row(point)[axis] - origin);
      std::uint32_t bits;
      std::memcpy(&bits, &value, sizeof bits);
      bits ^= -(bits >> 31) | 0x80000000u;  // As unsigned integers, these rise with the value.
      keys_[place] = std::uint64_t{bits} << 32 | point;
    }
    Index stretch = kLeafPoints;
    while (stretch * kChildren < size) stretch *= kChildren;
    const Index lower = divide_up(size, stretch) / 2 * stretch;
    select_keys(&keys_[range.start], &keys_[range.start + lower], &keys_[range.stop]);
    return range.start + lower;
  }

  // The axis of greatest variance in a sample.
  Index widest_axis(Range range) const {
    const Index size = range.size(), count = std::min<Index>(32 + size / 64, 256);
    const S* origin = points_.row((*this)[range.start]);
    S sums[kMostAxes] = {}, squares[kMostAxes] = {};
    for (Index draw = 0, step = (size << 8) / count; draw < count; ++draw) {
      const S* point = points_.row((*this)[range.start + (draw * step >> 8)]);
      for (Index axis = 0; axis < points_.columns; axis += kLanes<S>) {
        const Vector<S> gap = load(point + axis) - load(origin + axis);
        store(sums + axis, load(sums + axis) + gap);
        store(squares + axis, load(squares + axis) + gap * gap);
      }
    }
    for (int axis = 0; axis < kMostAxes; ++axis) squares[axis] -= sums[axis] * sums[axis] / count;
    return std::max_element(squares, squares + points_.columns) - squares;
  }

  Matrix<const S> points_;
  Buffer<std::uint64_t> keys_;  // A sorting key above a point's number.
};

}  // namespace
}  // namespace manifill
