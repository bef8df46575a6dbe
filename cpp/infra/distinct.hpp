// Numbers distinct items by hashing, which is many times faster than sorting.
#pragma once

#include <cstring>
#include <vector>

#include "infra/random.hpp"

namespace manifill {

// So many bytes have the same hash only if they are equal.
constexpr Index kWordBytes = sizeof(Key);

inline Key hash_of(const char* item, Index bytes) {
  const auto read = [&](auto word, Index at) -> Key {
    std::memcpy(&word, item + at, sizeof word);
    return word;
  };
  // Last reads may overlap.
  Key hash = 0;
  if (bytes >= kWordBytes) {
    // Each word is mixed by itself, so that none waits for the one before.
    for (Index at = 0; at < bytes - kWordBytes; at += kWordBytes)
      hash += derive(read(Key{}, at), at);
    hash ^= read(Key{}, bytes - kWordBytes);
  } else if (bytes >= 4) {
    hash = read(std::uint32_t{}, 0) << 32 | read(std::uint32_t{}, bytes - 4);
  } else {
    for (Index at = 0; at < bytes; ++at) hash = hash << 8 | read(std::uint8_t{}, at);
  }
  return scramble(hash);
}

// Items are numbered as they first appear.
class Distinct {
 public:
  // is_same(first) compares the item with an earlier one of the same hash.
  template <class IsSame>
  Index number(Index position, Key hash, const IsSame& is_same) {
    if (2 * firsts.size() > slots_.size()) enlarge();
    Slot& slot =
        find(hash, [&](Slot other) { return other.hash == hash && is_same(firsts[other.number]); });
    if (slot.number < 0) {
      slot = {hash, static_cast<Index>(firsts.size())};
      firsts.push_back(position);
    }
    return slot.number;
  }

  void prefetch(Key hash) const { __builtin_prefetch(&slots_[hash & (slots_.size() - 1)]); }

  std::vector<Index> firsts;  // for each number, the position at which it first appeared

 private:
  struct Slot {
    Key hash = 0;
    Index number = -1;
  };

  // Or else an empty one.
  template <class IsWanted>
  Slot& find(Key at, const IsWanted& is_wanted) {
    Slot* slot;
    do slot = &slots_[at++ & (slots_.size() - 1)];
    while (slot->number >= 0 && !is_wanted(*slot));
    return *slot;
  }

  void enlarge() {
    std::vector<Slot> old(4 * slots_.size());
    old.swap(slots_);
    for (const Slot slot : old) {
      if (slot.number >= 0) find(slot.hash, [](Slot) { return false; }) = slot;
    }
  }

  std::vector<Slot> slots_ = std::vector<Slot>(256);
};

}  // namespace manifill
