// Integer scores of one query against a panel of rows with gaps or codes, for trees and screens.
//
// A panel holds its rows side by side, one word at a time. A word is two numbers of 16 bits or four
// codes of 8. Both kinds of score are lower bounds: a gap adds nothing, and nor do unequal codes
// that share a byte.
#pragma once

#include <cmath>

#include "infra/simd/integer_dot.hpp"
#include "search/rows.hpp"

namespace manifill {
namespace {

// Codes below 64 differ in the upper six bits, which are all that a tree's boxes record.
inline std::uint8_t byte_of(Code code) { return (code & 63) << 2 | (code >> 6 & 3); }

// So many words of codes can be counted in bytes.
constexpr Index kMostCodeWords = 255;

// The panel's numbers are first divided by 2^shift, which suits no gaps.
template <bool has_gaps, int parts>
MANIFILL_INLINE void add_squared_differences(const Word* query, const Word* panel, Index words,
                                             Integers (&scores)[parts], int shift = 0) {
  for (Index word = 0; word < words; ++word) {
    const auto from = (Shorts)broadcast(query[word]);
    for (int part = 0; part < parts; ++part) {
      const auto to = (Shorts)load(panel + (word * parts + part) * kLanes<Word>) >> shift;
      const auto steps = (Integers)(has_gaps ? subtract_unless_gap(from, to) : from - to);
      scores[part] = add_pair_products(scores[part], steps, steps);
    }
  }
}

// Adds `weight` for each code that differs.
template <int parts>
MANIFILL_INLINE void add_mismatches(const Word* query, const Word* panel, Index words,
                                    std::int32_t weight, Integers (&scores)[parts]) {
  if (words == 0) return;
  using Bytes = Vector<std::uint8_t>;
  using Pairs = Vector<std::uint16_t>;
  Bytes matches[parts] = {};
  for (Index word = 0; word < words; ++word) {
    for (int part = 0; part < parts; ++part) {
      const auto codes = (Bytes)load(panel + (word * parts + part) * kLanes<Word>);
      matches[part] = codes == (Bytes)broadcast(query[word]) ? matches[part] + 1 : matches[part];
    }
  }
  for (int part = 0; part < parts; ++part) {
    const auto pairs = (Integers)(((Pairs)matches[part] & 0xff) + ((Pairs)matches[part] >> 8));
    const Integers all = broadcast<Word>(4 * words);
    scores[part] += add_pair_products(all, pairs, broadcast(-1)) * weight;
  }
}

// A distance is scaled up for the query's gaps at least, and scores are not. So no row within r of
// the query scores as more than r times this.
inline double share_of_distance_scored(const Rows& queries, Index query) {
  if (!queries.has_gaps || queries.codes.columns > 0) return 1;
  const double present = queries.row(query).read([&](auto numbers) {
    return std::count_if(numbers, numbers + queries.columns, [](auto x) { return x == x; });
  });
  return std::sqrt(std::max(present, 1.0) / queries.columns);
}

}  // namespace
}  // namespace manifill
