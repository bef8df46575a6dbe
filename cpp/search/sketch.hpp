// Maps rows to float32 points that are no farther apart than the rows, but for a common scale. So a
// tree over the points finds every row within a given distance.
#pragma once

#include <memory>

#include "infra/simd/lanes.hpp"
#include "search/kd_order.hpp"
#include "search/panel.hpp"
#include "search/scaling.hpp"

namespace manifill {
namespace {

constexpr int kMostDirections = 16;

// As many rows as give eight independent sums, which hides the latency of a multiply-add.
constexpr int kProductRows = 8 * kLanes<float> / kMostDirections;

// product = left * right, for kProductRows rows of left; right and product are kMostDirections
// wide.
inline void multiply_rows(const float* left, Index row_step, Index column_step, Index depth,
                          const float* right, float* product) {
  constexpr int lanes = kLanes<float>, parts = kMostDirections / lanes;
  Vector<float> sums[kProductRows][parts] = {};
  Index at = 0;
  do {
    for (int row = 0; row < kProductRows; ++row) {
      const Vector<float> factor = broadcast(left[row * row_step + at * column_step]);
      for (int part = 0; part < parts; ++part) {
        const Vector<float> weights = load(right + at * kMostDirections + part * lanes);
        sums[row][part] = multiply_add(factor, weights, sums[row][part]);
      }
    }
  } while (++at < depth);
  for (int row = 0; row < kProductRows; ++row) {
    for (int part = 0; part < parts; ++part) {
      store(product + row * kMostDirections + part * lanes, sums[row][part]);
    }
  }
}

// The leading principal directions of a sample of scaled rows, as the columns of a matrix P. It
// leaves out the columns in which any row has a gap.
class Projection {
 public:
  Projection(const Rows& rows, const Scaling& scaling)
      : columns_(rows.columns),
        stride_(round_up(columns_, kLanes<float>)),
        directions_(stride_ * kMostDirections),
        gaps_(stride_) {
    for (Index row = 0; rows.has_gaps && row < rows.count; ++row) {
      for (Index at = 0; at < columns_; at += kLanes<float>)
        store(&gaps_[at], load(&gaps_[at]) + scaling.apply(rows.row(row), at) * 0);
    }
    const auto is_gap = [](float value) { return value != value; };
    if (2 * std::count_if(gaps_.begin(), gaps_.end(), is_gap) > columns_) return;
    const std::vector<float> sample = centred_sample(rows, scaling);
    std::vector<float> scores(kSampleRows * kMostDirections);
    for (std::size_t cell = 0; cell < scores.size(); ++cell) {
      scores[cell] = static_cast<float>(unit_interval(derive(1, cell)) - 0.5);
    }
    // Subspace iteration, which also leaves the directions in order of their variance.
    for (int iteration = 0; iteration < 3; ++iteration) {
      for (Index column = 0; column < stride_; column += kProductRows) {
        multiply_rows(&sample[column], 1, stride_, kSampleRows, scores.data(),
                      &directions_[column * kMostDirections]);
      }
      orthonormalise();
      for (Index row = 0; row < kSampleRows; row += kProductRows) {
        project(&sample[row * stride_], stride_, &scores[row * kMostDirections]);
      }
    }
    choose_axes(sample, scores);
  }

  Index axes() const { return axes_; }
  // The share of the sample's variance that the axes keep.
  double share_kept() const { return share_kept_; }

  // Zeroes the columns that are left out.
  Floats hide(Floats values, Index column) const {
    return load(&gaps_[column]) == 0 ? values : Floats{};
  }

  // Takes kProductRows rows, and gives kMostDirections values for each.
  void project(const float* scaled, Index stride, float* scores) const {
    multiply_rows(scaled, stride, 1, columns_, directions_.data(), scores);
  }

 private:
  static constexpr Index kSampleRows = 256;

  // Values beyond a typical row's length are clipped, so that outliers do not take the axes.
  std::vector<float> centred_sample(const Rows& rows, const Scaling& scaling) const {
    std::vector<float> sample(kSampleRows * stride_), sums(stride_);
    for (Index draw = 0; draw < kSampleRows; ++draw) {
      const DenseRow row = rows.row(sampled_position(draw, rows.count));
      for (Index at = 0; at < columns_; at += kLanes<float>) {
        store(&sample[draw * stride_ + at], hide(scaling.apply(row, at, 1), at));
        store(&sums[at], load(&sums[at]) + load(&sample[draw * stride_ + at]));
      }
    }
    for (Index draw = 0; draw < kSampleRows; ++draw) {
      float* scaled = &sample[draw * stride_];
      for (Index column = 0; column < columns_; ++column)
        scaled[column] -= sums[column] / kSampleRows;
    }
    return sample;
  }

  // Gram-Schmidt, in float64. A direction that the earlier ones nearly span becomes zero, as
  // rounding would leave it askew.
  void orthonormalise() {
    std::vector<double> basis(kMostDirections * columns_);
    for (Index axis = 0; axis < kMostDirections; ++axis) {
      double* direction = &basis[axis * columns_];
      for (Index at = 0; at < columns_; ++at)
        direction[at] = directions_[at * kMostDirections + axis];
      const double before = dot(direction, direction, columns_);
      for (Index step = 0; step < 2 * axis; ++step) {  // A second pass mends the first's rounding.
        const double* earlier = &basis[step % axis * columns_];
        const double overlap = dot(direction, earlier, columns_);
        for (Index at = 0; at < columns_; ++at) direction[at] -= overlap * earlier[at];
      }
      const double after = dot(direction, direction, columns_);
      const double factor = after > 1e-10 * before ? 1 / std::sqrt(after) : 0;
      for (Index at = 0; at < columns_; ++at) {
        directions_[at * kMostDirections + axis] = static_cast<float>(direction[at] *= factor);
      }
    }
  }

  // Drops the last axes while they add too little to be worth a tree's time.
  void choose_axes(const std::vector<float>& sample, const std::vector<float>& scores) {
    const double total = dot(sample.data(), sample.data(), kSampleRows * stride_);
    double variances[kMostDirections] = {}, kept = 0;
    for (Index cell = 0; cell < kSampleRows * kMostDirections; ++cell) {
      variances[cell % kMostDirections] += scores[cell] * scores[cell];
      kept += scores[cell] * scores[cell];
    }
    axes_ = std::min<Index>(kMostDirections, columns_);
    const auto is_minor = [&](double variance) {
      return variance < 0.25 * (total - kept) || variance < 0.1 * variances[kFewAxes - 1];
    };
    while (axes_ > kFewAxes && is_minor(variances[axes_ - 1])) {
      kept -= variances[--axes_];
    }
    share_kept_ = kept / total;
  }

  Index columns_, stride_, axes_ = 0;
  std::vector<float> directions_;  // P
  std::vector<float> gaps_;        // NaN for each column that is left out, and else 0
  double share_kept_ = 0;
};

// A point has some numbers, which are a row's first columns or its projection, and then a byte for
// each of the row's first codes. Flags are taken out of the numbers, and come last.
//
// The scaling gives u(x), with |u(x) - u(y)| <= s |x - y|. The point is P' u(x), for a d-by-m
// matrix of norm g. In float32 each coordinate is off by at most (d + 4) 2^-23 g |u(x)|, so the
// point is off by at most t g |u(x)|, with t = (d + 4) 2^-23 sqrt(m). A row within r of the query x
// has a length of at most |u(x)| + s r, so their points are at most g (s r + t (2 |u(x)| + s r))
// apart. Without a projection, t is 2^-23. A gap then hides the column from both
// lengths. With one, a query's gap in a column that is kept spreads to all of its point, which then
// rules out nothing.
class Sketch {
 public:
  Sketch(const Rows& rows, double mismatch, Axes axes, const RowList& flags)
      : columns_(axes == Axes::columns && flags.empty() ? std::min(rows.columns, kMostNumberAxes)
                                                        : rows.columns),
        scaling_([&](Index draw) { return rows.row(sampled_position(draw, rows.count)); }, columns_,
                 columns_, 1, rows.codes.columns > 0 ? mismatch / 1024 : 0),
        space_{columns_, std::min(rows.codes.columns, kMostCodeAxes),
               static_cast<float>(std::min(mismatch * scaling_.scale(), 1024.0))} {
    if (!flags.empty()) {
      flags_ = std::make_unique<FlagBits>(rows, flags, scaling_);
      space_ = {flags_->other_columns(), space_.codes, space_.mismatch, flags_->words(),
                flags_.get()};
    }
    if (axes == Axes::columns) return;
    projection_ = std::make_unique<Projection>(rows, scaling_);
    space_.numbers = projection_->axes();
    error_ *= (columns_ + 4) * std::sqrt(double{kMostDirections});
  }

  const Space& space() const { return space_; }
  double share_of_variance() const { return projection_ ? projection_->share_kept() : 1; }

  // The point of a row within r of a query is within slope r + slack of the query's point.
  double slope() const { return kNorm * scaling_.scale() * (1 + error_); }
  double slack(const float* point) const { return point[space_.axes()]; }

  // The rows come first, as they set the flags' steps.
  Points draw_rows(const Rows& rows, Team& team) {
    std::vector<std::vector<float>> steps;
    if (flags_) steps.assign(team.size(), flags_->steps());
    Points points = draw(rows, flags_ ? steps.data() : nullptr, team);
    if (flags_) flags_->settle(steps);
    return points;
  }

  Points draw_queries(const Rows& queries, Team& team) const {
    return draw(queries, nullptr, team);
  }

 private:
  static constexpr double kNorm = 1 + 0x1p-16;  // g: P is orthonormal but for its rounding

  // Each point is followed by its slack. `steps` are for each thread to lower.
  Points draw(const Rows& rows, std::vector<float>* steps, Team& team) const {
    Points points(rows.count, space_);
    // Threads that first touch the same large page would wait for each other.
    const Index most = (1 << 20) / (2 * columns_ + 16) + 1, stride = round_up(columns_, kWordFlags);
    const Index step = std::clamp(rows.count / (8 * team.size()), divide_up(most, 16), most);
    team.for_each(divide_up(rows.count, step), [&](Index task, int thread) {
      const Range some = Range{0, rows.count}.part(task * step, step);
      std::vector<float> scaled(kProductRows * stride), lowered;
      if (steps) lowered = steps[thread];
      float projected[kProductRows * kMostDirections];
      for (Index start = some.start; start < some.stop; start += kProductRows) {
        const Index count = some.part(start, kProductRows).size();
        for (Index at = 0; at < count; ++at) {
          points[start + at][space_.axes()] = static_cast<float>(
              kNorm * error_ * 2.01 * scale_row(rows.row(start + at), scaled.data() + at * stride));
        }
        if (projection_) projection_->project(scaled.data(), stride, projected);
        for (Index at = 0; at < count; ++at) {
          float* const point = points[start + at];
          const float* numbers =
              projection_ ? projected + at * kMostDirections : scaled.data() + at * stride;
          if (flags_) {
            point[space_.axes()] +=
                1.001f * flags_->pack(numbers, point, point + space_.first_flag_word(),
                                      steps ? lowered.data() : nullptr);
          } else {
            for (Index axis = 0; axis < space_.numbers; axis += kLanes<float>)
              store_first(point + axis, load(numbers + axis), space_.numbers - axis);
          }
          const Code* codes = rows.codes.row(start + at);
          std::transform(codes, codes + space_.codes, point + space_.numbers,
                         [](Code code) { return std::min<float>(byte_of(code), kNoCode - 4); });
        }
      }
      if (steps) steps[thread] = lowered;
    });
    return points;
  }

  // Returns its length, which underflow must not shorten.
  float scale_row(DenseRow row, float* scaled) const {
    Floats squares{};
    for (Index at = 0; at < columns_; at += kLanes<float>) {
      Floats values = scaling_.apply(row, at);
      if (projection_) values = projection_->hide(values, at);
      store(scaled + at, values);
      squares = multiply_add(zero_gaps(values), zero_gaps(values), squares);
    }
    return std::sqrt(add_lanes(squares)) + 0x1p-50f;
  }

  Index columns_;
  Scaling scaling_;
  Space space_;
  std::unique_ptr<Projection> projection_;
  std::unique_ptr<FlagBits> flags_;
  double error_ = 0x1p-23;  // t
};

}  // namespace
}  // namespace manifill
