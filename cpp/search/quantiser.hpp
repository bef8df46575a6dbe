// Rounds rows to 16-bit integers, and bounds true distances by the integer ones.
//
// A row x is centred and multiplied by a scale s. Its columns are cut into c runs, and a run longer
// than kRadius is pulled back onto the ball of that radius; such a row is "clipped". Call the
// result f(x). Projection onto a convex set never lengthens a distance, so
//
//   |f(x) - f(y)| <= s |x - y|,  with equality if neither row is clipped. (1)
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
//   s |x - y| <= sqrt(u (score + c + 2)) + 2 e,               if neither row is clipped.
//
// The last term of e is several times what it needs to be, which covers the float64 rounding of
// the bounds and of the deciding distances.
//
// Each code that differs adds (s mismatch)² / u, rounded down. With gaps, (1) holds only if values
// are clipped one by one, and D is summed from the differences. Rows with codes or gaps all count
// as clipped, since their scores are lower bounds only.
#pragma once

#include "search/engines.hpp"
#include "search/panel.hpp"
#include "search/scaling.hpp"
#include "search/scores.hpp"

namespace manifill {
namespace {

struct QuantisedRow {
  Score square;  // The row's own part of a score: here, |q(x)|² / u.
  bool clipped;
  Score slack = 0;  // Only a ByteQuantiser gives any.
};

class Quantiser {
 public:
  static constexpr bool kIsBytes = false;

  Quantiser(const Sample& sample, const Problem& problem)
      : columns_(problem.rows().columns),
        codes_(std::min(problem.rows().codes.columns, 4 * kMostCodeWords)),
        has_gaps_(problem.has_gaps()),
        runs_(divide_up(std::max<Index>(columns_, 1), kLongestRun)),
        run_columns_(round_up(divide_up(std::max<Index>(columns_, 1), runs_), kLanes<float>)),
        // The smaller radius leaves room for the codes in a score, and for differences in 16 bits.
        radius_(codes_ > 0 || has_gaps_ ? kRadius / 2 : kRadius),
        bound_(has_gaps_ ? radius_ / std::sqrt(std::min(run_columns_, columns_)) : radius_ + 500),
        scaling_(sample, columns_, run_columns_,
                 has_gaps_ ? std::max(bound_, radius_ / 4) : radius_,
                 problem.distance.mismatch * std::sqrt(codes_)),
        pair_error_(std::sqrt(static_cast<double>(columns_)) + std::sqrt(runs_ / 4.0)) {
    while ((Index{1} << shift_) < runs_) ++shift_;
    unit_ = std::ldexp(2, shift_);
    inverse_unit_ = 1 / unit_;
    const double step = std::min<double>(problem.distance.mismatch * scaling_.scale(), radius_);
    code_weight_ = static_cast<Score>(step * step * inverse_unit_);
  }

  // A quantised row takes `stride` words: `words` of numbers, and from first_code_word its codes.
  Index words() const { return divide_up(columns_, 2); }
  Index first_code_word() const { return round_up(columns_, std::max(8, kLanes<float>)) / 2; }
  Index code_words() const { return divide_up(codes_, 4); }
  Index stride() const { return first_code_word() + round_up(code_words(), 4); }
  Index run_words() const { return run_columns_ / 2; }
  // A run's dot product enters the score shifted right by this.
  int shift() const { return shift_; }

  bool has_gaps() const { return has_gaps_; }
  Score code_weight() const { return code_weight_; }

  QuantisedRow quantise(const Rows& rows, Index row, Word* words) const {
    std::int64_t square = 0;
    bool clipped = has_gaps_ || codes_ > 0;
    for (Index start = 0; start < columns_; start += run_columns_) {
      RunSquares run = round_run(rows.row(row), start, 1, words);
      if (!has_gaps_ && run.before > radius_ * radius_) {
        clipped = true;
        run = round_run(rows.row(row), start, radius_ / std::sqrt(run.before), words);
      }
      square += run.after;
    }
    std::fill(words + first_code_word(), words + stride(), 0);
    std::transform(rows.codes.row(row), rows.codes.row(row) + codes_,
                   reinterpret_cast<std::uint8_t*>(words + first_code_word()), byte_of);
    return {static_cast<Score>(square >> (shift_ + 1)), clipped};
  }

  // No row within this distance of a query has a higher score.
  Score limit_for_distance(double distance) const { return limit(distance * scaling_.scale()); }

  // No row as near as an unclipped pair with this score has a higher score than the result.
  Score limit_for_score(Score score, const QuantisedRow&) const {
    return limit(std::sqrt(unit_ * (score + (runs_ + 2.0))) + pair_error_);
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

  MANIFILL_INLINE RunSquares round_run(DenseRow row, Index start, float factor,
                                       Word* rounded) const {
    constexpr int lanes = kLanes<float>;
    Floats before{};
    Vector<std::uint32_t> after{};
    for (Index at = start, stop = std::min(start + run_columns_, columns_); at < stop;
         at += lanes) {
      const Floats values = scaling_.apply(row, at, bound_) * factor;
      before += values * values;
      const Integers low_bits = store_rounded(rounded + at / 2, values);
      after += (Vector<std::uint32_t>)add_pair_products(Integers{}, low_bits, low_bits);
    }
    return {add_lanes(before), fold_lanes<std::uint32_t>(after, std::plus<>())};
  }

  Index columns_, codes_;
  bool has_gaps_;
  Index runs_, run_columns_;
  float radius_, bound_;  // of a run, and of one value
  Scaling scaling_;
  double pair_error_;  // 2 e
  int shift_ = 0;
  Score code_weight_;
  double unit_, inverse_unit_;  // u
};

}  // namespace
}  // namespace manifill
