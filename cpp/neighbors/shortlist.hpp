// The rows that may yet prove to be among each query's neighbours, with their scores.
#pragma once

#include <functional>
#include <vector>

#include "buffer.hpp"
#include "neighbors/grid.hpp"

namespace manifill {
namespace {

// A score that at least `wanted` of these do not exceed, and few more unless they tie. `count` is
// whole vectors, of which spare lanes hold kNoScore.
inline Score score_covering(const Score* scores, Index count, Index wanted) {
  constexpr int lanes = kLanes<Score>;
  const Integers lowest = broadcast(kLowestScore);
  Integers high = lowest, low = broadcast(kNoScore);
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

struct Candidate {
  Score score;
  Index row;
  bool exact;  // Whether the score gives the distance.
};

// Candidates are appended in no order, and weeded out in bulk.
class Shortlists {
 public:
  Shortlists(Index count, Index k)
      : k_(k),
        capacity_(round_up(2 * k + 4, kLanes<Score>)),
        sizes_(count),
        values_(count * 2 * capacity_) {}

  Index size(Index list) const { return sizes_[list]; }
  bool is_full(Index list) const { return size(list) == capacity_; }
  bool is_crowded(Index list) const { return 2 * size(list) > k_ + capacity_; }
  void clear(Index list) { sizes_[list] = 0; }

  Candidate at(Index list, Index place) const {
    const auto tag = static_cast<std::uint32_t>(scores(list)[capacity_ + place]);
    return {scores(list)[place], tag >> 1, (tag & 1) != 0};
  }

  void append(Index list, Candidate candidate) {
    Score* place = scores(list) + sizes_[list]++;
    place[0] = candidate.score;
    place[capacity_] = static_cast<std::int32_t>(2 * candidate.row + candidate.exact);
  }

  // A score that k of the list's candidates do not exceed. It must have k.
  Score kth_score(Index list) {
    const Index count = round_up(size(list), kLanes<Score>);
    std::fill(scores(list) + size(list), scores(list) + count, kNoScore);
    return score_covering(scores(list), count, k_);
  }

  void drop_above(Index list, Score limit) {
    Score *const scores = this->scores(list), *const tags = scores + capacity_;
    Index kept = 0;
    for (Index at = 0, count = size(list); at < count; ++at) {
      const Score score = scores[at];
      tags[kept] = tags[at];
      scores[kept] = score;
      kept += score <= limit;
    }
    sizes_[list] = static_cast<std::uint32_t>(kept);
  }

 private:
  // A list's scores are followed by as many tags, each a row and its `exact` flag.
  Score* scores(Index list) const { return &values_[list * 2 * capacity_]; }

  Index k_, capacity_;
  std::vector<std::uint32_t> sizes_;
  Buffer<std::int32_t> values_;
};

}  // namespace
}  // namespace manifill
