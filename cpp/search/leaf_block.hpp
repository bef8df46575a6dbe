// The leaves of one lowest node of a tree, as panels (see panel.hpp) with a scale of their own.
//
// A walk waits for its leaves to come from the cache, so 16-bit integers are faster than float32.
// Clipping a query only shortens distances, and rounding moves a point by little more than
// sqrt(numbers) / 2.
#pragma once

#include "infra/simd/byte_dot.hpp"
#include "search/kd_order.hpp"
#include "search/panel.hpp"
#include "search/scores.hpp"

namespace manifill {
namespace {

class LeafBlock {
 public:
  struct Quantised {
    Word numbers[kMostNumberAxes / 2], codes[kMostCodeAxes / 4];
    bool has_gaps;
  };

  static Index words_per_leaf(Space space) {
    return (divide_up(space.numbers, 2) + divide_up(space.codes, 4)) * kLeafPoints;
  }

  LeafBlock() = default;

  // `rows` has kLeafPoints for each leaf, of which spare ones are -1. The panels go to `words`, and
  // a centre of whole vectors to `centre`.
  LeafBlock(const Points& points, Span<const std::int32_t> rows, Word* words, float* centre)
      : numbers_(points.space.numbers), codes_(points.space.codes), words_(words), centre_(centre) {
    // At this size, no score of a whole row overflows.
    bound_ = 16000 / std::sqrt(static_cast<float>(points.space.axes()));
    const float half_width = find_centre(points, rows, centre);
    const float mismatch = codes_ > 0 ? points.space.mismatch : 0;
    // Queries from around the block should not be clipped either.
    scale_ = bound_ / std::max({4 * half_width, mismatch, 0x1p-60f});
    code_weight_ = static_cast<Score>(0.9999f * (mismatch * scale_) * (mismatch * scale_));
    pair_error_ = 1.01f * std::sqrt(static_cast<float>(numbers_));
    for (Index place = 0; place < rows.size; ++place) {
      const Quantised point = rows[place] < 0 ? Quantised{} : quantise(points[rows[place]]);
      Word* target =
          words + place / kLeafPoints * words_per_leaf(points.space) + place % kLeafPoints;
      for (Index word = 0; word < number_words(); ++word, target += kLeafPoints)
        *target = point.numbers[word];
      for (Index word = 0; word < code_words(); ++word, target += kLeafPoints)
        *target = point.codes[word];
      has_gaps_ |= point.has_gaps;
    }
  }

  // Axes along which the block is much thinner than it is long bring no more leaves near a query.
  int wide_axes() const { return wide_axes_; }

  MANIFILL_INLINE Quantised quantise(const float* point) const {
    Quantised quantised;
    unsigned gaps = 0;
    for (Index axis = 0; axis < numbers_; axis += lanes) {
      const Floats values = load_first(point + axis, numbers_ - axis) - load(centre_ + axis);
      store_rounded(quantised.numbers + axis / 2, clip(values * scale_, bound_));
      gaps |= lane_bits(values != values);
    }
    quantised.has_gaps = gaps != 0;
    for (Index axis = 0; axis < codes_; axis += lanes) {
      const Floats bytes = load_first(point + numbers_ + axis, codes_ - axis);
      store_low_bytes(quantised.codes + axis / 4, __builtin_convertvector(bytes, Integers));
    }
    return quantised;
  }

  // The squared distances to a leaf's `size` points, and kNoScore for its spare places.
  MANIFILL_INLINE void score(const Quantised& query, Index leaf, Index size, Score* scores) const {
    const Word* panel = words_ + leaf * (number_words() + code_words()) * kLeafPoints;
    Integers sums[kLeafPoints / lanes] = {};
    if (has_gaps_ || query.has_gaps) {
      add_squared_differences<true>(query.numbers, panel, number_words(), sums);
    } else {
      add_squared_differences<false>(query.numbers, panel, number_words(), sums);
    }
    add_mismatches(query.codes, panel + number_words() * kLeafPoints, code_words(), code_weight_,
                   sums);
    for (int at = 0; at < kLeafPoints; at += lanes)
      store(scores + at,
            size == kLeafPoints ? sums[at / lanes] : hide_from(sums[at / lanes], size - at));
  }

  // No point within this distance of a query has a higher score.
  Score limit_for_distance(double distance) const {
    const double reach = distance * scale_ + pair_error_;
    return static_cast<Score>(minimum<double>(reach * reach, kNoLimit));
  }

 private:
  static constexpr int lanes = kLanes<float>;

  Index number_words() const { return (numbers_ + 1) >> 1; }
  Index code_words() const { return (codes_ + 3) >> 2; }

  // Of the box around the points. Returns half of its longest side.
  float find_centre(const Points& points, Span<const std::int32_t> rows, float* centre) {
    float halves[kMostNumberAxes] = {};
    for (Index axis = 0; axis < numbers_; axis += lanes) {
      Floats low = broadcast(HUGE_VALF), high = -low;
      for (const std::int32_t row : rows) {
        if (row < 0) continue;
        const Floats values = load_first(points[row] + axis, numbers_ - axis);
        low = minimum(values, low);
        high = maximum(values, high);
      }
      store(centre + axis, zero_gaps((low + high) / 2));
      store(halves + axis, maximum((high - low) / 2, Floats{}));
    }
    const float longest = *std::max_element(halves, halves + numbers_ + (numbers_ == 0));
    wide_axes_ = std::count_if(halves, halves + numbers_,
                               [&](float half) { return half * kChildren >= longest; });
    return longest;
  }

  Index numbers_, codes_;
  const Word* words_;
  const float* centre_;
  float bound_, scale_, pair_error_;
  Score code_weight_;
  int wide_axes_;
  bool has_gaps_ = false;
};

}  // namespace
}  // namespace manifill
