// Scores a strip of a few queries against a block of rows, in tiles held in registers.
#pragma once

#include "infra/buffer.hpp"
#include "infra/simd/byte_dot.hpp"
#include "infra/simd/transpose.hpp"
#include "search/quantiser.hpp"

namespace manifill {
namespace {

// A tile's sums take 12 of AVX2's 16 registers, or 24 of AVX-512's 32; operands take the rest.
constexpr int kStripQueries = 6;
constexpr int kPanelVectors = kVectorBytes == 64 ? 4 : 2;
constexpr int kPanelRows = kPanelVectors * kLanes<Score>;
constexpr int kScreenedRows = 512;

// Some quantised rows, with a panel (see panel.hpp) for each tile. Numbers without gaps are
// negated, so that their dot products are added to the squares.
template <class Q>
class Block {
 public:
  Block(Index most_rows, const Q& quantiser)
      : quantiser_(quantiser),
        depth_(quantiser.stride()),
        runs_(divide_up(quantiser.words(), quantiser.run_words())),
        values_(round_up(most_rows, kPanelRows) * depth_),
        starts_(Q::kIsBytes ? round_up(most_rows, kPanelRows) / lanes * runs_ : 0),
        scratch_(4 * depth_) {}

  // source(position, scratch space for a row) gives each row's words and its QuantisedRow.
  template <class Source>
  void fill(Index rows, const Source& source) {
    rows_ = rows;
    Index negated = depth_;
    if constexpr (!Q::kIsBytes) negated = quantiser_.has_gaps() ? 0 : quantiser_.first_code_word();
    for (Index start = 0, depth = depth_; start < round_up(rows, kPanelRows); start += 4) {
      const Word* four[4];
      for (Index position = start; position < start + 4; ++position) {
        // The last row fills the last tile.
        const auto [row, facts] =
            source(std::min(position, rows - 1), &scratch_[position % 4 * depth]);
        four[position % 4] = row;
        squares_[position] = facts.square;
        floors_[position] = facts.clipped || position >= rows ? kNoScore : kLowestScore;
      }
      Word* const target = &values_[start / kPanelRows * kPanelRows * depth + start % kPanelRows];
      for (Index word = 0; word < depth; word += 4) copy_four(four, word, word < negated, target);
    }
    if constexpr (Q::kIsBytes) find_starts();
  }

  Index rows() const { return rows_; }
  bool is_clipped(Index position) const { return floors_[position] == kNoScore; }

  // The scores of the rows from `position` on, with kNoScore for clipped rows and past the last.
  Integers hide_clipped(Integers scores, Index position) const {
    return maximum(scores, load(floors_ + position));
  }

  // Fills kStripQueries rows of `scores`, kScreenedRows apart, up to the end of the last tile.
  __attribute__((noinline)) void score(const Word* queries, const QuantisedRow* facts,
                                       Score* scores) const {
    const Index rows = rows_, depth = depth_, words = quantiser_.words();
    const Index step = quantiser_.run_words();
    const Sums* starts = starts_.data();
    const Word* values = values_.data();
    const auto tile_at = [&](Index start) {
      return Tile{queries, values + start * depth, depth,         quantiser_.shift(),
                  facts,   squares_ + start,       scores + start};
    };
    bool by_products = true;
    if constexpr (!Q::kIsBytes) by_products = words > 0 && !quantiser_.has_gaps();
    for (Index start = 0; by_products && start < rows; start += kPanelRows) {
      const Tile tile = tile_at(start);
      if (!Q::kIsBytes && words <= step) {
        score_run<Run::only>(tile, 0, words, starts);
        continue;
      }
      score_run<Run::first>(tile, 0, std::min(step, words), starts);
      for (Index word = step; word < words; word += step) {
        score_run<Run::later>(tile, word, std::min(word + step, words), starts);
      }
    }
    if constexpr (!Q::kIsBytes) {
      if (by_products && quantiser_.code_words() == 0) return;
      for (Index start = 0; start < rows; start += kPanelRows)
        score_mixed(tile_at(start), by_products);
    }
  }

 private:
  static constexpr int lanes = kLanes<Score>;
  using Sums = std::conditional_t<Q::kIsBytes, Vector<ByteSum>, Integers>;
  enum class Run { only, first, later };

  struct Tile {
    const Word *queries, *rows;
    Index stride;
    int shift;
    const QuantisedRow* facts;
    const Score* squares;
    Score* scores;
  };

  // Scores numbers with gaps, and adds the codes.
  void score_mixed(const Tile& tile, bool has_numbers_scored) const {
    const Index words = quantiser_.words(), step = quantiser_.run_words();
    const Index codes = quantiser_.first_code_word();
    for (int at = 0; at < kStripQueries; ++at) {
      const Word* query = tile.queries + at * tile.stride;
      Score* const target = tile.scores + at * kScreenedRows;
      Integers scores[kPanelVectors];
      for (int part = 0; part < kPanelVectors; ++part)
        scores[part] = has_numbers_scored ? load(target + part * lanes) : Integers{};
      for (Index word = 0; !has_numbers_scored && word < words; word += step) {
        Integers run[kPanelVectors] = {};
        add_squared_differences<true>(query + word, tile.rows + word * kPanelRows,
                                      std::min(step, words - word), run);
        for (int part = 0; part < kPanelVectors; ++part)
          scores[part] += run[part] >> (tile.shift + 1);
      }
      add_mismatches(query + codes, tile.rows + codes * kPanelRows, quantiser_.code_words(),
                     quantiser_.code_weight(), scores);
      for (int part = 0; part < kPanelVectors; ++part) store(target + part * lanes, scores[part]);
    }
  }

  // Copies four words of each of four rows, so that each word's copies lie side by side.
  static void copy_four(const Word* const (&rows)[4], Index word, bool negate, Word* target) {
    using Four = Vector<Word, 4>;
    Square<Word> values;
    for (int row = 0; row < 4; ++row) {
      // Unsigned, as a row's unused padding may hold anything.
      std::conditional_t<Q::kIsBytes, Vector<std::uint8_t, 16>, Vector<std::uint16_t, 8>> parts;
      std::memcpy(&parts, rows[row] + word, sizeof parts);
      values[row] = (Four)(negate ? (Q::kIsBytes ? kByteOffset : 0) - parts : parts);
    }
    transpose<Word>(values);
    for (int at = 0; at < 4; ++at)
      std::memcpy(target + (word + at) * kPanelRows, &values[at], sizeof(Four));
  }

  // Queries keep the offset of their bytes, so a run's sums start from minus what it will add.
  void find_starts() {
    Sums* next = starts_.data();
    for (Index start = 0; start < rows_; start += kPanelRows) {
      for (Index first = 0; first < quantiser_.words(); first += quantiser_.run_words()) {
        const Index stop = std::min(first + quantiser_.run_words(), quantiser_.words());
        for (int part = 0; part < kPanelVectors; ++part) {
          Sums sums{};
          for (Index word = first; word < stop; ++word) {
            const Word* rows = &values_[start * depth_ + word * kPanelRows + part * lanes];
            sums = add_byte_products(sums, broadcast(kByteOffset * 0x01010101), load(rows));
          }
          *next++ = -sums;
        }
      }
    }
  }

  template <Run run>
  __attribute__((always_inline)) void score_run(const Tile& tile, Index word, Index stop,
                                                const Sums*& starts) const {
    const auto squares = [&](int query, int part) {
      return load(tile.squares + part * lanes) + tile.facts[query].square;
    };
    Sums dots[kStripQueries][kPanelVectors];
    for_tile([&](int query, int part) {
      if constexpr (Q::kIsBytes) {
        dots[query][part] = starts[part];
      } else {
        dots[query][part] = run == Run::only ? squares(query, part) : Integers{};
      }
    });
    if (Q::kIsBytes) starts += kPanelVectors;
    do {
      for_tile([&](int query, int part) {
        const Integers left = broadcast(tile.queries[query * tile.stride + word]);
        const Integers right = load(tile.rows + word * kPanelRows + part * lanes);
        if constexpr (Q::kIsBytes) {
          dots[query][part] = add_byte_products(dots[query][part], left, right);
        } else {
          dots[query][part] = add_pair_products(dots[query][part], left, right);
        }
      });
    } while (++word < stop);
    // Or gcc would keep a second copy of the scores on the stack from run to run.
    asm volatile("" ::: "memory");
    for_tile([&](int query, int part) {
      Score* target = tile.scores + query * kScreenedRows + part * lanes;
      const Integers before = run == Run::first ? squares(query, part) : load(target);
      if constexpr (Q::kIsBytes) {
        store(target, before + lane_totals(dots[query][part]));
      } else {
        store(target,
              run == Run::only ? dots[query][part] : before + (dots[query][part] >> tile.shift));
      }
    });
  }

  // Unrolled, or the sums would not stay in registers.
  template <class Body>
  __attribute__((always_inline)) static void for_tile(const Body& body) {
#pragma GCC unroll 24
    for (int at = 0; at < kStripQueries * kPanelVectors; ++at)
      body(at / kPanelVectors, at % kPanelVectors);
  }

  alignas(64) Score squares_[kScreenedRows], floors_[kScreenedRows];
  const Q& quantiser_;
  const Index depth_, runs_;  // The words stored for each row, and their runs.
  Index rows_ = 0;
  Buffer<Word> values_;
  Buffer<Sums> starts_;
  Buffer<Word> scratch_;
};

}  // namespace
}  // namespace manifill
