// The positions of the few comparisons that succeeded among many.
//
// Collecting them all before following any leaves one unpredictable branch for the whole set, where
// testing as we go would leave two for each hit.
#pragma once

#include <algorithm>
#include <cstdint>

#include "infra/views.hpp"

namespace manifill {
namespace {

// A word with `count` bits set, or all if it has fewer. `count` is positive.
template <class Bits>
inline Bits lowest_bits(Index count) {
  return ~Bits{0} >> std::max<Index>(0, Index{8 * sizeof(Bits)} - count);
}

template <class Bits, int positions>
class Hits {
 public:
  // A word is set at most once, unless it has been forgotten since.
  void set_word(Index word, Bits bits) {
    words_[word] = bits;
    used_ |= std::uint64_t{bits != 0} << word;
  }

  void forget_from(Index word) { used_ &= (std::uint64_t{1} << word) - 1; }

  bool any() const { return used_ != 0; }

  unsigned take_first() {
    const unsigned word = __builtin_ctzll(used_), bit = __builtin_ctzll(words_[word]);
    words_[word] &= words_[word] - 1;
    used_ &= used_ - (words_[word] == 0);
    return kWordBits * word + bit;
  }

 private:
  static constexpr int kWordBits = 8 * sizeof(Bits);
  static_assert(positions <= 64 * kWordBits);

  Bits words_[positions / kWordBits];
  std::uint64_t used_ = 0;
};

}  // namespace
}  // namespace manifill
