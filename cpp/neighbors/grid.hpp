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
// of the c + 2 terms of D = |q(x)|² + |q(y)|² - 2 q(x).q(y) is divided by a power of two, u, and
// rounded down. Their sum is the pair's "score":
//
//   D / u - c - 2 < score <= D / u.                                                            (3)
//
// The triangle inequality joins the three into the bounds that a search uses:
//
//   |x - y| <= r   implies   score <= (s r + 2 e)² / u,       for any rows;
//   s |x - y| <= sqrt(u (score + c + 2)) + 2 e,               if neither row is bent.
//
// The last term of e is several times what it needs to be, which covers the float64 rounding of
// the bounds and of the deciding distances.
//
// Counts and flags tie often, and no bound can part a tie. But if the centre and two unbent rows
// are whole numbers and s is a power of two no less than u, nothing above is rounded. Such rows are
// "exact": sqrt(u score) / s has the very bits of their distance.
#pragma once

#include <functional>

#include "infra/simd/integer_dot.hpp"
#include "neighbors/covering.hpp"
#include "neighbors/frame.hpp"

namespace manifill {
namespace {

struct GridRow {
  Score square;  // The row's own part of a score: here, |q(x)|² / u.
  bool bent, exact;
  Score slack = 0;  // Only a coarse grid has any.
};

template <class T>
class Grid {
 public:
  static constexpr bool kIsCoarse = false;

  template <class Sample>
  Grid(const Sample& sample, Index columns)
      : columns_(columns),
        runs_(divide_up(columns, kLongestRun)),
        run_columns_(round_up(divide_up(columns, runs_), kLanes<float>)),
        frame_(sample, columns, run_columns_, kRadius),
        pair_error_(std::sqrt(static_cast<double>(columns)) + std::sqrt(runs_ / 4.0)) {
    while ((Index{1} << shift_) < runs_) ++shift_;
    unit_ = std::ldexp(2, shift_);
    inverse_unit_ = 1 / unit_;
  }

  // An integer row is stored as `stride` words, of which the first `words` count.
  Index stride() const { return round_up(columns_, std::max(8, kLanes<float>)) / 2; }
  Index words() const { return divide_up(columns_, 2); }
  Index run_words() const { return run_columns_ / 2; }
  // A run's dot product enters the score shifted right by this.
  int shift() const { return shift_; }

  GridRow round(const T* row, Word* rounded) const {
    std::int64_t square = 0;
    bool bent = false;
    for (Index start = 0; start < columns_; start += run_columns_) {
      RunSquares run = round_run<false>(row, start, 1, rounded);
      if (run.before > kRadius * kRadius) {
        bent = true;
        run = round_run<true>(row, start, kRadius / std::sqrt(run.before), rounded);
      }
      square += run.after;
    }
    const bool exact = frame_.is_for_whole_numbers() && frame_.scale() >= unit_ && !bent &&
                       all_whole(row, columns_);
    return {static_cast<Score>(square >> (shift_ + 1)), bent, exact};
  }

  // No row within this distance of a query has a higher score.
  Score limit_for_distance(double distance) const { return limit(distance * frame_.scale()); }

  // No row as near as an unbent pair with this score has a higher score than the result.
  Score limit_for_score(Score score, const GridRow&) const {
    return limit(std::sqrt(unit_ * (score + (runs_ + 2.0))) + pair_error_);
  }

  double distance_of_exact_rows(Score score) const {
    return std::sqrt(unit_ * score) / frame_.scale();
  }

 private:
  static constexpr Index kLongestRun = 512;
  static constexpr float kRadius = 32000;

  Score limit(double scaled_distance) const {
    const double reach = scaled_distance + pair_error_;
    return static_cast<Score>(minimum<double>(reach * reach * inverse_unit_, kNoLimit));
  }

  // A run's squared length before and after rounding. The second may wrap if the run is too long.
  struct RunSquares {
    float before;
    std::uint32_t after;
  };

  template <bool shrinks>
  RunSquares round_run(const T* row, Index start, float factor, Word* rounded) const {
    constexpr int lanes = kLanes<float>;
    Vector<float> before{};
    Vector<std::uint32_t> after{};
    for (Index at = start, stop = std::min(start + run_columns_, columns_); at < stop;
         at += lanes) {
      Vector<float> values = frame_.place(row, at, kRadius + 500);
      if (shrinks) values *= factor;
      before += values * values;
      const Integers low_bits = store_rounded(rounded + at / 2, values);
      after += (Vector<std::uint32_t>)add_pair_products(Integers{}, low_bits, low_bits);
    }
    return {fold_lanes<float>(before, std::plus<>()),
            fold_lanes<std::uint32_t>(after, std::plus<>())};
  }

  Index columns_, runs_, run_columns_;
  Frame<T> frame_;
  double pair_error_;  // 2 e
  int shift_ = 0;
  double unit_, inverse_unit_;  // u
};

}  // namespace
}  // namespace manifill
