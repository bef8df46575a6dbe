// A centre and a scale that bring most rows within reach of low-precision arithmetic.
//
// Both come from a small sample. A poor choice makes a search slower, but never wrong.
#pragma once

#include <algorithm>
#include <limits>
#include <vector>

#include "neighbors/distance.hpp"
#include "synthesis/random.hpp"

namespace manifill {
namespace {

// A fixed, evenly scattered sequence of positions below count.
inline Index sampled_position(Index draw, Index count) { return below(count, derive(0, draw)); }

template <class T>
class Frame {
 public:
  static constexpr int kSampleRows = 27;

  // sample(draw) points to a row. Typical rows get a length of at most `reach` in each run of
  // run_columns columns.
  template <class Sample>
  Frame(const Sample& sample, Index columns, Index run_columns, double reach) : centre_(columns) {
    const T* rows[kSampleRows];
    for (int draw = 0; draw < kSampleRows; ++draw) rows[draw] = sample(draw);
    find_centre(rows);
    double lengths[kSampleRows] = {};
    for (int draw = 0; draw < kSampleRows; ++draw) {
      for (Index start = 0; start < columns; start += run_columns) {
        const Index run = std::min(run_columns, columns - start);
        lengths[draw] = std::max(lengths[draw], distance(rows[draw] + start, &centre_[start], run));
      }
    }
    std::sort(lengths, lengths + kSampleRows);
    // Leave room for rows outside the sample, but not for outliers inside it.
    const double typical = *std::upper_bound(lengths, lengths + kSampleRows - 1, 0.0);
    const double median = std::max(typical, lengths[kSampleRows / 2]);
    const double radius = std::min(2 * lengths[kSampleRows - 1], 32 * median);
    // Within these limits, what overflows belongs beyond the clamp, and what underflows is tiny.
    constexpr double kLargest = sizeof(T) == sizeof(float) ? 0x1p100 : 0x1p990;
    scale_ = static_cast<T>(std::clamp(radius > 0 ? reach / radius : 1, 1 / kLargest, kLargest));
  }

  double scale() const { return scale_; }
  double length(const T* row) const { return distance(row, centre_.data(), columns()) * scale_; }

  // Centres and scales a row. Clamping its values to ±bound only shortens distances.
  void place(const T* row, float bound, float* __restrict placed) const {
    const T* centre = centre_.data();
    const T scale = scale_;
    for (Index column = 0, count = columns(); column < count; ++column) {
      const float value = static_cast<float>((row[column] - centre[column]) * scale);
      placed[column] = minimum(maximum(value, -bound), bound);
    }
  }

 private:
  Index columns() const { return static_cast<Index>(centre_.size()); }

  // Medians of three, three deep: outliers do not move it, and it needs no sorting.
  void find_centre(const T* const* rows) {
    const auto middle = [](T a, T b, T c) {
      return maximum(minimum(a, b), minimum(maximum(a, b), c));
    };
    for (Index column = 0; column < columns(); ++column) {
      T values[kSampleRows];
      for (int draw = 0; draw < kSampleRows; ++draw) values[draw] = rows[draw][column];
      for (int count = kSampleRows / 3; count > 0; count /= 3) {
        for (int at = 0; at < count; ++at) {
          values[at] = middle(values[3 * at], values[3 * at + 1], values[3 * at + 2]);
        }
      }
      centre_[column] = values[0];
    }
  }

  std::vector<T> centre_;
  T scale_;
};

}  // namespace
}  // namespace manifill
