// Finds rows that repeat so often that the later copies can be nobody's neighbour.
#pragma once

#include <algorithm>
#include <cstring>
#include <vector>

#include "infra/buffer.hpp"
#include "infra/threads.hpp"
#include "neighbors/frame.hpp"

namespace manifill {
namespace {

template <class T>
std::uint64_t hash_row(const T* row, Index columns) {
  std::uint64_t hash = 0;
  for (Index column = 0; column < columns; ++column) {
    std::uint64_t bits = 0;
    std::memcpy(&bits, row + column, sizeof(T));
    hash += derive(bits, column);
  }
  return hash;
}

// Estimates how many copies the average row has, from the equal pairs in a sample.
template <class T>
double typical_copies(Matrix<const T> rows) {
  std::vector<std::uint64_t> hashes(static_cast<Index>(std::sqrt(rows.rows)) + 1);
  for (std::size_t draw = 0; draw < hashes.size(); ++draw) {
    hashes[draw] = hash_row(rows.row(sampled_position(draw, rows.rows)), rows.columns);
  }
  std::sort(hashes.begin(), hashes.end());
  double pairs = 0;
  for (std::size_t at = 1, earlier = 0; at < hashes.size(); ++at) {
    earlier = hashes[at] == hashes[at - 1] ? earlier + 1 : 0;
    pairs += earlier;
  }
  return 2 * pairs;
}

// The first few copies of each distinct row.
struct Thinned {
  std::vector<Index> kept;       // Their positions, in rising order.
  std::vector<Index> stand_ins;  // For every row, the place in `kept` of itself or its last copy.
};

template <class T>
Thinned thin_repeats(Matrix<const T> rows, Index most_copies, Team& team) {
  Buffer<std::uint64_t> hashes(rows.rows);
  team.for_ranges(rows.rows, 4 * rows.columns, [&](Index start, Index stop) {
    for (Index row = start; row < stop; ++row) hashes[row] = hash_row(rows.row(row), rows.columns);
  });
  struct Slot {
    std::int32_t last_kept = 0, copies = 0;
  };
  const Index slots = 2 * rows.rows;
  std::vector<Slot> table(slots);
  Thinned thinned{{}, std::vector<Index>(rows.rows)};
  for (Index row = 0; row < rows.rows; ++row) {
    const auto holds_other_row = [&](Slot slot) {
      if (slot.copies == 0) return false;
      const Index other = thinned.kept[slot.last_kept];
      return hashes[other] != hashes[row] ||
             std::memcmp(rows.row(other), rows.row(row), rows.columns * sizeof(T)) != 0;
    };
    Index at = below(slots, hashes[row]);
    while (holds_other_row(table[at])) at = (at + 1) % slots;
    if (table[at].copies++ < most_copies) {
      table[at].last_kept = static_cast<std::int32_t>(thinned.kept.size());
      thinned.kept.push_back(row);
    }
    thinned.stand_ins[row] = table[at].last_kept;
    if (row % 4096 == 0) team.poll();
  }
  return thinned;
}

}  // namespace
}  // namespace manifill
