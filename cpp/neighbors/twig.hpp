// The points of one lowest node of a tree, as 16-bit integers in a frame of their own.
//
// A walk waits for its leaves to come from the cache, so fewer bytes are faster. Clamping only
// shortens distances, and rounding moves a point by little more than sqrt(axes) / 2.
#pragma once

#include "neighbors/covering.hpp"
#include "neighbors/frame.hpp"
#include "neighbors/order.hpp"

namespace manifill {
namespace {

constexpr int kTwigPoints = kChildren * kLeafPoints;

template <class S>
class Twig {
 public:
  struct Rounded {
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
  }

  Rounded round(const S* point) const {
    Rounded rounded;
    for (Index axis = 0; axis < axes_; axis += kLanes<float>) {
      store_rounded(rounded.words + axis / 2, frame_.place(point, axis, kFarthest));
    }
    return rounded;
  }

  // The squared distances to one leaf's points.
  void score(const Rounded& query, Index leaf, Score* scores) const {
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
    return static_cast<Score>(minimum<double>(reach * reach, kNoLimit));
  }

 private:
  static constexpr float kFarthest = 5792;
  static_assert(kMostAxes * 4.0 * kFarthest * kFarthest < kNoLimit);

  Index axes_, words_;
  Frame<S> frame_;
  double pair_error_;
  const Word* leaves_;
};

}  // namespace
}  // namespace manifill
