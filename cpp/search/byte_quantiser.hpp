// Rounds rows to 8-bit integers, which are multiplied twice as fast, but rule out fewer rows.
//
// A row x is centred and multiplied by a scale s. Its values are clipped, and those that share a
// 16-bit sum are pulled back onto a ball, so that the sum fits. Call the result f(x). As in
// quantiser.hpp, |f(x) - f(y)| <= s |x - y|. The integer row q(x) is f(x) rounded, e(x) is their
// measured distance, and l(x) = |f(x)| + e(x). By Cauchy and Schwarz, and because
// 2 a b <= t a² + b² / t,
//
//   2 f(x).f(y) - 2 q(x).q(y) <= 2 e(x) l(y) + 2 e(y) l(x) <= m(x) + m(y),
//
// where a row's margin is m(x) = t e(x)² + l(x)² / t + |f(x)|² / 4096, for any t > 0. The last term
// is many times what float32 loses on the way. So for any two rows,
//
//   score = (|f(x)|² - m(x)) / 2 + (|f(y)|² - m(y)) / 2 - q(x).q(y) <= s² |x - y|² / 2.
//
// The like upper bound would keep too many rows. But rounding errors rarely line up, so the right
// side is nearly always within a "slack" of the score that is little more than one margin. That is
// only a guess, which each query checks at the end.
#pragma once

#include "infra/simd/byte_dot.hpp"
#include "search/quantiser.hpp"

namespace manifill {
namespace {

class ByteQuantiser {
 public:
  static constexpr bool kIsBytes = true;
  // Scores of wider rows might not fit.
  static constexpr Index kMostColumns = 1 << 14;

  ByteQuantiser(const Sample& sample, Index columns)
      : columns_(columns),
        run_columns_(round_up(divide_up(columns, divide_up(columns, kLongestRun)), lanes)),
        scaling_(sample, columns, columns, 1) {
    centre_on_mean(sample);
    const double length = fill_range(sample), error = std::sqrt(columns / 12.0);
    balance_ = std::clamp(length / error, 1.0, 1024.0);
    usual_margin_ = 2 * error * length;
    scatter_ = 2.2 * usual_margin_ / std::sqrt(columns);
  }

  Index stride() const { return round_up(columns_, 16) / 4; }
  Index words() const { return divide_up(columns_, 4); }
  Index run_words() const { return run_columns_ / 4; }
  int shift() const { return 0; }

  QuantisedRow quantise(const Rows& rows, Index position, Word* rounded) const {
    const DenseRow row = rows.row(position);
    Floats unclipped{}, squares{}, errors{};
    for (Index start = 0; start < columns_; start += run_columns_) {
      Run run = round_run<false>(row, start, Floats{}, rounded);
      if (const Floats shares = shared_squares(run.squares);
          kSumsAreShort && lane_bits(shares > kRadius * kRadius)) {
        run = round_run<true>(row, start, factors_for(shares), rounded);
      }
      unclipped += run.unclipped;
      squares += run.squares;
      errors += run.errors;
    }
    const float square = add_lanes(squares), error = add_lanes(errors);
    const float lost = maximum(add_lanes(unclipped - squares), 0.0f);
    const float squared_length = square + error + 2 * std::sqrt(square * error);
    const float margin = balance_ * error + squared_length / balance_ + square / 4096;
    const bool clipped = lost > 2 * scatter_;
    return {static_cast<Score>((square - margin) / 2) - 1, clipped,
            clipped ? 0 : static_cast<Score>((margin + usual_margin_ + lost) / 2 + scatter_)};
  }

  // No row within this distance of a query has a higher score.
  Score limit_for_distance(double distance) const {
    const double reach = distance * scaling_.scale();
    return static_cast<Score>(minimum<double>(reach * reach / 2 + 1, kNoLimit));
  }

  Score limit_for_score(Score score, const QuantisedRow& query) const {
    return static_cast<Score>(std::min<Index>(Index{score} + query.slack, kNoLimit));
  }

 private:
  static constexpr int lanes = kLanes<float>, kSampleRows = 96;
  static constexpr bool kSumsAreShort = sizeof(ByteSum) == 2;
  // Rounding lengthens the 32 values of a sum by at most 3, and 181² < 2^15.
  static constexpr Index kLongestRun = kSumsAreShort ? 64 : 512;
  static constexpr float kRadius = 177.9f, kFarthest = 0x1p20f;

  // Sums of squares, lane by lane.
  struct Run {
    Floats unclipped, squares, errors;
  };

  // Gives each lane the total of all lanes whose columns share its sum.
  static Floats shared_squares(Floats squares) {
    Vector<float, 4> quarters[lanes / 4], four{};
    std::memcpy(quarters, &squares, sizeof squares);
    for (const auto quarter : quarters) four += quarter;
    Floats shares;
    for (int lane = 0; lane < lanes; ++lane) shares[lane] = four[lane & 2] + four[(lane & 2) + 1];
    return shares;
  }

  static Floats factors_for(Floats shares) {
    for (int lane = 0; lane < lanes; ++lane) {
      shares[lane] = kRadius / std::max(kRadius, std::sqrt(shares[lane]));
    }
    return shares;
  }

  template <bool shrinks>
  Run round_run(DenseRow row, Index start, Floats factors, Word* rounded) const {
    Run run{};
    for (Index at = start, stop = std::min(start + run_columns_, columns_); at < stop;
         at += lanes) {
      const Floats scaled = scaling_.apply(row, at, kFarthest);
      Floats values = clip(scaled, kByteOffset);
      if (shrinks) values *= factors;
      // Adding 1.5 * 2^23 leaves the nearest integer in the low bits.
      constexpr float kRounder = 0x1.8p23f + kByteOffset;
      const Floats shifted = values + kRounder, gaps = shifted - kRounder - values;
      run = {multiply_add(scaled, scaled, run.unclipped), multiply_add(values, values, run.squares),
             multiply_add(gaps, gaps, run.errors)};
      store_low_bytes(rounded + at / 4, (Integers)shifted);
    }
    return run;
  }

  // The scaling's own centre is too rough for so few bits.
  void centre_on_mean(const Sample& sample) {
    std::vector<float> means(round_up(columns_, lanes));
    for (int draw = 0; draw < kSampleRows; ++draw) {
      const DenseRow row = sample(draw);
      for (Index at = 0; at < columns_; at += lanes) {
        store(&means[at], load(&means[at]) + scaling_.apply(row, at, 1) * (1.0f / kSampleRows));
      }
    }
    scaling_.move_centre(means.data());
  }

  // Sets the scale at which nearly all rows just fit, and returns a row's usual length.
  double fill_range(const Sample& sample) {
    double loads[kSampleRows], lengths[kSampleRows];
    for (int draw = 0; draw < kSampleRows; ++draw) {
      const DenseRow row = sample(draw);
      Floats fullest{}, all{};  // The first holds squared shares of what fits.
      for (Index start = 0; start < columns_; start += run_columns_) {
        Floats squares{};
        for (Index at = start; at < std::min(start + run_columns_, columns_); at += lanes) {
          const Floats values = scaling_.apply(row, at, kFarthest);
          squares += values * values;
          fullest = maximum(fullest, values * values * (1.0f / (kByteOffset * kByteOffset)));
        }
        if (kSumsAreShort)
          fullest = maximum(fullest, shared_squares(squares) / (kRadius * kRadius));
        all += squares;
      }
      loads[draw] = largest_lane<float>(fullest);
      lengths[draw] = add_lanes(all);
    }
    const auto ranked = [](double* squares, int rank) {
      std::nth_element(squares, squares + rank, squares + kSampleRows);
      return std::sqrt(squares[rank]);
    };
    const double load = ranked(loads, kSampleRows * 9 / 10) * (1 + 0.8 / std::sqrt(columns_));
    const double factor = 1 / std::max(load, 0x1p-30);
    scaling_.magnify(factor);
    return factor * ranked(lengths, kSampleRows / 2);
  }

  Index columns_, run_columns_;
  Scaling scaling_;
  float balance_;  // t
  float usual_margin_, scatter_;
};

}  // namespace
}  // namespace manifill
