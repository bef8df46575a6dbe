// The additions of distance.hpp as a binary tree, whose leaves are the columns' squared gaps.
#pragma once

#include <vector>

#include "neighbors/distance.hpp"

namespace manifill {
namespace {

// Nodes are numbered so that each follows all those below it, with no other between them.
class SumTree {
 public:
  using Number = std::int32_t;
  static constexpr Number kNone = -1;
  static constexpr Index kMostColumns = 1 << 20;
  static constexpr int kMostHeight = 48;

  struct Node {
    Number column, left = kNone, right = kNone, parent = kNone;
  };

  explicit SumTree(Index columns) : leaves_(columns) {
    nodes_.reserve(2 * columns);
    add_columns({0, columns});
  }

  Number size() const { return static_cast<Number>(nodes_.size()); }
  const Node& operator[](Number node) const { return nodes_[node]; }
  Number leaf(Index column) const { return leaves_[column]; }
  Number root() const { return size() - 1; }

  Number sibling(Number node) const {
    const Node& parent = nodes_[nodes_[node].parent];
    return parent.left ^ parent.right ^ node;
  }

 private:
  Number add_columns(Range columns) {
    if (columns.size() > kLongestRun) {
      const Index middle = columns.start + first_half(columns.size());
      const Number left = add_columns({columns.start, middle});
      return join(left, add_columns({middle, columns.stop}));
    }
    const Index tail = columns.stop - columns.size() % kPartialSums;
    const Number sums =
        tail > columns.start ? add_partial_sums({columns.start, tail}, kPartialSums) : kNone;
    return extend(sums, {tail, columns.stop}, 1);
  }

  Number add_partial_sums(Range columns, int count) {
    if (count == 1) return extend(kNone, columns, kPartialSums);
    const Number left = add_partial_sums(columns, count / 2);
    return join(left, add_partial_sums({columns.start + count / 2, columns.stop}, count / 2));
  }

  Number extend(Number sum, Range columns, Index step) {
    for (Index column = columns.start; column < columns.stop; column += step) {
      leaves_[column] = size();
      nodes_.push_back({static_cast<Number>(column)});
      sum = sum == kNone ? root() : join(sum, root());
    }
    return sum;
  }

  Number join(Number left, Number right) {
    nodes_[left].parent = nodes_[right].parent = size();
    nodes_.push_back({kNone, left, right});
    return root();
  }

  std::vector<Node> nodes_;
  std::vector<Number> leaves_;
};

}  // namespace
}  // namespace manifill
