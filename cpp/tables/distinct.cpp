#include "tables/distinct.hpp"

#include <cstring>

#include "infra/random.hpp"

namespace manifill {
namespace {

constexpr Index kFirstSlots = 256;
constexpr Index kRowsPerPoll = 1 << 16;
constexpr Index kWordBytes = sizeof(Key);

template <class Word>
Key read(const char* bytes) {
  Word word;
  std::memcpy(&word, bytes, sizeof word);
  return word;
}

// Cells of at most one word have the same hash only if they are equal. Last reads may overlap.
Key hash_of(const char* cell, Index bytes) {
  Key hash = 0;
  if (bytes >= kWordBytes) {
    for (Index at = 0; at < bytes - kWordBytes; at += kWordBytes) {
      hash = (hash ^ read<Key>(cell + at)) * 0x9e3779b97f4a7c15;
      hash ^= hash >> 32;
    }
    hash ^= read<Key>(cell + bytes - kWordBytes);
  } else if (bytes >= 4) {
    hash = read<std::uint32_t>(cell) << 32 | read<std::uint32_t>(cell + bytes - 4);
  } else {
    for (Index at = 0; at < bytes; ++at) hash = hash << 8 | read<std::uint8_t>(cell + at);
  }
  return scramble(hash);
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
    // Labels come in long runs, if one class has most of the rows.
    if (bytes > kWordBytes && row > 0 && !std::memcmp(cell, cell - column.row_step, bytes)) {
      codes[row] = codes[row - 1];
      continue;
    }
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
