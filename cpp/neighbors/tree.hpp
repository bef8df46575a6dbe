// A tree of boxes over points of a few axes, wide enough that a node or a leaf is whole vectors.
#pragma once

#include <optional>
#include <vector>

#include "infra/simd/lanes.hpp"
#include "infra/simd/partial.hpp"
#include "neighbors/hits.hpp"
#include "neighbors/twig.hpp"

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
    if (key > (score_of(limit) | (count - 1))) return;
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
        twigs_(divide_up(points_, kTwigPoints)),
        wide_axes_(twigs_.size()),
        leaves_(twigs_.size() * Twig<S>::words_for(axes_)) {
    for (Index boxes = divide_up(points_, kLeafPoints);; boxes = divide_up(boxes, kChildren)) {
      levels_.push_back({boxes, Buffer<S>(round_up(boxes, kChildren) * 2 * axes_)});
      if (boxes <= kChildren) break;
    }
    team.for_ranges(twigs_.size(), 8 * kTwigPoints * axes_, [&](Index start, Index stop) {
      for (Index node = start; node < stop; ++node) fill_twig(points, node);
    });
    for (std::size_t level = 1; level < levels_.size(); ++level) fill_level(level);
  }

  const SpatialOrder<S>& order() const { return order_; }

  // Calls visitor.meet(point) for each point within visitor.reach of the query, and for a few
  // beyond. The reach is infinite until visitor.wanted points are met. It falls when the visitor
  // measures them, which it may put off until it is told to. visitor.limit is the square_above it,
  // or negative to end the search. The visitor is told of each node and leaf opened.
  template <class Visitor>
  void search(const S* query, Visitor& visitor) const {
    search_node(query, levels_.size() - 1, 0, visitor);
    visitor.measure();
  }

 private:
  static constexpr int lanes = kLanes<S>;

  // For each node and axis: the low sides of its children's boxes, then their high sides.
  struct Level {
    Index boxes;
    Buffer<S> sides;
  };

  // Some leaves of one twig, and their points' scores.
  struct Opened {
    alignas(64) Score scores[kTwigPoints];
    Index first_places[kChildren];
    int count = 0;

    std::uint32_t bits_within(int leaf, Score limit) const {
      return ~word_of<kLeafPoints>(
          [&](int at) { return load(scores + leaf * kLeafPoints + at) > limit; });
    }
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
  void fill_twig(Matrix<const S> points, Index node) {
    const auto point = [&](Index place) {
      return points.row(order_[std::min(node * kTwigPoints + place, points_ - 1)]);
    };
    twigs_[node].emplace(point, axes_, &leaves_[node * Twig<S>::words_for(axes_)]);
    for (Index child = 0; child < kChildren; ++child) {
      S values[kMostAxes][kLeafPoints];
      for (Index at = 0; at < kLeafPoints; ++at) {
        const S* coordinates = point(child * kLeafPoints + at);
        for (Index axis = 0; axis < axes_; ++axis) values[axis][at] = coordinates[axis];
      }
      for (Index axis = 0; axis < axes_; ++axis) {
        set_box<kLeafPoints>(0, node * kChildren + child, axis, values[axis], values[axis]);
      }
    }
    wide_axes_[node] = count_wide_axes(node);
  }

  // Axes along which a twig is much thinner than it is long bring no more leaves near a query.
  std::uint8_t count_wide_axes(Index node) const {
    S widths[kMostAxes] = {};
    for (Index axis = 0; axis < axes_; ++axis) {
      const S *lows = sides(0, node, axis), *highs = lows + kChildren;
      widths[axis] = *std::max_element(highs, highs + kChildren) - *std::min_element(lows, highs);
    }
    const S thin = *std::max_element(widths, widths + axes_) / kChildren;
    return std::count_if(widths, widths + axes_, [&](S width) { return width >= thin; });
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

  // The squares are narrowed to float32, which keeps their order.
  void find_squares(const S* query, const S* sides, float (&squares)[kChildren]) const {
    Vector<S> sums[kChildren / lanes] = {};
    Index axis = 0;
    do {
      const Vector<S> from = broadcast(query[axis]);
      for (int part = 0; part < kChildren / lanes; ++part) {
        const S* lows = sides + axis * 2 * kChildren + part * lanes;
        const Vector<S> gap = from - minimum(maximum(from, load(lows)), load(lows + kChildren));
        sums[part] = multiply_add(gap, gap, sums[part]);
      }
    } while (++axis < axes_);
    for (int at = 0; at < kChildren; at += kLanes<float>) {
      store(squares + at, as_floats(sums + at / lanes));
    }
  }

  template <class Visitor>
  void search_node(const S* query, Index level, Index node, Visitor& visitor) const {
    visitor.open_node();
    float squares[kChildren];
    find_squares(query, sides(level, node, 0), squares);
    const Index first_child = node * kChildren, children = levels_[level].boxes - first_child;
    if (level > 0) {
      return visit_within(squares, children, visitor.limit, [&](Index child) {
        search_node(query, level - 1, first_child + child, visitor);
      });
    }
    std::uint32_t opened = 0;
    if (visitor.limit == HUGE_VALF) {
      opened = bits_within(squares, children, first_square(squares, node, visitor.wanted));
      sweep<true>(query, node, opened, visitor);
    }
    const std::uint32_t chosen = bits_within(squares, children, visitor.limit) & ~opened;
    if (chosen != 0) sweep<false>(query, node, chosen, visitor);
  }

  // A first sweep takes the leaves within this square: enough to hold most neighbours.
  float first_square(const float (&squares)[kChildren], Index node, Index wanted) const {
    const Index leaves = 1 + wide_axes_[node] * (wanted + 16) / kLeafPoints;
    if (leaves >= kChildren) return HUGE_VALF;
    Score scores[kChildren];
    std::memcpy(scores, squares, sizeof scores);
    return square_of(score_covering(scores, kChildren, leaves));
  }

  // Order matters less than waiting for branches and memory does. So all the chosen leaves are
  // scored first, and then their points are met. In a first sweep, the best go ahead.
  template <bool is_first, class Visitor>
  void sweep(const S* query, Index node, std::uint32_t chosen, Visitor& visitor) const {
    const Twig<S>& twig = *twigs_[node];
    const auto rounded = twig.round(query);
    Opened opened;
    Hits<std::uint32_t, kTwigPoints> hits;
    Score limit = twig.limit_for_distance(visitor.reach);
    for (; chosen != 0; chosen &= chosen - 1) {
      const int child = __builtin_ctz(chosen);
      twig.score(rounded, child, opened.scores + opened.count * kLeafPoints);
      if (!is_first) hits.set_word(opened.count, opened.bits_within(opened.count, limit));
      opened.first_places[opened.count++] = (node * kChildren + child) * kLeafPoints;
    }
    visitor.open_leaves(opened.count);
    if (is_first) {
      const auto read = [&](Index at) { return load(opened.scores + at); };
      const Score best =
          score_covering_piles<kTwigPoints>(read, opened.count * kLeafPoints, visitor.wanted);
      for (int at = 0; at < opened.count; ++at) hits.set_word(at, opened.bits_within(at, best));
      meet(twig, opened, hits, visitor);
      visitor.measure();
      limit = twig.limit_for_distance(visitor.reach);
      for (int at = 0; at < opened.count; ++at) {
        hits.set_word(at, opened.bits_within(at, limit) & ~opened.bits_within(at, best));
      }
    }
    meet(twig, opened, hits, visitor);
    if (is_first) visitor.measure();
  }

  template <class Visitor>
  void meet(const Twig<S>& twig, const Opened& opened, Hits<std::uint32_t, kTwigPoints>& hits,
            Visitor& visitor) const {
    for (Score limit = kNoLimit; hits.any();) {
      const unsigned hit = hits.take_first();
      const Index place = opened.first_places[hit / kLeafPoints] + hit % kLeafPoints;
      if (place >= points_ || opened.scores[hit] > limit) continue;
      if (visitor.meet(order_[place])) limit = twig.limit_for_distance(visitor.reach);
    }
  }

  Index points_, axes_;
  SpatialOrder<S> order_;
  std::vector<std::optional<Twig<S>>> twigs_;
  std::vector<std::uint8_t> wide_axes_;  // for each twig
  Buffer<Word> leaves_;
  std::vector<Level> levels_;
};

}  // namespace
}  // namespace manifill
