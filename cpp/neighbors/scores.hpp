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

// Copies four pairs of each of four rows, negated, so that each pair's copies lie side by side.
inline void transpose_negated(const std::int16_t* const (&rows)[4], Index pair,
                              std::int32_t* target) {
  using Four = Vector<std::int32_t, 4>;
  Four values[4];
  for (int row = 0; row < 4; ++row) {
    Vector<std::uint16_t, 8> halves;  // unsigned, as a row's unused padding may hold anything
    std::memcpy(&halves, rows[row] + 2 * pair, sizeof halves);
    values[row] = (Four)(-halves);
  }
  for (int pass = 0; pass < 2; ++pass) {
    const Four a = values[0], b = values[1], c = values[2], d = values[3];
    values[0] = Four{a[0], c[0], a[1], c[1]};
    values[1] = Four{a[2], c[2], a[3], c[3]};
    values[2] = Four{b[0], d[0], b[1], d[1]};
    values[3] = Four{b[2], d[2], b[3], d[3]};
  }
  for (int at = 0; at < 4; ++at)
    std::memcpy(target + (pair + at) * kTileRows, &values[at], sizeof(Four));
}

// Some integer rows, negated so that their dot products are added to the squares. Each tile's rows
// lie side by side, one pair of columns at a time.
class Block {
 public:
  Block(Index most_rows, Index stride)
      : depth_(stride / 2),
        values_(round_up(most_rows, kTileRows) * depth_),
        scratch_(4 * stride) {}

  // source(position, scratch space for a row) gives each integer row and its GridRow.
  template <class Source>
  void fill(Index rows, const Source& source) {
    rows_ = rows;
    for (Index start = 0, depth = depth_; start < round_up(rows, kTileRows); start += 4) {
      const std::int16_t* four[4];
      for (Index position = start; position < start + 4; ++position) {
        // The last row fills the last tile.
        const auto [row, facts] =
            source(std::min(position, rows - 1), &scratch_[position % 4 * 2 * depth]);
        four[position % 4] = row;
        squares_[position] = facts.square;
        floors_[position] = facts.bent || position >= rows ? kNoScore : kLowestScore;
        exact_[position] = facts.exact;
      }
      std::int32_t* const target =
          &values_[start / kTileRows * kTileRows * depth + start % kTileRows];
      for (Index pair = 0; pair < depth; pair += 4) transpose_negated(four, pair, target);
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
    Strip strip{queries, grid.stride(), grid.pairs(), grid.shift(), facts};
    if (grid.shift() == 0) return score_run<Run::only>(strip, values_.data(), scores);
    for (Index start = 0; start < grid.pairs(); start += grid.run_pairs()) {
      strip.queries = queries + 2 * start;
      strip.pairs = std::min(grid.run_pairs(), grid.pairs() - start);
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
    for (Index start = 0, rows = rows_, depth = depth_; start < rows; start += kTileRows) {
      const std::int32_t* tile = values + start * depth;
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
  Index depth_;  // The pairs stored for each row.

  Index rows_ = 0;
  Buffer<std::int32_t> values_;
  Buffer<std::int16_t> scratch_;
};

}  // namespace
}  // namespace manifill
