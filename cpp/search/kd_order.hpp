// Orders points as a k-d tree would, and cuts them into leaves.
//
// A cut is made where it leaves whole leaves and nodes on one side, unless many points tie there,
// as flags and codes do. It then moves to where the value changes, so that the two sides lie apart.
// Points that share a pattern of gaps are set apart first: a box says nothing on an axis with a
// gap.
#pragma once

#include "infra/buffer.hpp"
#include "search/engines.hpp"
#include "search/scaling.hpp"
#include "search/select.hpp"

namespace manifill {
namespace {

constexpr int kLeafPoints = 32, kChildren = 16;
constexpr int kMostAxes = kMostNumberAxes + kMostCodeAxes;

// The axes of points: numbers, then codes. Unequal codes are `mismatch` apart.
struct Space {
  Index numbers, codes;
  float mismatch;

  Index axes() const { return numbers + codes; }
};

// Each point has one spare value. Whole vectors can be read from any point.
class Points {
 public:
  Points(Index count, Space space)
      : count(count), space(space), values_(count * (space.axes() + 1) + kLanes<float>) {
    std::fill_n((*this)[count], kLanes<float>, 0);
  }

  float* operator[](Index point) const { return &values_[point * (space.axes() + 1)]; }

  Index count;
  Space space;

 private:
  Buffer<float> values_;
};

class KdOrder {
 public:
  KdOrder(const Points& points, bool has_gaps, Team& team)
      : keys_(points.count), cut_depths_(points.count) {
    for (Index point = 0; point < points.count; ++point) keys_[point] = point;
    std::vector<Range> ranges{{0, points.count}};
    if (has_gaps) ranges = group_by_gaps(points);
    for (const Range range : ranges) cut_depths_[range.start] = 1;
    // The first levels are shared out one at a time, until whole branches make good tasks.
    const Index branch = std::clamp<Index>(points.count / (4 * team.size()), 1024, 1 << 16);
    for (int depth = 2; !ranges.empty(); ++depth) {
      std::vector<Range> halves(2 * ranges.size());
      team.for_each(static_cast<Index>(ranges.size()), [&](Index task, int) {
        const Range range = ranges[task];
        if (range.size() <= branch) return order(points, range, depth);
        const Index cut = split(points, range, depth);
        halves[2 * task] = {range.start, cut};
        halves[2 * task + 1] = {cut, range.stop};
      });
      ranges.clear();
      for (const Range half : halves) {
        if (half.size() > 0) ranges.push_back(half);
      }
    }
  }

  // The point at this place in the order.
  Index operator[](Index place) const { return keys_[place] & 0xffffffff; }

  // How deep in the k-d tree the cut before this place is, from 1. It is 0 inside a leaf.
  int cut_depth(Index place) const { return cut_depths_[place]; }

 private:
  // Rare patterns share the last range.
  std::vector<Range> group_by_gaps(const Points& points) {
    static_assert(kMostNumberAxes <= 64);
    std::vector<std::pair<std::uint64_t, Index>> gapped;
    Index placed = 0;
    for (Index point = 0; point < points.count; ++point) {
      std::uint64_t pattern = 0;
      for (Index axis = 0; axis < points.space.numbers; axis += kLanes<float>) {
        const Floats values = load_first(points[point] + axis, points.space.numbers - axis);
        pattern |= std::uint64_t{lane_bits(values != values)} << axis;
      }
      if (pattern == 0) keys_[placed++] = point;
      if (pattern != 0) gapped.emplace_back(pattern, point);
    }
    std::sort(gapped.begin(), gapped.end());
    std::vector<Range> ranges;
    const auto end_range = [&](Index stop) {
      const Index start = ranges.empty() ? 0 : ranges.back().stop;
      if (stop > start) ranges.push_back({start, stop});
    };
    end_range(placed);
    Index rare = points.count;
    for (std::size_t first = 0, last = 0; first < gapped.size(); first = last) {
      while (last < gapped.size() && gapped[last].first == gapped[first].first) ++last;
      const bool is_rare = last - first < kLeafPoints / 2;
      for (std::size_t at = first; at < last; ++at)
        keys_[is_rare ? --rare : placed++] = gapped[at].second;
      end_range(placed);
    }
    end_range(points.count);
    return ranges;
  }

  void order(const Points& points, Range range, int depth) {
    if (range.size() <= kLeafPoints) return;
    const Index cut = split(points, range, depth);
    order(points, {range.start, cut}, depth + 1);
    order(points, {cut, range.stop}, depth + 1);
  }

  Index split(const Points& points, Range range, int depth) {
    const Index size = range.size(), stride = points.space.axes() + 1;
    const float* values = points[0] + widest_axis(points, range);
    std::uint64_t* const keys = &keys_[range.start];
    for (Index place = 0; place < size; ++place) {
      const Index point = keys[place] & 0xffffffff;
      const float value = minimum(values[point * stride] + 0.0f, HUGE_VALF);  // Gaps come last.
      std::uint32_t bits;
      std::memcpy(&bits, &value, sizeof bits);
      bits ^= -(bits >> 31) | 0x80000000u;  // As unsigned integers, these rise with the value.
      keys[place] = std::uint64_t{bits} << 32 | point;
    }
    Index stretch = kLeafPoints;
    while (stretch * kChildren < size) stretch *= kChildren;
    Index cut = divide_up(size, stretch) / 2 * stretch;
    select_keys(keys, keys + cut, keys + size);
    cut = avoid_ties(keys, cut, size);
    cut_depths_[range.start + cut] = static_cast<std::uint8_t>(std::min(depth, 255));
    return range.start + cut;
  }

  static Index avoid_ties(std::uint64_t* keys, Index cut, Index size) {
    const auto ties = [value = keys[cut] >> 32](std::uint64_t key) { return key >> 32 == value; };
    const Index first = cut - std::count_if(keys, keys + cut, ties);
    if (first == cut) return cut;
    const Index last = cut + std::count_if(keys + cut, keys + size, ties);
    const bool is_lower = first > size - last;
    if (last - first < size / 8 || std::max(first, size - last) < kLeafPoints / 4) return cut;
    if (is_lower) select_keys(keys, keys + first, keys + cut);
    if (!is_lower) select_keys(keys + cut, keys + last, keys + size);
    return is_lower ? first : last;
  }

  // The axis along which the points of a sample differ most.
  Index widest_axis(const Points& points, Range range) const {
    const Space space = points.space;
    const Index size = range.size(), count = std::min<Index>(32 + size / 64, 256);
    const float* sample[256];
    for (Index draw = 0, step = (size << 8) / count; draw < count; ++draw)
      sample[draw] = points[(*this)[range.start + (draw * step >> 8)]];
    float spreads[kMostAxes + kLanes<float>];
    const auto add_up = [&](Index first, Index stop, const auto& square) {
      for (Index axis = first; axis < stop; axis += kLanes<float>) {
        Floats sums{};
        for (Index draw = 0, other = count / 2; draw < count; ++draw) {
          if (++other == count) other = 0;
          sums += square(load(sample[draw] + axis) - load(sample[other] + axis));
        }
        store(spreads + axis, sums);
      }
    };
    add_up(0, space.numbers, [](Floats steps) { return maximum(steps * steps, Floats{}); });
    add_up(space.numbers, space.axes(),
           [](Floats steps) { return steps != 0 ? broadcast(1.0f) : Floats{}; });
    // A cut between codes parts its sides by a whole mismatch. But it is of use only to a query
    // whose level is there, which few are if the levels are many. The weight is a compromise: more
    // suits tables whose neighbours share their codes, and less those whose neighbours do not.
    constexpr float kCodeWeight = 20;
    for (Index axis = space.numbers; axis < space.axes(); ++axis) {
      const float share_equal = 1 - spreads[axis] / (count + 1);
      spreads[axis] *= kCodeWeight * share_equal * space.mismatch * space.mismatch;
    }
    return std::max_element(spreads, spreads + space.axes()) - spreads;
  }

  Buffer<std::uint64_t> keys_;  // A sorting key above a point's number.
  std::vector<std::uint8_t> cut_depths_;
};

}  // namespace
}  // namespace manifill
