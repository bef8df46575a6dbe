// The rows that may yet prove to be among each query's neighbours, with their scores.
#pragma once

#include <vector>

#include "infra/buffer.hpp"
#include "search/scores.hpp"

namespace manifill {
namespace {

// Rows are appended in no order, and weeded out in bulk.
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

  Score score(Index list, Index place) const { return scores(list)[place]; }
  Index row(Index list, Index place) const { return scores(list)[capacity_ + place]; }

  void append(Index list, Score score, Index row) {
    Score* place = scores(list) + sizes_[list]++;
    place[0] = score;
    place[capacity_] = static_cast<std::int32_t>(row);
  }

  // A score that k of the list's rows do not exceed. It must have k.
  Score kth(Index list) {
    const Index count = round_up(size(list), kLanes<Score>);
    std::fill(scores(list) + size(list), scores(list) + count, kNoScore);
    return kth_score(scores(list), count, k_);
  }

  void drop_above(Index list, Score limit) {
    Score *const scores = this->scores(list), *const rows = scores + capacity_;
    Index kept = 0;
    for (Index at = 0, count = size(list); at < count; ++at) {
      const Score score = scores[at];
      rows[kept] = rows[at];
      scores[kept] = score;
      kept += score <= limit;
    }
    sizes_[list] = static_cast<std::uint32_t>(kept);
  }

 private:
  // A list's scores are followed by as many rows.
  Score* scores(Index list) const { return &values_[list * 2 * capacity_]; }

  Index k_, capacity_;
  std::vector<std::uint32_t> sizes_;
  Buffer<std::int32_t> values_;
};

}  // namespace
}  // namespace manifill
