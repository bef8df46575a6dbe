// The best rows that one query has met.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "buffer.hpp"
#include "neighbors/search.hpp"

namespace manifill {
namespace {

struct Neighbor {
  double distance;
  Index index;

  bool operator<(const Neighbor& other) const {
    return distance < other.distance || (distance == other.distance && index < other.index);
  }
};

// Short lists are kept in order; long ones are heaps, with the farthest row on top.
class alignas(64) Nearest {
 public:
  Nearest(Neighbor* slots, Index k) : slots_(slots), k_(k) {}

  // The k-th distance so far. No row beyond it can enter.
  double radius() const { return radius_; }
  Span<const Neighbor> held() const { return {slots_, size_}; }

  void offer(Neighbor met) {
    if (met.distance > radius_ || (size_ == k_ && !(met < farthest()))) return;
    if (is_heap()) {
      push(met);
    } else {
      Index place = size_ < k_ ? size_++ : k_ - 1;
      for (; place > 0 && met < slots_[place - 1]; --place) slots_[place] = slots_[place - 1];
      slots_[place] = met;
    }
    if (size_ == k_) radius_ = farthest().distance;
  }

  // Writes the answer, and empties the list.
  void move_to(Neighbors found, Index query) {
    if (is_heap()) std::sort(slots_, slots_ + size_);
    for (Index rank = 0; rank < size_; ++rank) {
      found.distances.row(query)[rank] = slots_[rank].distance;
      found.indices.row(query)[rank] = slots_[rank].index;
    }
    clear();
  }

  void clear() {
    size_ = 0;
    radius_ = HUGE_VAL;
  }

 private:
  bool is_heap() const { return k_ > 200; }
  const Neighbor& farthest() const { return slots_[is_heap() ? 0 : k_ - 1]; }

  __attribute__((noinline)) void push(Neighbor met) {
    if (size_ == k_) std::pop_heap(slots_, slots_ + size_--);
    slots_[size_++] = met;
    std::push_heap(slots_, slots_ + size_);
  }

  Neighbor* slots_;
  Index k_;
  Index size_ = 0;
  double radius_ = HUGE_VAL;
};

// Lists that share no cache line, so that each may belong to another thread.
class NearestLists {
 public:
  NearestLists(Index count, Index k) : slots_(count * round_up(k, kSlotsPerLine)) {
    lists_.reserve(count);
    for (Index list = 0; list < count; ++list) {
      lists_.emplace_back(&slots_[list * round_up(k, kSlotsPerLine)], k);
    }
  }

  Nearest& operator[](Index list) { return lists_[list]; }

 private:
  static constexpr Index kSlotsPerLine = 64 / sizeof(Neighbor);

  Buffer<Neighbor> slots_;
  std::vector<Nearest> lists_;
};

}  // namespace
}  // namespace manifill
