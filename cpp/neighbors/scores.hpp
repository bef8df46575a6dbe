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

// Some integer rows. Each tile's rows lie side by side, one pair of columns at a time.
class Block {
 public:
  Block(Index most_rows, Index pairs)
      : pairs_(pairs), values_(round_up(most_rows, kTileRows) * pairs) {}

  // source(position) gives a pointer to each integer row, and its GridRow.
  template <class Source>
  void fill(Index rows, const Source& source) {
    rows_ = rows;
    const Index pairs = pairs_;
    for (Index start = 0; start < rows; start += kTileRows) {
      std::int32_t* const tile = &values_[start * pairs];
      if (start + kTileRows > rows) {
        std::fill_n(tile, kTileRows * pairs, 0);
        std::fill_n(squares_ + start, kTileRows, 0);
        std::fill_n(floors_ + start, kTileRows, kNoScore);
      }
      for (Index position = start; position < std::min(rows, start + kTileRows); ++position) {
        const auto [row, facts] = source(position);
        std::int32_t* const target = tile + (position - start);
#pragma GCC unroll 4
        for (Index pair = 0; pair < pairs; ++pair) target[pair * kTileRows] = pair_at(row, pair);
        squares_[position] = facts.square;
        floors_[position] = facts.bent ? kNoScore : kLowestScore;
        exact_[position] = facts.exact;
      }
      // With one side negated, the dot products are added to the squares.
      for (std::int32_t* at = tile; at < tile + kTileRows * pairs; at += kLanes<Score>) {
        store(at, (Integers)(-(Vector<std::int16_t>)load(at)));
      }
    }
  }

  Index rows() const { return rows_; }
  bool is_bent(Index position) const { return floors_[position] == kNoScore; }
  bool is_exact(Index position) const { return exact_[position]; }

  // The scores of the rows from `position` on, with kNoScore for bent rows and past the last.
  Integers hide_bent(Integers scores, Index position) const {
    return maximum(scores, load(floors_ + position));
  }

  // Fills kStripQueries rows of `scores`, kBlockRows apart, up to the end of the last tile.
  template <class T>
  void score(const Grid<T>& grid, const std::int16_t* queries, const GridRow* facts,
             Score* scores) const {
    Strip strip{queries, grid.stride(), pairs_, grid.shift(), facts};
    if (grid.shift() == 0) return score_run<Run::only>(strip, values_.data(), scores);
    for (Index start = 0; start < pairs_; start += grid.run_pairs()) {
      strip.queries = queries + 2 * start;
      strip.pairs = std::min(grid.run_pairs(), pairs_ - start);
      if (start == 0) {
        score_run<Run::first>(strip, values_.data(), scores);
      } else {
        score_run<Run::later>(strip, &values_[start * kTileRows], scores);
      }
    }
  }

 private:
  enum class Run { only, first, later };

  struct Strip {
    const std::int16_t* queries;
    Index stride, pairs;
    int shift;
    const GridRow* facts;
  };

  template <Run run>
  __attribute__((noinline)) void score_run(Strip strip, const std::int32_t* values,
                                           Score* scores) const {
    constexpr int lanes = kLanes<Score>;
    for (Index start = 0, rows = rows_, pairs = pairs_; start < rows; start += kTileRows) {
      const std::int32_t* tile = values + start * pairs;
      const auto squares = [&](int query, int part) {
        return load(squares_ + start + part * lanes) + strip.facts[query].square;
      };
      Integers dots[kStripQueries][kTileVectors];
      for_tile([&](int query, int part) {
        dots[query][part] = run == Run::only ? squares(query, part) : Integers{};
      });
      Index pair = 0;
      do {
        for_tile([&](int query, int part) {
          const Integers left = broadcast(pair_at(strip.queries + query * strip.stride, pair));
          const Integers right = load(tile + pair * kTileRows + part * lanes);
          dots[query][part] = add_pair_products(dots[query][part], left, right);
        });
      } while (++pair < strip.pairs);
      for_tile([&](int query, int part) {
        Score* target = scores + query * kBlockRows + start + part * lanes;
        const Integers before = run == Run::first ? squares(query, part) : load(target);
        store(target,
              run == Run::only ? dots[query][part] : before + (dots[query][part] >> strip.shift));
      });
    }
  }

  // Unrolled, or the sums would not stay in registers.
  template <class Body>
  __attribute__((always_inline)) static void for_tile(const Body& body) {
#pragma GCC unroll 24
    for (int at = 0; at < kStripQueries * kTileVectors; ++at)
      body(at / kTileVectors, at % kTileVectors);
  }

  alignas(64) Score squares_[kBlockRows], floors_[kBlockRows];
  bool exact_[kBlockRows];
  Index pairs_;
  Index rows_ = 0;
  Buffer<std::int32_t> values_;
};

}  // namespace
}  // namespace manifill
