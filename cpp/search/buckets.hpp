// Sorts rows into buckets by a code of many levels, such as a merchant's.
//
// Boxes cannot show that none of their rows has a query's level, if most levels are rare. But all
// rows outside the query's bucket are known to differ. So such a code gets a tree of its own, in
// which only that bucket is searched, and every later tree is searched as if no row had the level.
#pragma once

#include <numeric>

#include "search/engines.hpp"

namespace manifill {
namespace {

class Buckets {
 public:
  Buckets(const Rows& rows, Index column) : column(column), codes_(rows.codes) {
    while (kFewestRows * (mask_ + 1) < rows.count) mask_ = 2 * mask_ + 1;
    starts_.resize(count() + 1);
    for (Index row = 0; row < rows.count; ++row) ++starts_[of(codes_.row(row)) + 1];
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  }

  Index count() const { return mask_ + 1; }
  Index of(const Code* codes) const { return codes[column] & mask_; }
  Range places(Index bucket) const { return {starts_[bucket], starts_[bucket + 1]}; }

  void sort(std::int32_t* rows) const {
    std::vector<std::int32_t> next = starts_;
    for (std::int32_t row = 0; row < codes_.rows; ++row) rows[next[of(codes_.row(row))]++] = row;
  }

  Index column;

 private:
  // For each bucket on average, as each takes at least a leaf.
  static constexpr Index kFewestRows = 64;

  Matrix<const Code> codes_;
  Index mask_ = 0;
  std::vector<std::int32_t> starts_;
};

}  // namespace
}  // namespace manifill
