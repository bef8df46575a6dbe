// The one nearest of a few narrow rows, as when points are assigned to centres.
//
// Each query has a lane, and no branch depends on its scores. Rows come in groups of six, which are
// dealt into six piles. The best row is in the best group and in the best pile, and any other is in
// another group or another pile. If the second best of either is too close to call, the query is
// left to another search.
#pragma once

#include "neighbors/grid.hpp"
#include "neighbors/nearest.hpp"

namespace manifill {
namespace {

template <class T>
class ClosestSearch {
 public:
  // Roughly what it spends on a query; infinite if it cannot serve.
  static double cycles(const Problem<T>& problem, Index k) {
    const double rows = problem.rows.rows, columns = problem.rows.columns;
    if (k > 1 || problem.self || columns > kMostColumns || rows > kMostRows) return HUGE_VAL;
    return rows * (1.2 + columns / 3.2) / lanes + 80 + 3 * columns +
           (2e4 + rows * (200 + 3 * columns)) / problem.queries.rows;
  }

  ClosestSearch(const Problem<T>& problem, const Grid<T>& grid, Neighbors found)
      : problem_(problem),
        grid_(grid),
        found_(found),
        words_(grid.words()),
        squares_(round_up(problem.rows.rows, kPiles), kNoScore),
        rounded_(squares_.size() * words_) {
    for (Index row = 0; row < problem.rows.rows; ++row) {
      Word* const group = &rounded_[row / kPiles * kPiles * words_];
      const GridRow facts = round(problem.rows.row(row), group + row % kPiles, kPiles);
      squares_[row] = facts.square;
      are_rows_exact_ &= facts.exact;
    }
  }

  // Whether few queries are too close to call. They may be sorted, so the trial is spread out.
  bool is_decisive() const {
    constexpr Index kStretches = 4, kStretchQueries = 16;
    const Range all{0, problem_.queries.rows};
    Index tried = 0, unclear = 0;
    for (Index stretch = 0; stretch < kStretches; ++stretch) {
      const Range some = all.part((2 * stretch + 1) * all.stop / (2 * kStretches), kStretchQueries);
      char answered[kStretchQueries];
      answer_range(some, answered);
      tried += some.size();
      unclear += std::count(answered, answered + some.size(), false);
    }
    return 6 * unclear < tried;
  }

  // Says which queries were answered.
  std::vector<char> run(Team& team) const {
    std::vector<char> answered(problem_.queries.rows);
    team.for_ranges(problem_.queries.rows, 64 + problem_.rows.rows, [&](Index start, Index stop) {
      answer_range({start, stop}, &answered[start]);
    });
    return answered;
  }

 private:
  // The sums of two vectors of queries and a group take 12 of AVX2's 16 registers.
  static constexpr int lanes = kLanes<Score>, kParts = 2, kPiles = 6, kTogether = kParts * lanes;
  static constexpr int kMostColumns = 32, kMostRows = 4096;

  struct Podium {
    Integers best = broadcast(kNoScore), second = best, winner{};

    void enter(Integers scores, Score number) {
      winner = scores < best ? broadcast(number) : winner;
      second = minimum(second, maximum(best, scores));
      best = minimum(best, scores);
    }
  };

  // Scores here lack the query's own square.
  struct Choices {
    Score groups[kTogether], piles[kTogether], seconds[kTogether];
  };

  MANIFILL_INLINE GridRow round(const T* row, Word* target, Index stride) const {
    Word words[kMostColumns / 2];
    const GridRow facts = grid_.round(row, words);
    for (Index word = 0; word < words_; ++word) target[word * stride] = words[word];
    return facts;
  }

  void answer_range(Range queries, char* answered) const {
    alignas(64) Word words[kMostColumns / 2 * kTogether] = {};
    GridRow facts[kTogether];
    for (Index start = queries.start; start < queries.stop; start += kTogether) {
      const Index count = queries.part(start, kTogether).size();
      for (Index at = 0; at < count; ++at)
        facts[at] = round(problem_.queries.row(start + at), words + at, kTogether);
      for (Word* some = words; some < words + words_ * kTogether; some += lanes)
        store(some, (Integers)(-(Vector<std::uint16_t>)load(some)));
      const Choices choices = choose(words);
      for (Index at = 0; at < count; ++at) {
        const Index first = choices.groups[at] * kPiles;
        const double gap = write_nearest(start + at, first + choices.piles[at], 1);
        const bool is_clear =
            Index{choices.seconds[at]} + facts[at].square > grid_.limit_for_distance(gap);
        // Exact scores leave no doubt that the first best group holds the first best row.
        const bool is_exact = are_rows_exact_ && facts[at].exact;
        if (!is_clear && is_exact) write_nearest(start + at, first, kPiles);
        *answered++ = is_clear || is_exact;
      }
    }
  }

  // The queries are negated, so that their dot products are added to the squares.
  Choices choose(const Word* queries) const {
    Podium groups[kParts];
    Integers lowest[kParts][kPiles];
    for (auto& piles : lowest) std::fill_n(piles, kPiles, broadcast(kNoScore));
    for (Score group = 0, count = squares_.size() / kPiles; group < count; ++group) {
      Integers scores[kParts][kPiles];
      score_group(queries, group * kPiles, scores);
      for (int part = 0; part < kParts; ++part) {
        Integers low = scores[part][0];
        for (int pile = 0; pile < kPiles; ++pile) {
          low = minimum(low, scores[part][pile]);
          lowest[part][pile] = minimum(lowest[part][pile], scores[part][pile]);
        }
        groups[part].enter(low, group);
      }
    }
    Choices choices;
    for (int part = 0; part < kParts; ++part) {
      Podium piles;
      for (int pile = 0; pile < kPiles; ++pile) piles.enter(lowest[part][pile], pile);
      store(choices.groups + part * lanes, groups[part].winner);
      store(choices.piles + part * lanes, piles.winner);
      store(choices.seconds + part * lanes, minimum(groups[part].second, piles.second));
    }
    return choices;
  }

  MANIFILL_INLINE void score_group(const Word* queries, Index first_row,
                                   Integers (&scores)[kParts][kPiles]) const {
    const Word* rows = &rounded_[first_row * words_];
    for (auto& part : scores) {
      for (int pile = 0; pile < kPiles; ++pile) part[pile] = broadcast(squares_[first_row + pile]);
    }
    Index word = 0;
    do {
#pragma GCC unroll 12
      for (int at = 0; at < kParts * kPiles; ++at) {
        const int part = at % kParts, pile = at / kParts;
        scores[part][pile] =
            add_pair_products(scores[part][pile], load(queries + word * kTogether + part * lanes),
                              broadcast(rows[word * kPiles + pile]));
      }
    } while (++word < words_);
  }

  // Returns its distance. The last row stands in for those beyond it.
  MANIFILL_INLINE double write_nearest(Index query, Index first, Index count) const {
    Neighbor nearest{};
    for (Index at = 0; at < count; ++at) {
      const Index row = std::min(first + at, problem_.rows.rows - 1);
      const Neighbor met{
          distance(problem_.queries.row(query), problem_.rows.row(row), problem_.rows.columns),
          row};
      if (at == 0 || met < nearest) nearest = met;
    }
    *found_.indices.row(query) = nearest.index;
    return *found_.distances.row(query) = nearest.distance;
  }

  const Problem<T>& problem_;
  const Grid<T>& grid_;
  const Neighbors found_;
  const Index words_;
  std::vector<Score> squares_;
  std::vector<Word> rounded_;  // For each group and word, its rows side by side.
  bool are_rows_exact_ = true;
};

}  // namespace
}  // namespace manifill
