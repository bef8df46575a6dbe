// What the mixed and the sparse search share, for *.simd.cpp files.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "neighbors/search.hpp"

namespace manifill {
namespace {

// A power of two that takes `peak` near 2^480. It changes no bits, and squares then neither
// overflow nor vanish.
inline double unit_for(double peak) {
  return peak > 0 ? std::ldexp(1.0, std::min(1000, 480 - std::ilogb(peak))) : 1.0;
}

// The k best rows so far for one query, ordered by (distance, index).
class Ranking {
 public:
  Ranking(Index k, double unit)
      : entries_(k, {HUGE_VAL, std::numeric_limits<Index>::max(), HUGE_VAL}), unit_(unit) {}

  // No row from `first` on can enter with a greater squared distance.
  double bound(Index first) const {
    const Entry& last = entries_.back();
    if (first > last.row) return last.squared > 0 ? last.squared * (1 - 0x1p-53) : -1;
    return last.squared * (1 + 0x1p-50);  // unequal squares may have one root
  }

  // A row may be offered twice.
  void offer(double squared, Index row) {
    const Entry entry{std::sqrt(squared) / unit_, row, squared};
    const auto place = std::lower_bound(entries_.begin(), entries_.end(), entry);
    if (place == entries_.end() || place->row == row) return;
    std::move_backward(place, entries_.end() - 1, entries_.end());
    *place = entry;
  }

  void write(Neighbors found, Index query) const {
    for (Index rank = 0; rank < found.indices.columns; ++rank) {
      found.distances.row(query)[rank] = entries_[rank].distance;
      found.indices.row(query)[rank] = entries_[rank].row;
    }
  }

 private:
  struct Entry {
    double distance;
    Index row;
    double squared;

    bool operator<(const Entry& other) const {
      return distance < other.distance || (distance == other.distance && row < other.row);
    }
  };

  std::vector<Entry> entries_;
  double unit_;
};

}  // namespace
}  // namespace manifill
