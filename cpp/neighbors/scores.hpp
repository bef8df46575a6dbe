// Scores a strip of a few queries against a block of rows, in tiles held in registers.
#pragma once

#include "buffer.hpp"
#include "neighbors/grid.hpp"

namespace manifill {
namespace {

// A tile's sums take 12 of AVX2's 16 registers, or 24 of AVX-512's 32; operands take the rest.
constexpr int kStripQueries = 6;
constexpr int kTileVectors = kVectorBytes == 64 ? 4 : 2;
constexpr int kTileRows = kTileVectors * kLanes<Score>;
constexpr int kBlockRows = 512;

inline std::int32_t pair_at(const std::int16_t* row, Index pair) {
  std::int32_t both;
  std::memcpy(&both, row + 2 * pair, sizeof both);
  return both;
}

// Up to kBlockRows integer rows. Each tile's rows lie side by side, one pair of columns at a time.
class Block {
 public:
  Block(Index most_rows, Index pairs)
      : pairs_(pairs), values_(round_up(most_rows, kTileRows) * pairs) {}

  void set(Index position, const std::int16_t* row, GridRow facts) {
    std::int32_t* target = &values_[position / kTileRows * kTileRows * pairs_];
    target += position % kTileRows;
    for (Index pair = 0; pair < pairs_; ++pair) target[pair * kTileRows] = pair_at(row, pair);
    squares_[position] = facts.square;
  }

  // Call after the last `set`.
  void close(Index rows) {
    rows_ = rows;
    std::int32_t* last = &values_[(rows - 1) / kTileRows * kTileRows * pairs_];
    for (Index position = rows; position % kTileRows != 0; ++position) {
      squares_[position] = 0;
      for (Index pair = 0; pair < pairs_; ++pair) last[pair * kTileRows + position % kTileRows] = 0;
    }
  }

  // Fills kStripQueries rows of `scores`, kBlockRows apart, up to the end of the last tile.
  template <class T>
  void score(const Grid<T>& grid, const std::int16_t* queries, const GridRow* facts,
             Score* scores) const {
    for (Index start = 0; start < pairs_; start += grid.run_pairs()) {
      const Index pairs = std::min(grid.run_pairs(), pairs_ - start);
      const Strip strip{queries + 2 * start, grid.stride(), pairs, grid.shift(), facts};
      if (start == 0) {
        score_run<true>(strip, values_.data(), scores);
      } else {
        score_run<false>(strip, &values_[start * kTileRows], scores);
      }
    }
  }

 private:
  struct Strip {
    const std::int16_t* queries;
    Index stride, pairs;
    int shift;
    const GridRow* facts;
  };

  template <bool first_run>
  __attribute__((noinline)) void score_run(Strip strip, const std::int32_t* values,
                                           Score* scores) const {
    constexpr int lanes = kLanes<Score>;
    for (Index start = 0, rows = rows_, pairs = pairs_; start < rows; start += kTileRows) {
      const std::int32_t* tile = values + start * pairs;
      Integers dots[kStripQueries][kTileVectors] = {};
      Index pair = 0;
      do {
        Integers right[kTileVectors];
        for (int part = 0; part < kTileVectors; ++part) {
          right[part] = load(tile + pair * kTileRows + part * lanes);
        }
        for (int query = 0; query < kStripQueries; ++query) {
          const Integers left = broadcast(pair_at(strip.queries + query * strip.stride, pair));
          for (int part = 0; part < kTileVectors; ++part) {
            dots[query][part] = add_pair_products(dots[query][part], left, right[part]);
          }
        }
      } while (++pair < strip.pairs);
#pragma GCC unroll 6
      for (int query = 0; query < kStripQueries; ++query) {
#pragma GCC unroll 4
        for (int part = 0; part < kTileVectors; ++part) {
          const Index at = start + part * lanes;
          Score* target = scores + query * kBlockRows + at;
          const Integers before =
              first_run ? load(squares_ + at) + strip.facts[query].square : load(target);
          store(target, before - (dots[query][part] >> strip.shift));
        }
      }
    }
  }

  alignas(64) Score squares_[kBlockRows];
  Index pairs_;
  Index rows_ = 0;
  Buffer<std::int32_t> values_;
};

}  // namespace
}  // namespace manifill
