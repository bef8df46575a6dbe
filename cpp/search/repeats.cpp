#include "search/repeats.hpp"

#include <array>
#include <cmath>
#include <cstring>
#include <string_view>

#include "infra/buffer.hpp"

namespace manifill {
namespace {

// A row's numbers, their columns if it is sparse, and its codes.
std::array<std::string_view, 3> bytes_of(const Rows& rows, Index row) {
  const auto view = [](const void* first, Index bytes) {
    return std::string_view(static_cast<const char*>(first), bytes);
  };
  const auto codes = view(rows.codes.row(row), rows.codes.columns * sizeof(Code));
  if (!rows.is_sparse()) return {view(rows.row(row).numbers, rows.row_bytes()), {}, codes};
  const Index start = rows.sparse.starts[row], length = rows.sparse.length(row);
  return {view(rows.sparse.values + start, length * sizeof(double)),
          view(rows.sparse.columns + start, length * sizeof(Index)), codes};
}

Key hash_of(const Rows& rows, Index row) {
  Key hash = 0;
  for (const std::string_view part : bytes_of(rows, row)) {
    if (!part.empty()) hash = derive(hash, std::hash<std::string_view>()(part));
  }
  return hash;
}

}  // namespace

double typical_copies(const Rows& rows) {
  std::vector<Key> hashes(static_cast<Index>(std::sqrt(rows.count)) + 1);
  for (std::size_t draw = 0; draw < hashes.size(); ++draw)
    hashes[draw] = hash_of(rows, sampled_position(draw, rows.count));
  std::sort(hashes.begin(), hashes.end());
  double pairs = 0;
  for (std::size_t at = 1, earlier = 0; at < hashes.size(); ++at) {
    earlier = hashes[at] == hashes[at - 1] ? earlier + 1 : 0;
    pairs += earlier;
  }
  return 2 * pairs;
}

RowList thin_repeats(const Rows& rows, Index most_copies, Span<Index> stand_ins, Team& team) {
  const Buffer<Key> hashes(rows.count);
  team.for_ranges(rows.count, 4 * rows.columns + 16, [&](Index start, Index stop) {
    for (Index row = start; row < stop; ++row) hashes[row] = hash_of(rows, row);
  });
  struct Slot {
    std::int32_t last_kept = 0, copies = 0;
  };
  const Index slots = 2 * rows.count;
  std::vector<Slot> table(slots);
  RowList kept;
  for (Index row = 0; row < rows.count; ++row) {
    const auto holds_other_row = [&](Slot slot) {
      if (slot.copies == 0) return false;
      const Index other = kept[slot.last_kept];
      return hashes[other] != hashes[row] || bytes_of(rows, other) != bytes_of(rows, row);
    };
    Index at = below(slots, hashes[row]);
    while (holds_other_row(table[at])) at = (at + 1) % slots;
    if (table[at].copies++ < most_copies) {
      table[at].last_kept = static_cast<std::int32_t>(kept.size());
      kept.push_back(row);
    }
    stand_ins[row] = table[at].last_kept;
    if (row % 4096 == 0) team.poll();
  }
  return kept;
}

}  // namespace manifill
