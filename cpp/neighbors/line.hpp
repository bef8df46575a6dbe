// Points in order along one axis. Where the others hardly matter, that beats a tree.
#pragma once

#include <optional>
#include <utility>

#include "neighbors/frame.hpp"
#include "neighbors/order.hpp"

namespace manifill {
namespace {

// The axis, if any, along which the next few points are farther away than the others are wide.
template <class S>
std::optional<Index> dominant_axis(Matrix<const S> points) {
  constexpr int kPairs = 8;
  double widths[kMostAxes] = {};
  for (int pair = 0; pair < kPairs; ++pair) {
    const S *a = points.row(sampled_position(2 * pair, points.rows)),
            *b = points.row(sampled_position(2 * pair + 1, points.rows));
    for (Index axis = 0; axis < points.columns; ++axis) widths[axis] += std::abs(a[axis] - b[axis]);
  }
  double* const widest = std::max_element(widths, widths + points.columns);
  const double length = std::exchange(*widest, 0);
  const double width = std::sqrt(dot(widths, widths, points.columns));
  return width * points.rows <= 20 * length ? std::optional<Index>(widest - widths) : std::nullopt;
}

template <class S>
class Line {
 public:
  Line(Matrix<const S> points, Index axis, Team& team)
      : points_(points.rows),
        axis_(axis),
        values_(values_along(points, axis, team)),
        order_({values_.data(), points_, 1}, team),
        highs_(points_ + 1),
        lows_(points_ + 1) {
    order_.sort_leaves(team);
    highs_[0] = -HUGE_VALF;
    lows_[points_] = HUGE_VALF;
    team.for_ranges(points_, 8, [&](Index start, Index stop) {
      for (Index place = start; place < stop; ++place)
        lows_[place] = highs_[place + 1] = values_[order_[place]];
    });
    for (Index place = 0; place < points_; ++place)
      highs_[place + 1] = maximum(highs_[place], highs_[place + 1]);
    for (Index place = points_; place-- > 0;)
      lows_[place] = minimum(lows_[place], lows_[place + 1]);
  }

  const SpatialOrder<S>& order() const { return order_; }

  // As Tree::search. The points that have been met are a stretch, which grows at its nearer end.
  template <class Visitor>
  void search(const S* query, Visitor& visitor) const {
    const S value = query[axis_];
    Index start = visitor.own_place < 0 ? place_of(value) : visitor.own_place, stop = start;
    while (stop - start < points_) {
      const double down = double{value} - highs_[start], up = double{lows_[stop]} - value;
      const double gap = maximum(0.0, minimum(down, up));
      if (static_cast<float>(gap * gap) > visitor.limit) break;
      const bool goes_up = (up <= down) & (stop < points_);
      start -= !goes_up;
      stop += goes_up;
      visitor.meet(order_[start + goes_up * (stop - 1 - start)]);
      if (stop - start == visitor.wanted) visitor.measure();
    }
    visitor.measure();
  }

 private:
  static Buffer<S> values_along(Matrix<const S> points, Index axis, Team& team) {
    Buffer<S> values(points.rows + kMostAxes);
    std::fill_n(&values[points.rows], kMostAxes, 0);
    team.for_ranges(points.rows, points.columns, [&](Index start, Index stop) {
      for (Index point = start; point < stop; ++point) values[point] = points.row(point)[axis];
    });
    return values;
  }

  // A binary search without a branch to mispredict. Any place would do as a start.
  Index place_of(S value) const {
    Index place = 0;
    for (Index count = points_ + 1; count > 1; count -= count / 2)
      place += (highs_[place + count / 2] < value) * (count / 2);
    return place;
  }

  Index points_, axis_;
  Buffer<S> values_;
  SpatialOrder<S> order_;
  // The order is only as fine as float32. These are the highest value before each place, and the
  // lowest from it on.
  Buffer<S> highs_, lows_;
};

}  // namespace
}  // namespace manifill
