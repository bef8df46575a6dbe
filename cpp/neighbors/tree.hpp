// A tree of boxes over points of a few axes, wide enough that a node or a leaf is whole vectors.
#pragma once

#include <limits>

#include "neighbors/order.hpp"
#include "simd/lanes.hpp"

namespace manifill {
namespace {

// Squared distances, in float32 whatever the points' type. Rounding keeps their order.
template <int count>
class Squares {
 public:
  template <class V>
  void set(int at, V squares) {
    constexpr int lanes = sizeof squares / sizeof squares[0];
    const auto narrow = __builtin_convertvector(squares, Vector<float, lanes>);
    std::memcpy(values_ + at, &narrow, sizeof narrow);
  }

  // Calls visit(position) for those of the first `used` squares that are within the limit, nearest
  // first. A visit may lower the limit.
  template <class Visit>
  void visit_within(const float& limit, Index used, const Visit& visit) const {
    constexpr int lanes = kLanes<float>;
    std::uint64_t hits = 0;
    for (int at = 0; at < count; at += lanes) {
      hits |= std::uint64_t{lane_bits(load(values_ + at) <= limit)} << at;
    }
    hits &= (std::uint64_t{1} << std::min<Index>(used, count)) - 1;
    if ((hits & (hits - 1)) == 0) {
      if (hits != 0) visit(__builtin_ctzll(hits));
      return;
    }
    // Distinct keys: the square's bits, with the position in place of the last few.
    std::int32_t keys[count], sorted[count];
    int size = 0;
    for (; hits != 0; hits &= hits - 1) {
      const int at = __builtin_ctzll(hits);
      std::memcpy(keys + size, values_ + at, sizeof(float));
      keys[size] = (keys[size] & -count) | at;
      ++size;
    }
    for (int first = 0; first < size; first += lanes) {
      const Vector<std::int32_t> some = load(keys + first);
      Vector<std::int32_t> ranks{};
      for (int other = 0; other < size; ++other) ranks -= some > keys[other];
      for (int lane = 0; lane < std::min(lanes, size - first); ++lane)
        sorted[ranks[lane]] = some[lane];
    }
    for (int rank = 0; rank < size; ++rank) {
      const int at = sorted[rank] & (count - 1);
      if (values_[at] <= limit) visit(at);
    }
  }

 private:
  alignas(64) float values_[count];
};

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

  // nearest(axis, at, query's coordinate) gives the closest coordinates of a vector of things.
  template <int count, class Closest>
  Squares<count> squares_from(const S* query, const Closest& closest) const {
    Vector<S> sums[count / lanes] = {};
    Index axis = 0;
    do {
      const Vector<S> coordinate = broadcast(query[axis]);
      for (int part = 0; part < count / lanes; ++part) {
        const Vector<S> gap = coordinate - closest(axis, part * lanes, coordinate);
        sums[part] = multiply_add(gap, gap, sums[part]);
      }
    } while (++axis < axes_);
    Squares<count> squares;
    for (int part = 0; part < count / lanes; ++part) squares.set(part * lanes, sums[part]);
    return squares;
  }

  template <class Visitor>
  void search_node(const S* query, Index level, Index node, Visitor& visitor) const {
    visitor.open_node();
    const S* first = sides(level, node, 0);
    const auto squares = squares_from<kChildren>(query, [&](Index axis, int at, Vector<S> from) {
      const S* lows = first + axis * 2 * kChildren + at;
      return minimum(maximum(from, load(lows)), load(lows + kChildren));
    });
    squares.visit_within(visitor.limit, levels_[level].boxes - node * kChildren, [&](int child) {
      if (level == 0) {
        search_leaf(query, node * kChildren + child, visitor);
      } else {
        search_node(query, level - 1, node * kChildren + child, visitor);
      }
    });
  }

  template <class Visitor>
  void search_leaf(const S* query, Index leaf, Visitor& visitor) const {
    visitor.open_leaf();
    const S* first = &leaves_[leaf * axes_ * kLeafPoints];
    const auto squares = squares_from<kLeafPoints>(query, [&](Index axis, int at, Vector<S>) {
      return load(first + axis * kLeafPoints + at);
    });
    squares.visit_within(visitor.limit, points_ - leaf * kLeafPoints,
                         [&](int at) { visitor.meet(order_[leaf * kLeafPoints + at]); });
  }

  Index points_, axes_;
  SpatialOrder<S> order_;
  Buffer<S> leaves_;  // For each leaf and axis: its points' coordinates.
  std::vector<Level> levels_;
};

}  // namespace
}  // namespace manifill
