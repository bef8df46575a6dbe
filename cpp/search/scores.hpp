// A score is a 32-bit estimate of a squared distance. These find the k-th lowest of some.
#pragma once

#include <algorithm>
#include <functional>
#include <limits>

#include "infra/simd/integer_dot.hpp"
#include "infra/simd/lanes.hpp"

namespace manifill {
namespace {

using Score = std::int32_t;

// Below and above every score.
constexpr Score kLowestScore = std::numeric_limits<Score>::min();
constexpr Score kNoScore = std::numeric_limits<Score>::max();
constexpr Score kNoLimit = kNoScore - 1;

inline Integers lane_numbers() {
  Integers numbers;
  for (int lane = 0; lane < kLanes<Score>; ++lane) numbers[lane] = lane;
  return numbers;
}

// Puts kNoScore in the lanes from `first` on.
inline Integers hide_from(Integers scores, Index first) {
  return lane_numbers() < static_cast<Score>(first) ? scores : broadcast(kNoScore);
}

// A square's bits can be its score: they rise with it, as it is never negative.
inline Score score_of(float square) {
  Score score;
  std::memcpy(&score, &square, sizeof score);
  return score;
}

// A score that at least `wanted` of these do not exceed, and few more unless they tie. `count` is
// whole vectors, of which spare lanes hold kNoScore.
inline Score kth_score(const Score* scores, Index count, Index wanted) {
  constexpr int lanes = kLanes<Score>;
  const Integers lowest = broadcast(kLowestScore);
  Integers high = lowest, low = broadcast(kNoScore);
  if (count == lanes && wanted == 1) return ~largest_lane<Score>(~load(scores));
  if (count <= 4 * lanes) {
    // Of so few, each can be compared with all.
    for (Index first = 0; first < count; first += lanes) {
      const Integers some = load(scores + first);
      Integers lower{};
      for (Index at = 0; at < count; ++at) lower -= some > scores[at];
      high = maximum(high, lower < static_cast<Score>(wanted) ? some : lowest);
    }
    return largest_lane<Score>(high);
  }
  for (Index at = 0; at < count; at += lanes) {
    low = minimum(low, load(scores + at));
    high = maximum(high, load(scores + at));
  }
  Index too_low = Index{~largest_lane<Score>(~low)} - 1, enough = largest_lane<Score>(high);
  while (enough - too_low > 1) {
    const Score middle = static_cast<Score>((too_low + enough) >> 1);
    Integers above{};
    for (Index at = 0; at < count; at += lanes) above -= load(scores + at) > middle;
    const Index surplus = count - fold_lanes<Score>(above, std::plus<>()) - wanted;
    if (static_cast<std::uint64_t>(surplus) <= static_cast<std::uint64_t>(wanted / 32))
      return middle;
    const Index short_of = surplus >> 63;
    too_low += (middle - too_low) & short_of;
    enough += (middle - enough) & ~short_of;
  }
  return static_cast<Score>(enough);
}

// The same, sooner but a little too high: the scores are dealt into piles, and only the lowest of
// each pile is ranked. read(position) gives a vector of scores, with kNoScore past the last. The
// result is kNoScore if they are too few.
template <int most, class Read>
inline Score bound_kth_score(const Read& read, Index count, Index wanted) {
  const Index piles = round_up(std::min(2 * wanted, count), kLanes<Score>);
  if (wanted > count) return kNoScore;
  Score minima[most];
  for (Index pile = 0; pile < piles; pile += kLanes<Score>) {
    Integers lowest = read(pile);
    for (Index at = pile + piles; at < count; at += piles) lowest = minimum(lowest, read(at));
    store(minima + pile, lowest);
  }
  return kth_score(minima, piles, wanted);
}

}  // namespace
}  // namespace manifill
