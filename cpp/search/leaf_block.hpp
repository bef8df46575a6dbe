// The leaves of one lowest node of a tree, as panels (see panel.hpp) with a scale of their own.
//
// A walk waits for its leaves to come from the cache, so 16-bit integers are faster than float32.
// Clipping only shortens distances, and rounding moves a point by little more than
// sqrt(numbers) / 2.
//
// A query from far outside would be clipped until it ruled out nothing. So the scale is halved
// until it fits, and the panels are shifted to match, which moves a point by up to sqrt(numbers)
// more. That says nothing of the points that were clipped themselves.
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
    const float* flag_words;
    bool has_gaps, is_clipped;
    int halvings;
  };

  static Index words_per_leaf(Space space) {
    return (divide_up(space.numbers, 2) + divide_up(space.codes, 4) + space.flag_words) *
           kLeafPoints;
  }

  LeafBlock() = default;

  // `rows` has kLeafPoints for each leaf, of which spare ones are -1. The panels go to `words`, and
  // a centre of whole vectors to `centre`.
  LeafBlock(const Points& points, Span<const std::int32_t> rows, Word* words, float* centre)
      : numbers_(points.space.numbers),
        codes_(points.space.codes),
        number_words_(divide_up(numbers_, 2)),
        code_words_(divide_up(codes_, 4)),
        flag_words_(points.space.flag_words),
        flags_(points.space.flags),
        words_(words),
        centre_(centre) {
    // At this size, no score of a whole row overflows.
    bound_ = 16000 / std::sqrt(static_cast<float>(points.space.axes()));
    const float mismatch = codes_ > 0 ? points.space.mismatch : 0;
    const auto sample = [&](Index draw) {
      Index place = sampled_position(draw, rows.size);
      if (rows[place] < 0) place -= place % kLeafPoints;
      return DenseRow{points[rows[place]], true};
    };
    const float few_flags = flags_ ? 4 * flags_->usual_step() : 0;
    const Scaling scaling(sample, numbers_, numbers_, bound_,
                          std::max({mismatch, few_flags, 0x1p-60f}));
    std::copy(scaling.centre().begin(), scaling.centre().end(), centre);
    scale_ = static_cast<float>(scaling.scale());
    code_weight_ = static_cast<Score>(0.9999f * (mismatch * scale_) * (mismatch * scale_));
    pair_error_ = 1.01f * std::sqrt(static_cast<float>(numbers_));
    for (Index place = 0; place < rows.size; ++place) {
      const Quantised point = rows[place] < 0 ? Quantised{} : quantise(points[rows[place]]);
      Word* target =
          words + place / kLeafPoints * words_per_leaf(points.space) + place % kLeafPoints;
      for (Index word = 0; word < number_words_; ++word, target += kLeafPoints)
        *target = point.numbers[word];
      for (Index word = 0; word < code_words_; ++word, target += kLeafPoints)
        *target = point.codes[word];
      for (Index word = 0; word < flag_words_; ++word, target += kLeafPoints)
        *target = point.flag_words ? static_cast<Word>(point.flag_words[word]) : 0;
      has_gaps_ |= point.has_gaps;
      clipped_[place / kLeafPoints] |= std::uint32_t{point.is_clipped} << place % kLeafPoints;
    }
  }

  MANIFILL_INLINE Quantised quantise_query(const float* point) const {
    Quantised query = quantise(point);
    if (!query.is_clipped || !is_plain(query)) return query;
    Floats farthest{};
    for (Index axis = 0; axis < numbers_; axis += lanes)
      farthest = maximum(farthest, maximum(centred(point, axis), -centred(point, axis)));
    const float excess = std::clamp(largest_lane<float>(farthest) * scale_ / bound_, 1.0f, 0x1p14f);
    return quantise(point, std::ilogb(excess) + 1);
  }

  MANIFILL_INLINE Quantised quantise(const float* point, int halvings = 0) const {
    Quantised quantised;
    unsigned gaps = 0, clipped = 0;
    for (Index axis = 0; axis < numbers_; axis += lanes) {
      const Floats values = centred(point, axis) * (scale_ / (1 << halvings));
      store_rounded(quantised.numbers + axis / 2, clip(values, bound_));
      gaps |= lane_bits(values != values);
      clipped |= lane_bits(maximum(values, -values) > bound_);
    }
    quantised.has_gaps = gaps != 0;
    quantised.is_clipped = clipped != 0;
    quantised.halvings = halvings;
    for (Index axis = 0; axis < codes_; axis += lanes) {
      const Floats bytes = load_first(point + numbers_ + axis, codes_ - axis);
      store_low_bytes(quantised.codes + axis / 4, __builtin_convertvector(bytes, Integers));
    }
    quantised.flag_words = point + numbers_ + codes_;
    return quantised;
  }

  bool is_plain(const Quantised& query) const {
    return !has_gaps_ && !query.has_gaps && codes_ == 0 && !flags_ && query.halvings == 0;
  }

  // The squared distances to a leaf's points. Those to its spare places mean nothing.
  template <bool is_plain>
  MANIFILL_INLINE void score(const Quantised& query, Index leaf, Score* scores) const {
    const Word* panel = words_ + leaf * (number_words_ + code_words_ + flag_words_) * kLeafPoints;
    Integers sums[kLeafPoints / lanes] = {};
    if (!is_plain && (has_gaps_ || query.has_gaps)) {
      add_squared_differences<true>(query.numbers, panel, number_words_, sums);
    } else if (!is_plain && query.halvings > 0) {
      add_squared_differences<false>(query.numbers, panel, number_words_, sums, query.halvings);
      for (int at = 0; at < kLeafPoints; at += lanes)
        sums[at / lanes] &= (Word(clipped_[leaf] >> at) & 1 << lane_numbers()) == 0;
    } else {
      add_squared_differences<false>(query.numbers, panel, number_words_, sums);
    }
    if (!is_plain) {
      add_mismatches(query.codes, panel + number_words_ * kLeafPoints, code_words_, code_weight_,
                     sums);
      if (flags_) add_flags(query, panel + (number_words_ + code_words_) * kLeafPoints, sums);
    }
    for (int at = 0; at < kLeafPoints; at += lanes) store(scores + at, sums[at / lanes]);
  }

  // No point within this distance of a query has a higher score.
  Score limit_for_distance(const Quantised& query, double distance) const {
    const double reach = query.halvings == 0
                             ? distance * scale_ + pair_error_
                             : distance * scale_ / (1 << query.halvings) + 2 * pair_error_;
    return static_cast<Score>(minimum<double>(reach * reach, kNoLimit));
  }

 private:
  static constexpr int lanes = kLanes<float>;

  MANIFILL_INLINE Floats centred(const float* point, Index axis) const {
    return load_first(point + axis, numbers_ - axis) - load(centre_ + axis);
  }

  MANIFILL_INLINE void add_flags(const Quantised& query, const Word* panel, Integers* sums) const {
    Floats squares[kLeafPoints / lanes] = {};
    for (Index word = 0; word < flag_words_; ++word) {
      const auto bits = static_cast<Word>(query.flag_words[word]);
      for (Floats& square : squares) {
        square += flags_->squares(word, load(panel) ^ bits);
        panel += lanes;
      }
    }
    // The numbers and codes leave half of a score's range.
    for (const Floats square : squares)
      *sums++ +=
          __builtin_convertvector(minimum(square * scale_ * scale_, broadcast(1e9f)), Integers);
  }

  Index numbers_, codes_, number_words_, code_words_, flag_words_;
  const FlagBits* flags_;
  const Word* words_;
  const float* centre_;
  float bound_, scale_, pair_error_;
  Score code_weight_;
  bool has_gaps_ = false;
  std::uint32_t clipped_[kChildren] = {};  // for each leaf, a bit for each such point
};

}  // namespace
}  // namespace manifill
