// A centre and a scale that bring most rows within reach of low-precision arithmetic.
//
// Both come from a small sample. A poor choice makes a search slower, but never wrong.
#pragma once

#include <cmath>
#include <functional>

#include "infra/simd/partial.hpp"
#include "search/rows.hpp"

namespace manifill {
namespace {

using Floats = Vector<float>;

// Gives a row for each number.
using Sample = std::function<DenseRow(Index)>;

// Clips to ±bound, which only shortens distances. A gap stays a gap.
inline Floats clip(Floats values, float bound) {
  return minimum(broadcast(bound), maximum(broadcast(-bound), values));
}

inline Floats zero_gaps(Floats values) { return values == values ? values : Floats{}; }
inline float add_lanes(Floats values) { return fold_lanes<float>(values, std::plus<>()); }

class Scaling {
 public:
  // What is clipped to this still has a square that float32 can add up.
  static constexpr float kFarthest = 0x1p24f;

  // Typical rows get a length of at most `reach` in each run of run_columns columns. So does
  // anything of least_radius.
  Scaling(const Sample& sample, Index columns, Index run_columns, double reach,
          double least_radius = 0)
      : columns_(columns), centre_(round_up(columns, kLanes<float>)) {
    DenseRow rows[kSampleRows];
    for (int draw = 0; draw < kSampleRows; ++draw) rows[draw] = sample(draw);
    find_centre(rows);
    double lengths[kSampleRows] = {};
    for (int draw = 0; draw < kSampleRows; ++draw) {
      for (Index start = 0; start < columns; start += run_columns) {
        const Range run = Range{0, columns}.part(start, run_columns);
        lengths[draw] = std::max(lengths[draw], length(rows[draw], run));
      }
    }
    std::sort(lengths, lengths + kSampleRows);
    // Leave room for rows outside the sample, but not for outliers inside it.
    const double typical = *std::upper_bound(lengths, lengths + kSampleRows - 1, 0.0);
    const double median = std::max(typical, lengths[kSampleRows / 2]);
    // Rows of many runs need all the precision there is, so less room is left if they are alike.
    const double longest = lengths[kSampleRows - 1];
    const bool are_alike = columns > 2 * run_columns && longest < 1.2 * median;
    const double radius =
        std::max(least_radius, std::min((are_alike ? 1.15 : 2) * longest, 32 * median));
    set_scale(reach / (radius > 0 ? radius : 4));
  }

  const std::vector<double>& centre() const { return centre_; }
  double scale() const { return scale_; }
  void magnify(double factor) { set_scale(scale_ * factor); }

  // The shift is in scaled units.
  void move_centre(const float* shift) {
    for (Index column = 0; column < columns_; ++column) centre_[column] += shift[column] / scale_;
  }

  // One vector of a row's values: centred, scaled, clipped, and zero past the last column. Rounding
  // moves each by less than 2^-23 of the result, but for underflow.
  MANIFILL_INLINE Floats apply(DenseRow row, Index column, float bound = kFarthest) const {
    return row.read([&](auto numbers) MANIFILL_INLINE_LAMBDA {
      // Rows are mostly read in order, with too much work between loads for the processor to run
      // ahead.
      const auto half = [&](Index at) MANIFILL_INLINE_LAMBDA {
        __builtin_prefetch(reinterpret_cast<const char*>(numbers + at) + 2048);
        return (load_first_double(numbers + at, columns_ - at) - load(&centre_[at])) * scale_;
      };
      return clip(as_floats(half(column), half(column + lanes)), bound);
    });
  }

 private:
  using Doubles = Vector<double>;
  static constexpr int kSampleRows = 27, lanes = kLanes<double>;

  // Within these limits, what overflows belongs beyond the clip, and what underflows is tiny.
  void set_scale(double scale) { scale_ = std::clamp(scale, 0x1p-990, 0x1p990); }

  Doubles values(DenseRow row, Index at) const {
    return row.read([&](auto numbers) { return load_first_double(numbers + at, columns_ - at); });
  }

  // Without its gaps. Dividing by the largest value keeps the squares in range.
  double length(DenseRow row, Range run) const {
    const auto size = [&](Index at) {
      const Doubles centred = values(row, at) - load(&centre_[at]);
      return maximum(maximum(centred, -centred), Doubles{});
    };
    Doubles peaks{}, squares{};
    for (Index at = run.start; at < run.stop; at += lanes) peaks = maximum(peaks, size(at));
    const double peak = largest_lane<double>(peaks), factor = 1 / peak;
    if (factor == 0 || factor == HUGE_VAL) return peak;
    for (Index at = run.start; at < run.stop; at += lanes)
      squares += (size(at) * factor) * (size(at) * factor);
    return peak * std::sqrt(fold_lanes<double>(squares, std::plus<>()));
  }

  // Medians of three, three deep: outliers do not move it, and it needs no sorting.
  void find_centre(const DenseRow* rows) {
    const auto middle = [](Doubles a, Doubles b, Doubles c) {
      const Doubles median = maximum(minimum(a, b), minimum(maximum(a, b), c));
      return median == median ? median : a == a ? a : b == b ? b : c;
    };
    for (Index column = 0; column < columns_; column += lanes) {
      Doubles some[kSampleRows];
      for (int draw = 0; draw < kSampleRows; ++draw) some[draw] = values(rows[draw], column);
      for (int count = kSampleRows / 3; count > 0; count /= 3) {
        for (int at = 0; at < count; ++at)
          some[at] = middle(some[3 * at], some[3 * at + 1], some[3 * at + 2]);
      }
      store(&centre_[column], some[0] == some[0] ? some[0] : Doubles{});
    }
  }

  Index columns_;
  std::vector<double> centre_;
  double scale_;
};

}  // namespace
}  // namespace manifill
