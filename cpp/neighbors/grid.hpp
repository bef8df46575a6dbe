// Rounds rows to 16-bit integers, and bounds true distances by the integer ones.
//
// A row x is centred and multiplied by a scale s. Its columns are cut into c runs, and a run longer
// than kRadius is pulled back onto the ball of that radius; such a row is "bent". Call the result
// f(x). Projection onto a convex set never lengthens a distance, so
//
//   |f(x) - f(y)| <= s |x - y|,  with equality if neither row is bent.                        (1)
//
// The integer row q(x) is f(x) rounded. Each of its d values is off by at most 1/2, plus what
// float32 lost on the way: under 2^-17 of the length of a run, which is at most kRadius. Hence
//
//   |q(x) - f(x)| <= e = sqrt(d) / 2 + sqrt(c) / 4.                                           (2)
//
// The dot product of two runs is exact in 32 bits. So that the sum over all runs fits too, each
// term of D = |q(x)|² + |q(y)|² - 2 q(x).q(y) is divided by a power of two, u, and rounded down.
// This "score" has two such terms added and c subtracted:
//
//   D / u - 2 < score < D / u + c.                                                            (3)
//
// The triangle inequality joins the three into the bounds that a search uses:
//
//   |x - y| <= r   implies   score <= (s r + 2 e)² / u + c,   for any rows;
//   s |x - y| <= sqrt(u (score + 2)) + 2 e,                   if neither row is bent.
//
// The last term of e is several times what it needs to be, which covers the float64 rounding of
// the bounds and of the deciding distances.
#pragma once

#include "neighbors/frame.hpp"
#include "simd/integer_dot.hpp"

namespace manifill {
namespace {

using Score = std::int32_t;

// Above every score and every limit.
constexpr Score kNoScore = std::numeric_limits<Score>::max();
constexpr Score kNoLimit = kNoScore - 1;

struct GridRow {
  Score square;  // |q(x)|² / u
  bool bent;
};

template <class T>
class Grid {
 public:
  template <class Sample>
  Grid(const Sample& sample, Index columns)
      : columns_(columns),
        runs_(divide_up(columns, kLongestRun)),
        run_columns_(round_up(divide_up(columns, runs_), kLanes<float>)),
        frame_(sample, columns, run_columns_, kRadius),
        pair_error_(std::sqrt(static_cast<double>(columns)) + std::sqrt(runs_ / 4.0)) {
    while ((Index{1} << shift_) < runs_) ++shift_;
    unit_ = std::ldexp(2, shift_);
  }

  // An integer row is stored as `stride` values, of which the first `pairs` pairs count.
  Index stride() const { return round_up(columns_, kLanes<float>); }
  Index pairs() const { return divide_up(columns_, 2); }
  Index run_pairs() const { return run_columns_ / 2; }
  // A run's dot product enters the score shifted right by this.
  int shift() const { return shift_; }

  // `placed` is scratch space of `stride` floats, which must be zero past the last column.
  GridRow round(const T* row, float* placed, std::int16_t* rounded) const {
    frame_.place(row, kRadius + 500, placed);
    std::int64_t square = 0;
    bool bent = false;
    for (Index start = 0; start < columns_; start += run_columns_) {
      const Index count = std::min(run_columns_, stride() - start);
      bent |= pull_onto_ball(placed + start, count);
      square += round_run(placed + start, count, rounded + start);
    }
    return {static_cast<Score>(square >> (shift_ + 1)), bent};
  }

  // No row within this distance of a query has a higher score.
  Score limit_for_distance(double distance) const { return limit(distance * frame_.scale()); }

  // No row as near as an unbent pair with this score has a higher score than the result.
  Score limit_for_score(Score score) const {
    return limit(std::sqrt(unit_ * (score + 2.0)) + pair_error_);
  }

  // Whether rounding hides the differences between distances of this size.
  bool blurs(double distance) const { return distance * frame_.scale() < 64 * pair_error_; }

 private:
  static constexpr Index kLongestRun = 512;
  static constexpr float kRadius = 32000;

  Score limit(double scaled_distance) const {
    const double reach = scaled_distance + pair_error_;
    return static_cast<Score>(minimum<double>(reach * reach / unit_ + runs_, kNoLimit));
  }

  static bool pull_onto_ball(float* values, Index count) {
    Vector<float> squares{};
    for (Index at = 0; at < count; at += kLanes<float>) {
      squares = multiply_add(load(values + at), load(values + at), squares);
    }
    const float square = fold_lanes<float>(squares, std::plus<>());
    if (square <= kRadius * kRadius) return false;
    const float shrink = kRadius / std::sqrt(square);
    for (Index at = 0; at < count; ++at) values[at] *= shrink;
    return true;
  }

  // Returns the sum of the integers' squares.
  static std::int32_t round_run(const float* values, Index count, std::int16_t* rounded) {
    constexpr int lanes = kLanes<float>;
    Integers squares{};
    for (Index at = 0; at < count; at += lanes) {
      // Adding 1.5 * 2^23 leaves the nearest integer in the low bits.
      const Integers low_bits = (Integers)(load(values + at) + 0x1.8p23f) & 0xffff;
      squares = add_pair_products(squares, low_bits, low_bits);
      const auto narrow = __builtin_convertvector(low_bits, Vector<std::int16_t, lanes>);
      std::memcpy(rounded + at, &narrow, sizeof narrow);
    }
    return fold_lanes<std::int32_t>(squares, std::plus<>());
  }

  Index columns_, runs_, run_columns_;
  Frame<T> frame_;
  double pair_error_;  // 2 e
  int shift_ = 0;
  double unit_;  // u
};

}  // namespace
}  // namespace manifill
