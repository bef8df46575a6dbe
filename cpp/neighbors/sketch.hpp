// Maps rows to points of a few axes that are no farther apart than the rows, so that a tree over
// the points finds every row within a given distance.
//
// A sketch writes the points of some rows with `draw`. Its `bound` for a query says how far from
// the query's point the point of a row at distance r can be: slope * r + slack.
#pragma once

#include "neighbors/frame.hpp"
#include "neighbors/order.hpp"

namespace manifill {
namespace {

// A tree is fast on up to this many axes, whatever the data.
constexpr Index kFewAxes = 8;

struct Bound {
  double slope, slack;

  // A subnormal distance may have been rounded down by far more than its share.
  double reach(double distance) const {
    return slope * (distance + std::numeric_limits<double>::denorm_min()) + slack;
  }
};

// Few columns are their own sketch. Scaling by a power of two loses nothing, and keeps squares
// within float32's range.
template <class T>
class Rescaling {
 public:
  using Coordinate = T;

  explicit Rescaling(Matrix<const T> rows)
      : axes_(rows.columns), scale_(unit_frame(rows).power_of_two()) {}

  Index axes() const { return axes_; }
  Bound bound(const T*) const { return {scale_, 0}; }

  void draw(Matrix<const T> rows, T* points) const {
    constexpr T largest = std::numeric_limits<T>::max();
    for (Index cell = 0; cell < rows.rows * axes_; ++cell) {
      points[cell] = minimum(maximum(rows.data[cell] * scale_, -largest), largest);
    }
  }

 private:
  Index axes_;
  T scale_;
};

// As many rows as give eight independent sums, which hides the latency of a multiply-add.
constexpr int kProductRows = 8 * kLanes<float> / kMostAxes;

// product = left * right, for kProductRows rows of left; right and product are kMostAxes wide.
inline void multiply_rows(const float* left, Index row_step, Index column_step, Index depth,
                          const float* right, float* product) {
  constexpr int lanes = kLanes<float>, parts = kMostAxes / lanes;
  Vector<float> sums[kProductRows][parts] = {};
  Index at = 0;
  do {
    for (int row = 0; row < kProductRows; ++row) {
      const Vector<float> factor = broadcast(left[row * row_step + at * column_step]);
      for (int part = 0; part < parts; ++part) {
        const Vector<float> weights = load(right + at * kMostAxes + part * lanes);
        sums[row][part] = multiply_add(factor, weights, sums[row][part]);
      }
    }
  } while (++at < depth);
  for (int row = 0; row < kProductRows; ++row) {
    for (int part = 0; part < parts; ++part) {
      store(product + row * kMostAxes + part * lanes, sums[row][part]);
    }
  }
}

// Many columns are projected on the leading principal directions of a sample.
//
// The frame gives u(x) with |u(x) - u(y)| <= s |x - y|, and the point is P' u(x) for a d-by-m
// matrix P. P is only nearly orthonormal, so its norm g is bounded by Gershgorin's theorem on P' P.
// In float32, each of a point's m coordinates is off by at most (d + 4) 2^-23 g |u(x)|, so the
// point is off by at most t g |u(x)| with t = (d + 4) 2^-23 sqrt(m). A row within r of the query x
// has a length of at most |u(x)| + s r, so their points are at most g (s r + t (2 |u(x)| + s r))
// apart.
template <class T>
class Projection {
 public:
  using Coordinate = float;

  explicit Projection(Matrix<const T> rows)
      : columns_(rows.columns),
        stride_(round_up(columns_, kLanes<float>)),
        frame_(unit_frame(rows)),
        directions_(stride_ * kMostAxes) {
    const std::vector<float> sample = centred_sample(rows);
    std::vector<float> scores(kSampleRows * kMostAxes);
    for (std::size_t cell = 0; cell < scores.size(); ++cell) {
      scores[cell] = static_cast<float>(unit_interval(derive(1, cell)) - 0.5);
    }
    // Subspace iteration, which also leaves the directions in order of their variance.
    for (int iteration = 0; iteration < 3; ++iteration) {
      for (Index column = 0; column < stride_; column += kProductRows) {
        multiply_rows(&sample[column], 1, stride_, kSampleRows, scores.data(),
                      &directions_[column * kMostAxes]);
      }
      orthonormalise();
      for (Index row = 0; row < kSampleRows; row += kProductRows) {
        project(&sample[row * stride_], &scores[row * kMostAxes]);
      }
    }
    choose_axes(sample, scores);
    norm_ = norm_bound();
  }

  Index axes() const { return axes_; }
  // The share of the sample's variance that the axes keep.
  double share_kept() const { return share_kept_; }

  Bound bound(const T* query) const {
    const double error = (columns_ + 4) * 0x1p-23 * std::sqrt(double{kMostAxes});
    return {norm_ * frame_.scale() * (1 + error), norm_ * error * 2 * frame_.length(query)};
  }

  void draw(Matrix<const T> rows, float* points) const {
    std::vector<float> placed(kProductRows * stride_);
    float scores[kProductRows * kMostAxes];
    for (Index start = 0; start < rows.rows; start += kProductRows) {
      const Index count = std::min<Index>(kProductRows, rows.rows - start);
      for (Index row = 0; row < count; ++row) {
        frame_.place(rows.row(start + row), kFarthest, &placed[row * stride_]);
      }
      project(placed.data(), scores);
      for (Index row = 0; row < count; ++row) {
        std::copy_n(scores + row * kMostAxes, axes_, points + (start + row) * axes_);
      }
    }
  }

 private:
  static constexpr Index kSampleRows = 256;
  static constexpr float kFarthest = 0x1p24f;

  void project(const float* placed, float* scores) const {
    multiply_rows(placed, stride_, 1, columns_, directions_.data(), scores);
  }

  // Values beyond the frame's radius are clamped, so that outliers do not take the axes.
  std::vector<float> centred_sample(Matrix<const T> rows) const {
    std::vector<float> sample(kSampleRows * stride_), sums(stride_);
    for (Index draw = 0; draw < kSampleRows; ++draw) {
      float* placed = &sample[draw * stride_];
      frame_.place(rows.row(sampled_position(draw, rows.rows)), 1, placed);
      for (Index column = 0; column < columns_; ++column) sums[column] += placed[column];
    }
    for (Index draw = 0; draw < kSampleRows; ++draw) {
      float* placed = &sample[draw * stride_];
      for (Index column = 0; column < columns_; ++column)
        placed[column] -= sums[column] / kSampleRows;
    }
    return sample;
  }

  // Gram-Schmidt, in float64. A direction that the earlier ones span becomes zero.
  void orthonormalise() {
    std::vector<double> basis(kMostAxes * columns_);
    for (Index axis = 0; axis < kMostAxes; ++axis) {
      double* direction = &basis[axis * columns_];
      for (Index at = 0; at < columns_; ++at) direction[at] = directions_[at * kMostAxes + axis];
      const double before = dot(direction, direction, columns_);
      for (const double* earlier = basis.data(); earlier < direction; earlier += columns_) {
        const double overlap = dot(direction, earlier, columns_);
        for (Index at = 0; at < columns_; ++at) direction[at] -= overlap * earlier[at];
      }
      const double after = dot(direction, direction, columns_);
      const double factor = after > 1e-20 * before ? 1 / std::sqrt(after) : 0;
      for (Index at = 0; at < columns_; ++at) {
        directions_[at * kMostAxes + axis] = static_cast<float>(direction[at] *= factor);
      }
    }
  }

  // Drops the last axes while they add too little to be worth a tree's time.
  void choose_axes(const std::vector<float>& sample, const std::vector<float>& scores) {
    const double total = dot(sample.data(), sample.data(), kSampleRows * stride_);
    double variances[kMostAxes] = {}, kept = 0;
    for (Index cell = 0; cell < kSampleRows * kMostAxes; ++cell) {
      variances[cell % kMostAxes] += scores[cell] * scores[cell];
      kept += scores[cell] * scores[cell];
    }
    axes_ = std::min<Index>(kMostAxes, columns_);
    const auto is_minor = [&](double variance) {
      return variance < 0.25 * (total - kept) || variance < 0.1 * variances[kFewAxes - 1];
    };
    while (axes_ > kFewAxes && is_minor(variances[axes_ - 1])) {
      kept -= variances[--axes_];
    }
    share_kept_ = kept / total;
  }

  double norm_bound() const {
    double gram[kMostAxes][kMostAxes] = {}, largest = 0;
    for (Index column = 0; column < columns_; ++column) {
      const float* weights = &directions_[column * kMostAxes];
      for (int a = 0; a < kMostAxes; ++a) {
        for (int b = 0; b < kMostAxes; ++b) gram[a][b] += double{weights[a]} * weights[b];
      }
    }
    for (const auto& row : gram) {
      double sum = 0;
      for (const double entry : row) sum += std::abs(entry);
      largest = std::max(largest, sum);
    }
    return std::max(1.0, std::sqrt(largest));
  }

  Index columns_, stride_, axes_ = 0;
  Frame<T> frame_;
  std::vector<float> directions_;  // P
  double norm_ = 1, share_kept_ = 0;
};

}  // namespace
}  // namespace manifill
