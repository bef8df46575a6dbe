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

// Adds one to `count` sorted neighbours.
inline void insert_in_order(Neighbor* sorted, Index count, Neighbor added) {
  for (; count > 0 && added < sorted[count - 1]; --count) sorted[count] = sorted[count - 1];
  sorted[count] = added;
}

// The same, for a place that cannot be foreseen: no branch depends on it.
inline void insert_anywhere(Neighbor* sorted, Index count, Neighbor added) {
  Index place = count;
  for (Index at = count; at > 0; --at) {
    const bool moves = added < sorted[at - 1];
    std::memmove(sorted + at, sorted + at - moves, sizeof added);
    place -= moves;
  }
  const Vector<std::uint64_t, 2> whole{added.bits(), static_cast<std::uint64_t>(added.index)};
  std::memcpy(sorted + place, &whole, sizeof whole);  // One store, as the next insertion loads it.
}

constexpr int kMostRanked = 192;

// Sorts few neighbours by counting, in vectors, how many have a smaller short key than each. An
// insertion sort then orders those whose distances the keys did not tell apart.
inline void sort_by_rank(Neighbor* neighbors, int count) {
  constexpr int lanes = kLanes<std::int32_t>;
  std::uint64_t low = ~std::uint64_t{0}, high = 0;
  for (int at = 0; at < count; ++at) {
    low = std::min(low, neighbors[at].bits());
    high = std::max(high, neighbors[at].bits());
  }
  const int shift = std::max(0, 64 - 23 - __builtin_clzll((high - low) | 1));
  std::int32_t keys[kMostRanked + 2 * lanes], ranks[kMostRanked];
  for (int at = 0; at < count; ++at)
    keys[at] = static_cast<std::int32_t>((neighbors[at].bits() - low) >> shift << 8 | at);
  std::fill_n(keys + count, 2 * lanes, 0);
  for (int first = 0; first < count; first += 2 * lanes) {
    const Vector<std::int32_t> some[2] = {load(keys + first), load(keys + first + lanes)};
    Vector<std::int32_t> lower[2] = {};
    for (int at = 0; at < count; ++at) {
      for (int half = 0; half < 2; ++half) lower[half] -= some[half] > keys[at];
    }
    for (int half = 0; half < 2; ++half) store(ranks + first + half * lanes, lower[half]);
  }
  Neighbor ranked[kMostRanked];
  for (int at = 0; at < count; ++at) ranked[ranks[at]] = neighbors[at];
  for (int at = 0; at < count; ++at) insert_in_order(neighbors, at, ranked[at]);
}

inline void sort_neighbors(Neighbor* first, Neighbor* last) {
  if (last - first <= kMostRanked) return sort_by_rank(first, static_cast<int>(last - first));
  Neighbor* const middle = first + (last - first) / 2;
  select_keys(first, middle, last);
  sort_neighbors(first, middle);
  sort_neighbors(middle, last);
}

// A short list is kept in order. A long one gathers rows in spare slots, and is cut back to the
// best k when those are full.
class alignas(64) Nearest {
 public:
  static Index slots_for(Index k) { return k <= 16 ? k : k + k / 2; }

  Nearest(Neighbor* slots, Index k, double radius)
      : slots_(slots),
        k_(k),
        capacity_(slots_for(k)),
        kth_{radius, std::numeric_limits<Index>::max()} {}

  // No row beyond this distance is wanted.
  double radius() const { return kth_.distance; }
  Span<const Neighbor> held() const { return {slots_, size_}; }

  // Says whether the radius may have changed.
  __attribute__((always_inline)) bool offer(Neighbor met) {
    if (!(met < kth_)) return false;
    if (capacity_ > k_) {
      slots_[size_++] = met;
      if (size_ != k_ && size_ != capacity_) return false;
      cut_back();
    } else {
      insert_anywhere(slots_, size_ < k_ ? size_++ : k_ - 1, met);
      if (size_ < k_) return false;
    }
    kth_ = slots_[k_ - 1];
    return true;
  }

  void write(Neighbors found, Index query) {
    if (capacity_ > k_) sort_neighbors(slots_, slots_ + size_);
    for (Index rank = 0; rank < k_; ++rank) {
      found.distances.row(query)[rank] = rank < size_ ? slots_[rank].distance : HUGE_VAL;
      found.indices.row(query)[rank] = rank < size_ ? slots_[rank].index : -1;
    }
  }

 private:
  void cut_back() {
    if (size_ == k_) {
      std::iter_swap(std::max_element(slots_, slots_ + k_), slots_ + k_ - 1);
    } else if (size_ <= kMostRanked) {
      sort_neighbors(slots_, slots_ + size_);
    } else {
      select_keys(slots_, slots_ + k_ - 1, slots_ + size_);
    }
    size_ = k_;
  }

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
