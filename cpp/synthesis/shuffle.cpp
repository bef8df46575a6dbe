// A Feistel network over a grid that just covers the cycle, with the few cells past its end walked
// through again (Black and Rogaway, 2002).
#include "synthesis/shuffle.hpp"

#include <cmath>

namespace manifill {
namespace {

constexpr int kRoundPairs = 2;
constexpr Index kCellsPerPosition = 16;  // about what a position costs, in numbers written

class Permutation {
 public:
  explicit Permutation(Index size)
      : size_(size),
        width_(static_cast<Index>(std::ceil(std::sqrt(static_cast<double>(size))))),
        height_(divide_up(size, width_)) {}

  // Writes the images of first, first + 1, ...
  void write(Key key, Index first, Span<Index> out) const {
    Key round_keys[2 * kRoundPairs];
    for (int round = 0; round < 2 * kRoundPairs; ++round) round_keys[round] = derive(key, round);
    Index row = first / width_, column = first % width_;
    for (Index& image : out) {
      image = image_of(round_keys, row, column);
      if (++column == width_) {
        column = 0;
        ++row;
      }
    }
  }

 private:
  static Index shifted(Index value, Index modulus, Key key, Index other) {
    const Index sum = value + below(modulus, scramble(key + other));
    return sum - (sum >= modulus ? modulus : 0);
  }

  Index image_of(const Key* round_keys, Index row, Index column) const {
    do {
      for (int pair = 0; pair < kRoundPairs; ++pair) {
        row = shifted(row, height_, round_keys[2 * pair], column);
        column = shifted(column, width_, round_keys[2 * pair + 1], row);
      }
    } while (row * width_ + column >= size_);
    return row * width_ + column;
  }

  Index size_, width_, height_;
};

}  // namespace

void shuffled_cycles(Key key, Index size, Index start, Span<Index> out, Team& team) {
  const Permutation permutation(size);
  team.for_ranges(out.size, kCellsPerPosition, [&](Index from, Index to) {
    while (from < to) {
      const Index cycle = (start + from) / size, first = (start + from) % size;
      const Index count = std::min(to - from, size - first);
      permutation.write(derive(key, cycle), first, {out.data + from, count});
      from += count;
    }
  });
}

}  // namespace manifill
