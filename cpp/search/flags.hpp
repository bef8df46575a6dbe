// Keeps columns of two values, such as flags and one-hot columns, as bits.
//
// A bit says whether a scaled value differs from its column's base. The column's step is the least
// such difference among the rows. So rows whose bits differ are at least a step apart there, even
// if the column proves to have a third value.
#pragma once

#include "infra/simd/permute.hpp"
#include "search/engines.hpp"
#include "search/scaling.hpp"

namespace manifill {
namespace {

// Each column has a bit, which is 0 unless it is a flag. A word of bits is exact as a float.
class FlagBits {
 public:
  FlagBits(const Rows& rows, const RowList& flags, const Scaling& scaling)
      : words_(divide_up(rows.columns, kWordFlags)),
        bases_(words_ * kWordFlags),
        steps_(bases_.size()),
        sums_(words_ * kLookUps * lanes) {
    for (Index at = 0; at < rows.columns; at += lanes)
      store(&bases_[at], scaling.apply(rows.row(0), at));
    for (const Index column : flags) steps_[column] = HUGE_VALF;
    for (Index column = 0; column < rows.columns; ++column) {
      if (steps_[column] == 0 && others_.size() < kMostNumberAxes) others_.push_back(column);
    }
  }

  Index words() const { return words_; }
  Index other_columns() const { return others_.size(); }
  const std::vector<float>& steps() const { return steps_; }
  float usual_step() const { return usual_step_; }

  // Takes whole words of scaled values apart. Rows lower a copy of the steps. A query has no say in
  // them, so this returns how far it is from a point that keeps to them.
  float pack(const float* scaled, float* numbers, float* words, float* lowered_steps) const {
    for (const Index column : others_) *numbers++ = scaled[column];
    Floats shortfalls{};
    for (Index word = 0; word < words_; ++word) {
      unsigned bits = 0;
      for (Index lane = 0, at = word * kWordFlags; lane < kWordFlags; lane += lanes, at += lanes) {
        const Floats offsets = load(scaled + at) - load(&bases_[at]), steps = load(&steps_[at]);
        const Floats sizes = offsets != 0 ? maximum(maximum(offsets, -offsets), Floats{}) : steps;
        bits |= (lane_bits(offsets != 0) & lane_bits(steps > 0)) << lane;
        if (lowered_steps) {
          store(lowered_steps + at, minimum(load(lowered_steps + at), sizes));
        } else {
          shortfalls += maximum(steps - sizes, Floats{}) * maximum(steps - sizes, Floats{});
        }
      }
      words[word] = static_cast<float>(bits);
    }
    return lowered_steps ? 0 : std::sqrt(add_lanes(shortfalls));
  }

  // Each column's step becomes the smallest that any thread saw, and the tables of sums follow.
  void settle(const std::vector<std::vector<float>>& lowered_steps) {
    std::vector<float> used;
    for (std::size_t column = 0; column < steps_.size(); ++column) {
      float& step = steps_[column];
      for (const auto& lowered : lowered_steps) step = std::min(step, lowered[column]);
      if (step == HUGE_VALF) step = 0;
      if (step > 0) used.push_back(step);
      const Index bit = column % kWordFlags;
      float* sums = &sums_[(column / kWordFlags * kLookUps + bit / kLookUpBits) * lanes];
      for (int set = 0; set < lanes; ++set)
        sums[set] += (set >> bit % kLookUpBits & 1) * 0.9999f * step * step;
    }
    std::sort(used.begin(), used.end());
    if (!used.empty()) usual_step_ = used[used.size() / 2];
  }

  // A little less than the sum of the squared steps of the bits that are set, lane by lane.
  MANIFILL_INLINE Floats squares(Index word, Integers differing) const {
    const float* sums = &sums_[word * kLookUps * lanes];
    Floats total = look_up(load(sums), differing);
    for (int part = 1; part < kLookUps; ++part)
      total += look_up(load(sums + part * lanes), differing >> part * kLookUpBits);
    return total;
  }

 private:
  static constexpr int lanes = kLanes<float>, kLookUps = divide_up(kWordFlags, kLookUpBits);

  Index words_;
  RowList others_;
  std::vector<float> bases_, steps_;
  std::vector<float> sums_;  // for each few bits, a vector with the sum for each set of them
  float usual_step_ = 0;
};

}  // namespace
}  // namespace manifill
