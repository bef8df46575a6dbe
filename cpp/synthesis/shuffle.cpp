// A Feistel network over a grid that just covers the cycle, with the few cells past its end walked
// through again (Black and Rogaway, 2002).
#include "synthesis/shuffle.hpp"

#include <cmath>
#include <vector>

namespace manifill {
namespace {

constexpr int kRounds = 4;
constexpr Index kCellsPerPosition = 16;  // about what a position costs, in numbers written

class Permutation {
 public:
  explicit Permutation(Index size)
      : size_(size),
        width_(static_cast<Index>(std::ceil(std::sqrt(static_cast<double>(size))))),
        height_(divide_up(size, width_)) {}

  // Writes the images of first, first + 1, ...
  void write(Key key, Index first, Span<Index> out) {
    Key round_keys[kRounds];
    for (int round = 0; round < kRounds; ++round) round_keys[round] = derive(key, round);
    const auto hashed = [&](int round, Index other) {
      return below(round % 2 ? width_ : height_, scramble(round_keys[round] + other));
    };
    if (out.size < 2 * width_) return write_images(hashed, first, out);
    // A long run needs each round's few shifts many times over.
    shifts_.resize(kRounds * width_);
    for (int round = 0; round < kRounds; ++round) {
      for (Index other = 0; other < width_; ++other) {
        shifts_[kRounds * other + round] = hashed(round, other);
      }
    }
    const auto listed = [shifts = shifts_.data()](int round, Index other) {
      return shifts[kRounds * other + round];
    };
    write_images(listed, first, out);
  }

 private:
  static Index wrapped(Index sum, Index modulus) { return sum - (sum >= modulus ? modulus : 0); }

  template <class Shift>
  void write_images(const Shift& shift, Index first, Span<Index> out) const {
    const Index size = size_, width = width_, height = height_;
    Index next_row = first / width, next_column = first % width;
    for (Index& image : out) {
      Index row = next_row, column = next_column;
      do {
        for (int round = 0; round < kRounds; round += 2) {
          row = wrapped(row + shift(round, column), height);
          column = wrapped(column + shift(round + 1, row), width);
        }
      } while (row * width + column >= size);
      image = row * width + column;
      if (++next_column == width) {
        next_column = 0;
        ++next_row;
      }
    }
  }

  Index size_, width_, height_;  // height_ <= width_
  std::vector<Index> shifts_;
};

}  // namespace

void shuffled_cycles(Key key, Index size, Index start, Span<Index> out, Team& team) {
  team.for_ranges(out.size, kCellsPerPosition, [&](Index from, Index to) {
    Permutation permutation(size);
    while (from < to) {
      const Index cycle = (start + from) / size, first = (start + from) % size;
      const Index count = std::min(to - from, size - first);
      permutation.write(derive(key, cycle), first, {out.data + from, count});
      from += count;
    }
  });
}

}  // namespace manifill
