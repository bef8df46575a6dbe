// The one top-k: the best rows that a query has met.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "infra/buffer.hpp"
#include "infra/simd/vector.hpp"
#include "search/engines.hpp"
#include "search/select.hpp"

namespace manifill {
namespace {

struct Neighbor {
  double distance;
  Index index;

  // Distances are never negative, so these are in the same order.
  std::uint64_t bits() const {
    std::uint64_t bits;
    std::memcpy(&bits, &distance, sizeof bits);
    return bits;
  }

  bool operator<(const Neighbor& other) const {
    return bits() < other.bits() + (index < other.index);
  }
};

// Adds one to `count` sorted neighbours. No branch depends on its place, which cannot be foreseen.
inline void insert_in_order(Neighbor* sorted, Index count, Neighbor added) {
  Index place = count;
  for (Index at = count; at > 0; --at) {
    const bool moves = added < sorted[at - 1];
    std::memmove(sorted + at, sorted + at - moves, sizeof added);
    place -= moves;
  }
  const Vector<std::uint64_t, 2> whole{added.bits(), static_cast<std::uint64_t>(added.index)};
  std::memcpy(sorted + place, &whole, sizeof whole);  // One store, as the next insertion loads it.
}

// A short list is kept in order. A long one gathers rows in spare slots, and is cut back to the
// best k when those are full.
class alignas(64) Nearest {
 public:
  static Index slots_for(Index k) { return k <= 24 ? k : k + k / 2; }

  Nearest(Neighbor* slots, Index k, double radius)
      : slots_(slots),
        k_(k),
        capacity_(slots_for(k)),
        kth_{radius, std::numeric_limits<Index>::max()} {}

  // No row beyond this distance is wanted.
  double radius() const { return kth_.distance; }
  bool is_full() const { return size_ >= k_; }

  // Says whether the radius may have changed.
  __attribute__((always_inline)) bool offer(Neighbor met) {
    if (!(met < kth_)) return false;
    if (capacity_ > k_) {
      slots_[size_++] = met;
      if (size_ != k_ && size_ != capacity_) return false;
      select_keys(slots_, slots_ + k_ - 1, slots_ + size_);
      size_ = k_;
    } else {
      insert_in_order(slots_, size_ < k_ ? size_++ : k_ - 1, met);
      if (size_ < k_) return false;
    }
    kth_ = slots_[k_ - 1];
    return true;
  }

  void write(Neighbors found, Index query) {
    if (capacity_ > k_) std::sort(slots_, slots_ + size_);
    for (Index rank = 0; rank < k_; ++rank) {
      found.distances.row(query)[rank] = rank < size_ ? slots_[rank].distance : HUGE_VAL;
      found.indices.row(query)[rank] = rank < size_ ? slots_[rank].index : -1;
    }
  }

 private:
  Neighbor* slots_;
  Index k_, capacity_;
  Index size_ = 0;
  Neighbor kth_;
};

// Rows that wait to be offered to a query. Measured together, they do not wait for each other, or
// for memory.
class RowBatch {
 public:
  RowBatch(const Distance& distance, Index query, Nearest& nearest)
      : distance_(distance), query_(query), nearest_(nearest) {}

  // Both return how many rows were measured.
  MANIFILL_INLINE Index add(Index row, bool is_wanted) {
    rows_[count_] = row;
    count_ += is_wanted;
    return count_ == kRows ? measure() : 0;
  }

  __attribute__((noinline)) Index measure() {
    if (count_ == 0) return 0;
    double distances[kRows];
    distance_.measure(query_, {rows_, count_}, distances);
    for (Index at = 0; at < count_; ++at) nearest_.offer({distances[at], rows_[at]});
    return std::exchange(count_, 0);
  }

 private:
  static constexpr Index kRows = 6;

  const Distance& distance_;
  Index query_;
  Nearest& nearest_;
  Index rows_[kRows], count_ = 0;
};

// Lists that share no cache line, so that each may belong to another thread. A list takes up memory
// only once it is started.
class NearestLists {
 public:
  NearestLists(Index count, Index k)
      : k_(k),
        stride_(round_up(Nearest::slots_for(k), kSlotsPerLine)),
        slots_(count * stride_),
        lists_(count) {}

  Nearest& start(Index list, double radius) {
    return *new (&lists_[list]) Nearest(&slots_[list * stride_], k_, radius);
  }
  Nearest& operator[](Index list) { return lists_[list]; }

 private:
  static constexpr Index kSlotsPerLine = 64 / sizeof(Neighbor);

  Index k_, stride_;
  Buffer<Neighbor> slots_;
  Buffer<Nearest> lists_;
};

}  // namespace
}  // namespace manifill
