// The rows that may yet prove to be among each query's neighbours, with their scores.
#pragma once

#include <vector>

#include "infra/buffer.hpp"
#include "neighbors/covering.hpp"
#include "neighbors/select.hpp"

namespace manifill {
namespace {

struct Candidate {
  Score score;
  Index row;
  bool exact;  // Whether the score gives the distance.

  // Those that are exact are neighbours in this order.
  std::uint64_t key() const { return std::uint64_t(score) << 32 | row; }
};

// Candidates are appended in no order, and weeded out in bulk.
class Shortlists {
 public:
  Shortlists(Index count, Index k, Index contenders)
      : k_(k),
        capacity_(round_up(2 * contenders + 4, kLanes<Score>)),
        sizes_(count),
        values_(count * 2 * capacity_) {}

  Index capacity() const { return capacity_; }
  Index size(Index list) const { return sizes_[list]; }
  bool is_full(Index list) const { return size(list) == capacity_; }
  bool is_crowded(Index list) const { return 4 * size(list) > 3 * capacity_; }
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

  bool are_all_exact(Index list) const {
    const Score* tags = scores(list) + capacity_;
    return std::all_of(tags, tags + size(list), [](Score tag) { return tag & 1; });
  }

  // Of a list that is all exact. Returns the key of the last that is kept.
  std::uint64_t keep_best(Index list) {
    std::vector<std::uint64_t> keys(size(list));
    for (Index place = 0; place < size(list); ++place) keys[place] = at(list, place).key();
    select_keys(keys.data(), &keys[k_ - 1], keys.data() + keys.size());
    clear(list);
    for (Index place = 0; place < k_; ++place) {
      append(list, {static_cast<Score>(keys[place] >> 32), static_cast<std::uint32_t>(keys[place]),
                    true});
    }
    return keys[k_ - 1];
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
