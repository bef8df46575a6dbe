// The points of one lowest node of a tree, as 16-bit integers in a frame of their own.
//
// A walk waits for its leaves to come from the cache, so fewer bytes are faster. Clamping only
// shortens distances, and rounding moves a point by little more than sqrt(axes) / 2. A twig whose
// points lie in clumps, which that would blur, keeps them in float32 instead.
#pragma once

#include "neighbors/covering.hpp"
#include "neighbors/frame.hpp"
#include "neighbors/order.hpp"
#include "neighbors/rough.hpp"

namespace manifill {
namespace {

constexpr int kTwigPoints = kChildren * kLeafPoints;

// Margins cover what the squared distance to a box or a point gains by rounding and underflow.
inline float square_above(double reach) {
  return static_cast<float>(reach * reach * (1 + 0x1p-18) + 0x1p-120);
}

template <class S>
class Twig {
 public:
  struct Rounded {
    float values[kMostAxes];
    Word words[kMostAxes / 2];
  };

  static Index words_for(Index axes) { return divide_up(axes, 2) * kTwigPoints; }

  // point(place) gives each of kTwigPoints points. They are kept in `leaves`: for each leaf and
  // pair of axes, its points side by side.
  template <class Point>
  Twig(const Point& point, Index axes, Word* leaves)
      : axes_(axes),
        words_(divide_up(axes, 2)),
        frame_([&](Index draw) { return point(sampled_position(draw, kTwigPoints)); }, axes, axes,
               kFarthest),
        pair_error_(1.01 * std::sqrt(axes)),
        leaves_(leaves) {
    for (Index place = 0; place < kTwigPoints; ++place) {
      const Rounded rounded = round(point(place));
      Word* target = leaves + place / kLeafPoints * words_ * kLeafPoints + place % kLeafPoints;
      for (Index word = 0; word < words_; ++word) target[word * kLeafPoints] = rounded.words[word];
    }
    if (is_blurred(point)) keep_unrounded(point);
  }

  Rounded round(const S* point) const {
    Rounded rounded;
    for (Index axis = 0; axis < axes_; axis += kLanes<float>) {
      const Vector<float> values = frame_.place(point, axis, kFarthest);
      store(rounded.values + axis, values);
      store_rounded(rounded.words + axis / 2, values);
    }
    return rounded;
  }

  // The squared distances to one leaf's points.
  void score(const Rounded& query, Index leaf, Score* scores) const {
    if (!unrounded_.empty()) return score_unrounded(query, leaf, scores);
    using Shorts = Vector<std::int16_t>;
    constexpr int lanes = kLanes<Score>, parts = kLeafPoints / lanes;
    const Word* points = leaves_ + leaf * words_ * kLeafPoints;
    Integers sums[parts] = {};
    Index word = 0;
    do {
      for (int part = 0; part < parts; ++part) {
        const Integers pairs = load(points + word * kLeafPoints + part * lanes);
        const auto gaps = (Integers)((Shorts)broadcast(query.words[word]) - (Shorts)pairs);
        sums[part] = add_pair_products(sums[part], gaps, gaps);
      }
    } while (++word < words_);
    for (int part = 0; part < parts; ++part) store(scores + part * lanes, sums[part]);
  }

  // No point within this distance of a query has a higher score.
  Score limit_for_distance(double distance) const {
    const double reach = distance * frame_.scale() + pair_error_;
    if (!unrounded_.empty()) return score_of(square_above(reach));
    return static_cast<Score>(minimum<double>(reach * reach, kNoLimit));
  }

 private:
  static constexpr float kFarthest = 5792;
  static_assert(kMostAxes * 4.0 * kFarthest * kFarthest < kNoLimit);

  // Whether a point typically has several others, not copies, within the rounding's error.
  template <class Point>
  bool is_blurred(const Point& point) const {
    const Score limit = limit_for_distance(pair_error_ / frame_.scale());
    Index blurred = 0;
    for (Index leaf = 0; leaf < kChildren; ++leaf) {
      const S* first = point(leaf * kLeafPoints);
      Score scores[kLeafPoints];
      score(round(first), leaf, scores);
      for (Index at = 1; at < kLeafPoints; ++at) {
        blurred += scores[at] <= limit &&
                   !std::equal(first, first + axes_, point(leaf * kLeafPoints + at));
      }
    }
    return blurred > kChildren;
  }

  template <class Point>
  void keep_unrounded(const Point& point) {
    unrounded_.resize(axes_ * kTwigPoints);
    for (Index place = 0; place < kTwigPoints; ++place) {
      const Rounded placed = round(point(place));
      for (Index axis = 0; axis < axes_; ++axis)
        unrounded_[axis * kTwigPoints + place] = placed.values[axis];
    }
    pair_error_ *= 2 * kFarthest * kPlacingError;
  }

  void score_unrounded(const Rounded& query, Index leaf, Score* scores) const {
    Vector<float> sums[kLeafPoints / kLanes<float>];
    square_gaps(&unrounded_[leaf * kLeafPoints], kTwigPoints, query.values, axes_, sums);
    std::memcpy(scores, sums, sizeof sums);
  }

  Index axes_, words_;
  Frame<S> frame_;
  double pair_error_;
  const Word* leaves_;
  std::vector<float> unrounded_;  // For each axis, all the points.
};

}  // namespace
}  // namespace manifill
