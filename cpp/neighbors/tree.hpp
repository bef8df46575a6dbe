// A tree of boxes over points of a few axes, wide enough that a node or a leaf is whole vectors.
#pragma once

#include <limits>

#include "neighbors/hits.hpp"
#include "neighbors/order.hpp"
#include "simd/lanes.hpp"
#include "simd/partial.hpp"

namespace manifill {
namespace {

// A bit for each of the first `used` squared distances that is within the limit.
template <int count>
inline std::uint32_t bits_within(const float (&squares)[count], Index used, float limit) {
  std::uint32_t bits = 0;
  for (int at = 0; at < count; at += kLanes<float>) {
    bits |= lane_bits(load(squares + at) <= limit) << at;
  }
  return bits & lowest_bits<std::uint32_t>(used);
}

// Calls visit(position) for those of the first `used` squared distances that are within the limit,
// nearest first. A visit may lower the limit. Squares just above it may be visited too.
template <int count, class Visit>
inline void visit_within(const float (&squares)[count], Index used, const float& limit,
                         const Visit& visit) {
  using Keys = Vector<std::uint32_t>;
  constexpr int lanes = kLanes<float>, parts = count / lanes;
  if (!bits_within(squares, used, limit)) return;
  // A key is a square's bits with its position in place of the last few, so keys are distinct.
  Keys keys[parts];
  for (int part = 0; part < parts; ++part) {
    Keys positions;
    for (int lane = 0; lane < lanes; ++lane) positions[lane] = part * lanes + lane;
    const Keys unused =
        (Keys)(positions >= static_cast<std::uint32_t>(minimum<Index>(used, count)));
    keys[part] = ((Keys)load(squares + part * lanes) & ~(count - 1u)) | positions | unused >> 1;
  }
  for (Index key = -1;;) {
    // Subtracting wraps the keys already visited round to the top.
    const std::uint32_t floor = static_cast<std::uint32_t>(key + 1);
    Keys lowest = keys[0] - floor;
    for (int part = 1; part < parts; ++part) lowest = minimum(lowest, keys[part] - floor);
    const auto lower = [](auto a, auto b) { return minimum(a, b); };
    key += 1 + Index{fold_lanes<std::uint32_t>(lowest, lower)};
    std::int32_t limit_bits;
    std::memcpy(&limit_bits, &limit, sizeof limit);
    if (key > (limit_bits | (count - 1))) return;
    visit(key & (count - 1));
  }
}

template <class S>
class Tree {
 public:
  Tree(Matrix<const S> points, Team& team)
      : points_(points.rows),
        axes_(points.columns),
        order_(points, team),
        leaves_(round_up(points_, kLeafPoints) * axes_) {
    for (Index boxes = divide_up(points_, kLeafPoints);; boxes = divide_up(boxes, kChildren)) {
      levels_.push_back({boxes, Buffer<S>(round_up(boxes, kChildren) * 2 * axes_)});
      if (boxes <= kChildren) break;
    }
    team.for_ranges(round_up(levels_[0].boxes, kChildren), 8 * kLeafPoints * axes_,
                    [&](Index start, Index stop) {
                      for (Index leaf = start; leaf < stop; ++leaf) fill_leaf(points, leaf);
                    });
    for (std::size_t level = 1; level < levels_.size(); ++level) fill_level(level);
  }

  const SpatialOrder<S>& order() const { return order_; }

  // Calls visitor.meet(point) for each point whose squared distance from the query is within
  // visitor.limit, which may fall meanwhile, and tells the visitor of each node and leaf opened.
  // A computed square is at most 1 + 2^-19 times the true one, plus what underflow rounds up.
  template <class Visitor>
  void search(const S* query, Visitor& visitor) const {
    search_node(query, levels_.size() - 1, 0, visitor);
  }

 private:
  static constexpr int lanes = kLanes<S>;

  // For each node and axis: the low sides of its children's boxes, then their high sides.
  struct Level {
    Index boxes;
    Buffer<S> sides;
  };

  S* sides(Index level, Index node, Index axis) const {
    return &levels_[level].sides[(node * axes_ + axis) * 2 * kChildren];
  }

  template <int count>
  void set_box(Index level, Index box, Index axis, const S* lows, const S* highs) {
    Vector<S> negated_low = -load(lows), high = load(highs);
    for (int at = lanes; at < count; at += lanes) {
      negated_low = maximum(negated_low, -load(lows + at));
      high = maximum(high, load(highs + at));
    }
    S* side = sides(level, box / kChildren, axis) + box % kChildren;
    side[0] = -largest_lane<S>(negated_low);
    side[kChildren] = largest_lane<S>(high);
  }

  // Spare places in the last leaf and in the last nodes repeat the last point or box.
  void fill_leaf(Matrix<const S> points, Index box) {
    S spare[kMostAxes * kLeafPoints];
    S* leaf = box < levels_[0].boxes ? &leaves_[box * axes_ * kLeafPoints] : spare;
    for (Index at = 0; at < kLeafPoints; ++at) {
      const S* point = points.row(order_[std::min(box * kLeafPoints + at, points_ - 1)]);
      for (Index axis = 0; axis < axes_; ++axis) leaf[axis * kLeafPoints + at] = point[axis];
    }
    for (Index axis = 0; axis < axes_; ++axis) {
      set_box<kLeafPoints>(0, box, axis, leaf + axis * kLeafPoints, leaf + axis * kLeafPoints);
    }
  }

  void fill_level(Index level) {
    const Index boxes = levels_[level].boxes;
    for (Index box = 0; box < round_up(boxes, kChildren); ++box) {
      for (Index axis = 0; axis < axes_; ++axis) {
        const S* lows = sides(level - 1, std::min(box, boxes - 1), axis);
        set_box<kChildren>(level, box, axis, lows, lows + kChildren);
      }
    }
  }

  // closest(axis, at, query's coordinate) gives the nearest coordinates of some points or boxes.
  // The squares are narrowed to float32, which keeps their order.
  template <int count, class Closest>
  void find_squares(const S* query, float (&squares)[count], const Closest& closest) const {
    Vector<S> sums[count / lanes] = {};
    Index axis = 0;
    do {
      const Vector<S> coordinate = broadcast(query[axis]);
      for (int part = 0; part < count / lanes; ++part) {
        const Vector<S> gap = coordinate - closest(axis, part * lanes, coordinate);
        sums[part] = multiply_add(gap, gap, sums[part]);
      }
    } while (++axis < axes_);
    for (int at = 0; at < count; at += kLanes<float>) {
      store(squares + at, as_floats(sums + at / lanes));
    }
  }

  template <class Visitor>
  void search_node(const S* query, Index level, Index node, Visitor& visitor) const {
    visitor.open_node();
    const S* first = sides(level, node, 0);
    float squares[kChildren];
    find_squares(query, squares, [&](Index axis, int at, Vector<S> from) {
      const S* lows = first + axis * 2 * kChildren + at;
      return minimum(maximum(from, load(lows)), load(lows + kChildren));
    });
    const Index first_child = node * kChildren, children = levels_[level].boxes - first_child;
    if (level > 0) {
      visit_within(squares, children, visitor.limit, [&](Index child) {
        search_node(query, level - 1, first_child + child, visitor);
      });
    } else if (visitor.limit == HUGE_VALF) {
      visit_within(squares, children, visitor.limit,
                   [&](Index child) { search_leaf(query, first_child + child, visitor); });
    } else {
      sweep_leaves(query, first_child, bits_within(squares, children, visitor.limit), visitor);
    }
  }

  template <class Visitor>
  void open_leaf(const S* query, Index leaf, float (&squares)[kLeafPoints],
                 Visitor& visitor) const {
    visitor.open_leaf();
    const S* first = &leaves_[leaf * axes_ * kLeafPoints];
    find_squares(query, squares, [&](Index axis, int at, Vector<S>) {
      return load(first + axis * kLeafPoints + at);
    });
  }

  template <class Visitor>
  void search_leaf(const S* query, Index leaf, Visitor& visitor) const {
    float squares[kLeafPoints];
    open_leaf(query, leaf, squares, visitor);
    visit_within(squares, points_ - leaf * kLeafPoints, visitor.limit,
                 [&](Index at) { visitor.meet(order_[leaf * kLeafPoints + at]); });
  }

  // Once the limit has settled, order matters less than waiting for branches and memory does. So
  // all of a node's chosen leaves are opened first, and then their points are announced and met.
  template <class Visitor>
  void sweep_leaves(const S* query, Index first_leaf, std::uint32_t chosen,
                    Visitor& visitor) const {
    alignas(64) float squares[kChildren][kLeafPoints];
    Hits<std::uint32_t, kChildren * kLeafPoints> hits;
    for (; chosen != 0; chosen &= chosen - 1) {
      const int child = __builtin_ctz(chosen);
      const Index leaf = first_leaf + child;
      open_leaf(query, leaf, squares[child], visitor);
      hits.set_word(child,
                    bits_within(squares[child], points_ - leaf * kLeafPoints, visitor.limit));
    }
    const Index first_place = first_leaf * kLeafPoints;
    unsigned found[kChildren * kLeafPoints];
    int count = 0;
    for (; hits.any(); ++count) {
      found[count] = hits.take_first();
      visitor.expect(order_[first_place + found[count]]);
    }
    for (int at = 0; at < count; ++at) {
      const float square = squares[found[at] / kLeafPoints][found[at] % kLeafPoints];
      if (square <= visitor.limit) visitor.meet(order_[first_place + found[at]]);
    }
  }

  Index points_, axes_;
  SpatialOrder<S> order_;
  Buffer<S> leaves_;  // For each leaf and axis: its points' coordinates.
  std::vector<Level> levels_;
};

}  // namespace
}  // namespace manifill
