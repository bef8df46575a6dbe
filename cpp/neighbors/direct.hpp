// The search that prepares nothing: for few queries, for few rows, and where no grid resolves.
#pragma once

#include "infra/simd/four_sums.hpp"
#include "infra/simd/partial.hpp"
#include "neighbors/distance.hpp"
#include "neighbors/hits.hpp"
#include "neighbors/nearest.hpp"
#include "neighbors/rough.hpp"
#include "neighbors/selection.hpp"

namespace manifill {
namespace {

// Whether rounding the rows and the queries would cost more than it saves. These are cycles.
template <class T>
bool is_best_direct(const Problem<T>& problem, Index queries) {
  const double rows = problem.rows.rows, columns = problem.rows.columns;
  const double saved =
      (columns > kNarrowColumns ? 1 : 0.2) + columns * (sizeof(T) / 2.0 - 1) / (4 * kLanes<float>);
  return rows * queries * saved < (rows + queries) * (30 + 0.9 * columns) + 200 * queries + 2e4;
}

template <class T>
class DirectSearch {
 public:
  DirectSearch(const Problem<T>& problem, const Positions& asked, Selection among, Neighbors found,
               Team& team)
      : problem_(problem),
        asked_(asked),
        among_(among),
        found_(found),
        team_(team),
        rough_(problem.rows.columns),
        lists_each_(std::min<Index>(kTogether, asked.size())),
        nearest_(team.size() * lists_each_, found.indices.columns) {}

  void run() {
    const Index count = static_cast<Index>(asked_.size()), groups = divide_up(count, kTogether);
    const auto group = [&](Index number) {
      return Queries{&asked_[number * kTogether], std::min(kTogether, count - number * kTogether)};
    };
    const Index cells = among_.size() * (problem_.rows.columns + 16);
    if (groups < 4 * team_.size() ? cells > kCellsPerTask : cells > 64 * kCellsPerTask) {
      for (Index number = 0; number < groups; ++number) answer_as_team(group(number));
      return;
    }
    const Index step = divide_up(kCellsPerTask, cells + 256 * found_.indices.columns);
    team_.for_each(divide_up(groups, step), [&](Index task, int thread) {
      for (Index number = task * step; number < std::min(groups, (task + 1) * step); ++number) {
        answer_alone(group(number), thread);
      }
    });
  }

 private:
  using Queries = Span<const Index>;
  static constexpr Index kTogether = 32, kBatchRows = 256, kCellsPerTask = 1 << 16;
  using Scores = Score[kTogether][kBatchRows + 64];

  struct Batch {
    Index start, rows;
  };

  const T* row_of(Batch batch, Index at) const {
    return problem_.rows.row(among_[batch.start + at]);
  }

  void answer_alone(Queries asked, int thread) {
    const Index first = thread * lists_each_;
    for (Index at = 0; at < asked.size; ++at) nearest_.start(first + at);
    scan(asked, 0, among_.size(), &nearest_[first]);
    for (Index at = 0; at < asked.size; ++at) nearest_[first + at].write(found_, asked[at]);
  }

  // Threads share out the rows, and their lists are merged at the end.
  void answer_as_team(Queries asked) {
    for (Index list = 0; list < team_.size() * lists_each_; ++list) nearest_.start(list);
    const Index rows = among_.size();
    const Index step = round_up(divide_up(2 * kCellsPerTask, problem_.rows.columns + 16), 4);
    team_.for_each(divide_up(rows, step), [&](Index task, int thread) {
      scan(asked, task * step, std::min(rows, (task + 1) * step), &nearest_[thread * lists_each_]);
    });
    for (Index at = 0; at < asked.size; ++at) {
      for (int thread = 1; thread < team_.size(); ++thread) {
        for (const Neighbor met : nearest_[thread * lists_each_ + at].held())
          nearest_[at].offer(met);
      }
      nearest_[at].write(found_, asked[at]);
      team_.poll();
    }
  }

  void scan(Queries asked, Index start, Index stop, Nearest* lists) const {
    alignas(64) Scores scores;
    const T* queries[kTogether + 1];
    for (Index at = 0; at <= asked.size; ++at) {
      queries[at] = problem_.queries.row(asked[std::min(at, asked.size - 1)]);
    }
    for (; start < stop; start += kBatchRows) {
      const Batch batch{start, std::min(kBatchRows, stop - start)};
      if (problem_.rows.columns <= kNarrowColumns) {
        score_narrow({queries, asked.size}, batch, scores);
      } else {
        score_wide({queries, asked.size}, batch, scores);
      }
      for (Index at = 0; at < asked.size; ++at) std::fill_n(scores[at] + batch.rows, 64, kNoScore);
      // Finding all the limits first lets one query's steps overlap the next one's.
      Score limits[kTogether];
      for (Index at = 0; at < asked.size; ++at) {
        const double radius = lists[at].radius();
        limits[at] = radius == HUGE_VAL ? first_limit({scores[at], batch.rows})
                                        : rough_.limit_for_distance(radius);
      }
      for (Index at = 0; at < asked.size; ++at) {
        sift(asked[at], start, {scores[at], batch.rows}, limits[at], lists[at]);
      }
    }
  }

  // A row would fill too little of a vector, so each gets a lane.
  void score_narrow(Span<const T*> queries, Batch batch, Scores& scores) const {
    constexpr int parts = 4, step = parts * kLanes<T>;
    const Index columns = problem_.rows.columns;
    alignas(64) T values[kNarrowColumns][kBatchRows];
    for (Index row = 0; row < batch.rows; ++row) {
      const T* source = row_of(batch, row);
      for (Index column = 0; column < columns; ++column) values[column][row] = source[column];
    }
    for (Index column = 0; column < columns; ++column) {
      std::fill(values[column] + batch.rows, values[column] + round_up(batch.rows, step), 0);
    }
    for (Index at = 0; at < queries.size; ++at) {
      const T* query = queries[at];
      for (Index row = 0; row < batch.rows; row += step) {
        Vector<T> sums[parts];
        square_gaps(&values[0][0] + row, kBatchRows, query, columns, sums);
        for (int lane = 0; lane < step; lane += kLanes<float>) {
          store(scores[at] + row + lane, (Integers)as_floats(sums + lane / kLanes<T>));
        }
      }
    }
  }

  // An odd last query is followed by a copy of itself.
  void score_wide(Span<const T*> queries, Batch batch, Scores& scores) const {
    for (Index row = 0; row < batch.rows; row += 4) {
      const T* four[4];
      for (int at = 0; at < 4; ++at) four[at] = row_of(batch, std::min(row + at, batch.rows - 1));
      for (Index at = 0; at < queries.size; at += 2) {
        score_tile(&queries[at], four, {scores[at] + row, scores[at + 1] + row});
      }
    }
  }

  // Two queries by four rows: eight sums hide the latency of a multiply-add.
  __attribute__((always_inline)) void score_tile(const T* const* queries, const T* const (&rows)[4],
                                                 Score* const (&scores)[2]) const {
    const Index columns = problem_.rows.columns;
    Vector<T> sums[2][4] = {};
    const auto add = [&](const auto& read) {
      const Vector<T> first = read(queries[0]), second = read(queries[1]);
#pragma GCC unroll 4
      for (int at = 0; at < 4; ++at) {
        const Vector<T> row = in_register(read(rows[at]));
        sums[0][at] = multiply_add(first - row, first - row, sums[0][at]);
        sums[1][at] = multiply_add(second - row, second - row, sums[1][at]);
      }
    };
    Index at = 0;
    for (; at + kLanes<T> <= columns; at += kLanes<T>) {
      add([&](const T* row) { return load(row + at); });
    }
    if (at < columns) add([&](const T* row) { return load_first(row + at, columns % kLanes<T>); });
    const Vector<float, 4> squares[2] = {four_sums<T>(sums[0]), four_sums<T>(sums[1])};
    for (int query = 0; query < 2; ++query) std::memcpy(scores[query], &squares[query], 16);
  }

  Score first_limit(Span<const Score> scores) const {
    const Score kth =
        score_covering_piles<kBatchRows>([&](Index at) { return load(&scores[at]); }, scores.size,
                                         found_.indices.columns + problem_.self);
    return kth == kNoScore ? kNoScore : rough_.limit_for_score(kth);
  }

  void sift(Index query, Index first_place, Span<const Score> scores, Score limit,
            Nearest& nearest) const {
    Hits<std::uint64_t, kBatchRows> hits;
    for (Index start = 0; start < scores.size; start += 64) {
      const auto is_beyond = [&](int at) { return load(&scores[start + at]) > limit; };
      hits.set_word(start / 64,
                    ~word_of(is_beyond) & lowest_bits<std::uint64_t>(scores.size - start));
    }
    const T* asked = problem_.queries.row(query);
    while (hits.any()) {
      const Index position = hits.take_first(), row = among_[first_place + position];
      if (scores[position] > limit || (problem_.self && row == query)) continue;
      if (nearest.offer({distance(asked, problem_.rows.row(row), problem_.rows.columns), row}) &&
          hits.any()) {
        limit = rough_.limit_for_distance(nearest.radius());
      }
    }
  }

  const Problem<T>& problem_;
  const Positions& asked_;
  const Selection among_;
  const Neighbors found_;
  Team& team_;
  const RoughBound<T> rough_;
  const Index lists_each_;  // for each thread
  NearestLists nearest_;
};

}  // namespace
}  // namespace manifill
