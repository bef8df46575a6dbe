// A centre and a scale that bring most rows within reach of low-precision arithmetic.
//
// Both come from a small sample. A poor choice makes a search slower, but never wrong.
#pragma once

#include <algorithm>
#include <limits>
#include <vector>

#include "infra/random.hpp"
#include "infra/simd/partial.hpp"
#include "neighbors/distance.hpp"

namespace manifill {
namespace {

// A fixed, evenly scattered sequence of positions below count.
inline Index sampled_position(Index draw, Index count) { return below(count, derive(0, draw)); }

template <class T>
bool all_whole(const T* values, Index count) {
  // Adding this and taking it away again rounds to a whole number.
  constexpr T kRounder = 1 / std::numeric_limits<T>::epsilon();
  int broken = 0;
  for (Index at = 0; at < count; ++at) {
    const T size = std::abs(values[at]);
    broken |= size + kRounder - kRounder != size;
  }
  return !broken;
}

// Placing moves a value by less than this share of the result, but for underflow.
constexpr double kPlacingError = 0x1p-22;

template <class T>
class Frame {
 public:
  static constexpr int kSampleRows = 27;

  // sample(draw) points to a row. Typical rows get a length of at most `reach` in each run of
  // run_columns columns.
  template <class Sample>
  Frame(const Sample& sample, Index columns, Index run_columns, double reach)
      : columns_(columns), centre_(round_up(columns, kLanes<float>)) {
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
    // Rows of many runs need all the precision there is, so less room is left if they are alike.
    const double longest = lengths[kSampleRows - 1];
    const bool are_alike = columns > 2 * run_columns && longest < 1.2 * median;
    const double radius = std::min((are_alike ? 1.15 : 2) * longest, 32 * median);
    set_scale(reach / (radius > 0 ? radius : 4));
    whole_ = std::all_of(rows, rows + kSampleRows,
                         [&](const T* row) { return all_whole(row, columns); });
    if (whole_) scale_ = power_of_two();
  }

  const T* centre() const { return centre_.data(); }
  double scale() const { return scale_; }
  T power_of_two() const { return std::ldexp(T{1}, std::ilogb(scale_)); }
  // If so, the centre is whole numbers and the scale is a power of two.
  bool is_for_whole_numbers() const { return whole_; }
  double length(const T* row) const { return distance(row, centre_.data(), columns_) * scale_; }

  // The shift is in placed units.
  void move_centre(const float* shift) {
    for (Index column = 0; column < columns_; ++column) centre_[column] += shift[column] / scale_;
  }
  void magnify(double factor) { set_scale(scale_ * factor); }

  // One vector of a row's values, centred and scaled, and zero past the last column. Clamping them
  // to ±bound, at most 2^24, only shortens distances.
  __attribute__((always_inline)) Vector<float> place(const T* row, Index column,
                                                     float bound) const {
    Vector<T> parts[kLanes<float> / kLanes<T>];
    for (Vector<T>& part : parts) {
      // Rows are mostly read in order, with too much work between loads for the processor to run
      // ahead.
      __builtin_prefetch(reinterpret_cast<const char*>(row + column) + 2048);
      part = (load_first(row + column, columns_ - column) - load(&centre_[column])) * scale_;
      column += kLanes<T>;
    }
    return minimum(maximum(as_floats(parts), broadcast(-bound)), broadcast(bound));
  }

  // Writes whole vectors.
  void place(const T* row, float bound, float* placed) const {
    for (Index column = 0; column < columns_; column += kLanes<float>)
      store(placed + column, place(row, column, bound));
  }

 private:
  // Within these limits, what overflows belongs beyond the clamp, and what underflows is tiny.
  void set_scale(double scale) {
    constexpr double kLargest = sizeof(T) == sizeof(float) ? 0x1p100 : 0x1p990;
    scale_ = static_cast<T>(std::clamp(scale, 1 / kLargest, kLargest));
  }

  // Medians of three, three deep: outliers do not move it, and it needs no sorting.
  void find_centre(const T* const* rows) {
    const auto middle = [](auto a, auto b, auto c) {
      return maximum(minimum(a, b), minimum(maximum(a, b), c));
    };
    for (Index column = 0; column < columns_; column += kLanes<T>) {
      Vector<T> values[kSampleRows];
      for (int draw = 0; draw < kSampleRows; ++draw)
        values[draw] = load_first(rows[draw] + column, columns_ - column);
      for (int count = kSampleRows / 3; count > 0; count /= 3) {
        for (int at = 0; at < count; ++at) {
          values[at] = middle(values[3 * at], values[3 * at + 1], values[3 * at + 2]);
        }
      }
      store(&centre_[column], values[0]);
    }
  }

  Index columns_;
  std::vector<T> centre_;
  T scale_;
  bool whole_;
};

template <class T>
Frame<T> unit_frame(Matrix<const T> rows) {
  const auto sample = [&](Index draw) { return rows.row(sampled_position(draw, rows.rows)); };
  return Frame<T>(sample, rows.columns, rows.columns, 1);
}

}  // namespace
}  // namespace manifill
