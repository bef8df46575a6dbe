#include "tables/distinct.hpp"

#include <cstring>

#include "synthesis/random.hpp"

namespace manifill {
namespace {

constexpr Index kFirstSlots = 256;
constexpr Index kRowsPerPoll = 1 << 16;
constexpr Index kWordBytes = sizeof(Key);

// Cells of at most one word have the same hash only if they are equal.
Key hash_of(const char* cell, Index bytes) {
  Key hash = 0, word = 0;
  for (; bytes >= kWordBytes; bytes -= kWordBytes, cell += kWordBytes) {
    std::memcpy(&word, cell, kWordBytes);
    hash = scramble(hash ^ word);
  }
  if (bytes == 0) return hash;
  for (word = 0; bytes > 0; --bytes) word = word << 8 | static_cast<unsigned char>(*cell++);
  return scramble(hash ^ word);
}

struct Slot {
  Key hash = 0;
  Index code = -1;
};

std::vector<Slot> enlarged(const std::vector<Slot>& slots) {
  std::vector<Slot> larger(4 * slots.size());
  for (const Slot& slot : slots) {
    if (slot.code < 0) continue;
    Key at = slot.hash;
    while (larger[at & (larger.size() - 1)].code >= 0) ++at;
    larger[at & (larger.size() - 1)] = slot;
  }
  return larger;
}

}  // namespace

std::vector<Index> number_distinct(const Block& column, Span<std::int32_t> codes, Team& team) {
  std::vector<Index> firsts;
  std::vector<Slot> slots(kFirstSlots);
  const Index bytes = column.cell_bytes;
  for (Index row = 0; row < column.rows; ++row) {
    if (row % kRowsPerPoll == 0) team.poll();
    if (2 * firsts.size() > slots.size()) slots = enlarged(slots);
    const char* cell = column.cell(row, 0);
    const Key hash = hash_of(cell, bytes);
    const auto holds_cell = [&](const Slot& slot) {
      return slot.hash == hash &&
             (bytes <= kWordBytes || !std::memcmp(cell, column.cell(firsts[slot.code], 0), bytes));
    };
    Key at = hash;
    Slot* slot;
    do slot = &slots[at++ & (slots.size() - 1)];
    while (slot->code >= 0 && !holds_cell(*slot));
    if (slot->code < 0) {
      *slot = {hash, static_cast<Index>(firsts.size())};
      firsts.push_back(row);
    }
    codes[row] = static_cast<std::int32_t>(slot->code);
  }
  return firsts;
}

}  // namespace manifill
