// The search that looks at all pairs: integer scores rule out most, and distances decide the rest.
//
// A task takes a block of rows past a group of queries, one strip of queries at a time. A large
// self-search scores each pair once, for both of its rows. Queries that give up are searched again,
// on grids made for queries like them.
#pragma once

#include <array>
#include <atomic>
#include <mutex>
#include <thread>

#include "neighbors/findings.hpp"
#include "neighbors/hits.hpp"
#include "neighbors/scores.hpp"

namespace manifill {
namespace {

// It is held for about a microsecond, which is less than sleeping on a mutex takes.
class alignas(64) SpinLock {
 public:
  void lock() {
    while (held_.exchange(true, std::memory_order_acquire)) std::this_thread::yield();
  }
  void unlock() { held_.store(false, std::memory_order_release); }

 private:
  std::atomic<bool> held_{false};
};

template <class T>
class Screen {
 public:
  Screen(const Problem<T>& problem, const Positions& asked, const Grid<T>& grid, bool may_give_up,
         Neighbors found, Team& team)
      : problem_(problem),
        asked_(asked),
        grid_(grid),
        found_(found),
        team_(team),
        queries_(static_cast<Index>(asked.size())),
        rows_are_asked_(problem.self && queries_ == problem.rows.rows),
        // In a small search, scoring each pair twice costs less than starting from poor limits.
        symmetric_(rows_are_asked_ && queries_ * grid.pairs() > 12000),
        threaded_(queries_ * (problem.rows.rows + 500.0) * (grid.pairs() + 16) > 4e6),
        block_rows_(choose_block_rows()),
        group_queries_(symmetric_ ? block_rows_ : choose_group_queries()),
        groups_(divide_up(queries_, group_queries_)),
        rounded_((queries_ + kStripQueries) * grid.stride()),
        facts_(queries_ + kStripQueries),
        findings_(problem, asked, grid, found.indices.columns, may_give_up, team.size()),
        locks_(groups_),
        workspaces_(team.size()) {}

  // Returns the queries that gave up.
  Positions run() {
    for_queries([&](Index query, int) {
      facts_[query] = grid_.round(problem_.queries.row(asked_[query]), rounded(query));
    });
    // The last strip reads past the last query.
    std::fill(rounded(queries_), rounded(queries_ + kStripQueries), 0);
    std::fill_n(&facts_[queries_], kStripQueries, GridRow{});
    symmetric_ ? scan_each_pair_once() : scan_all_blocks();
    for_queries([&](Index query, int thread) {
      if (!findings_.gave_up(query)) findings_.write(query, found_, thread);
    });
    Positions unanswered;
    for (Index query = 0; query < queries_; ++query) {
      if (findings_.gave_up(query)) unanswered.push_back(asked_[query]);
    }
    return unanswered;
  }

 private:
  static constexpr Index kWordRows = Findings<T>::kWordLimits;
  using StripHits = Hits<std::uint64_t, kStripQueries * kBlockRows>;

  struct Workspace {
    Workspace(Index rows, const Grid<T>& grid) : block(rows, grid.stride()) {}

    Block block;
    Index first_row = 0;
    alignas(64) Score scores[kStripQueries * kBlockRows] = {};
  };

  // A block should stay in the second-level cache. Threads that write to blocks need two each.
  Index choose_block_rows() const {
    Index rows = std::clamp<Index>((1 << 16) / grid_.pairs(), 192, kBlockRows);

    if (symmetric_ && threaded_) rows = std::min(rows, divide_up(queries_, 2 * team_.size()));
    return round_up(std::min(rows, problem_.rows.rows), kWordRows);
  }

  // Each group rounds every row again, so groups are as large as threads and Ctrl-C allow. With few
  // groups, threads share out the blocks.
  Index choose_group_queries() const {
    const Index most = std::clamp<Index>((1 << 20) / grid_.pairs(), 64, 2048);
    const Index fewest = problem_.rows.rows > 8 * kBlockRows ? std::min<Index>(most, 256) : 32;
    const Index groups = round_up(divide_up(queries_, most), threaded_ ? team_.size() : 1);
    return std::max(fewest, divide_up(queries_, groups));
  }

  template <class Body>
  void for_queries(const Body& body) {
    const Index affordable = (1 << 22) / (found_.indices.columns * (grid_.pairs() + 64));
    const Index step =
        std::clamp<Index>(affordable, 1, std::min<Index>(divide_up(queries_, team_.size()), 256));
    const auto task = [&](Index number, int thread) {
      for (Index query = number * step; query < std::min(queries_, (number + 1) * step); ++query)
        body(query, thread);
    };
    team_.for_each(divide_up(queries_, step), task, threaded_);
  }

  std::int16_t* rounded(Index query) const { return &rounded_[query * grid_.stride()]; }
  Index group_end(Index group) const { return std::min(queries_, (group + 1) * group_queries_); }

  bool gave_up(Index group) {
    const std::lock_guard<SpinLock> guard(locks_[group]);
    for (Index query = group * group_queries_; query < group_end(group); ++query) {
      if (!findings_.gave_up(query)) return false;
    }
    return true;
  }

  void scan_all_blocks() {
    const auto task = [&](Index number, int thread) {
      const Index group = number % groups_;
      if (!gave_up(group)) scan<false>(group, take_block(number / groups_, thread));
    };
    team_.for_each(groups_ * divide_up(problem_.rows.rows, block_rows_), task, threaded_);
  }

  // Here groups and blocks are the same. In round r, each block meets the group r places on. Round
  // 0 comes first, as it sets the first limits; later tasks keep their block for several rounds.
  void scan_each_pair_once() {
    const Index rounds = groups_ / 2;
    const Index affordable = (1 << 27) / (block_rows_ * block_rows_ * (grid_.pairs() + 16));
    const Index step =
        std::max<Index>(1, std::min(affordable, rounds * groups_ / (32 * team_.size())));
    const auto task = [&](Index number, int thread) {
      const Index block = number % groups_, batch = number / groups_;
      Workspace& work = take_block(block, thread);
      if (batch == 0) return scan<false>(block, work);
      for (Index round = (batch - 1) * step + 1; round <= std::min(rounds, batch * step); ++round) {
        const Index group = (block + round) % groups_;
        const bool met_before = 2 * round == groups_ && group < block;
        if (!met_before && !(gave_up(group) && gave_up(block))) scan<true>(group, work);
      }
    };
    team_.for_each(groups_ * (1 + divide_up(rounds, step)), task, threaded_);
  }

  Workspace& take_block(Index block, int thread) {
    if (!workspaces_[thread]) workspaces_[thread] = std::make_unique<Workspace>(block_rows_, grid_);
    Workspace& work = *workspaces_[thread];
    work.first_row = block * block_rows_;
    work.block.fill(std::min(block_rows_, problem_.rows.rows - work.first_row),
                    [&](Index position, std::int16_t* scratch) {
                      const Index row = work.first_row + position;
                      if (rows_are_asked_) return std::pair(rounded(row), facts_[row]);
                      return std::pair(scratch, grid_.round(problem_.rows.row(row), scratch));
                    });
    return work;
  }

  // With both_ways, the block's rows are queries too, and meet the group's.
  template <bool both_ways>
  void scan(Index group, Workspace& work) {
    const Index other = both_ways ? work.first_row / block_rows_ : group, stop = group_end(group);
    for (Index start = group * group_queries_; start < stop; start += kStripQueries) {
      work.block.score(grid_, rounded(start), &facts_[start], work.scores);
      const std::lock_guard<SpinLock> lower(locks_[std::min(group, other)]);
      std::unique_lock<SpinLock> upper(locks_[std::max(group, other)], std::defer_lock);
      if (both_ways) upper.lock();
      StripHits hits;
      for (Index query = start; query < std::min(stop, start + kStripQueries); ++query) {
        const Index first_cell = (query - start) * kBlockRows;
        if (findings_.limits()[query] == kNoLimit) set_first_limit(query, first_cell, work);
        mark_hits<both_ways>(query, first_cell, work, hits);
      }
      follow_hits<both_ways>(start, work, hits);
    }
  }

  // Deals the scores into piles. At least k scores are as low as the k-th lowest of the piles'
  // minima, and not many more, so this spares the shortlist most of its early churn.
  void set_first_limit(Index query, Index first_cell, const Workspace& work) {
    const Index rows = work.block.rows(), own = asked_[query] - work.first_row;
    const Index wanted = found_.indices.columns + (problem_.self && own >= 0 && own < rows);
    const Index piles = round_up(2 * wanted, kLanes<Score>);
    if (piles > rows || facts_[query].bent) return;
    Score minima[kBlockRows];
    for (Index pile = 0; pile < piles; pile += kLanes<Score>) {
      Integers lowest = broadcast(kNoScore);
      for (Index at = pile; at < rows; at += piles) {
        lowest = minimum(lowest, work.block.hide_bent(load(work.scores + first_cell + at), at));
      }
      store(minima + pile, lowest);
    }
    findings_.note_kth_score(query, score_covering(minima, piles, wanted));
  }

  template <bool both_ways>
  void mark_hits(Index query, Index first_cell, const Workspace& work, StripHits& hits) const {
    const Score* limits = findings_.limits();
    const Integers own_limit = broadcast(limits[query]);
    for (Index start = 0, rows = work.block.rows(); start < rows; start += kWordRows) {
      std::uint64_t beyond = 0;
      for (int at = 0; at < kWordRows; at += kLanes<Score>) {
        const Integers limit =
            both_ways ? maximum(own_limit, load(limits + work.first_row + start + at)) : own_limit;
        beyond |= std::uint64_t{lane_bits(load(work.scores + first_cell + start + at) > limit)}
                  << at;
      }
      hits.set_word((first_cell + start) / kWordRows,
                    ~beyond & lowest_bits<std::uint64_t>(rows - start));
    }
  }

  template <bool both_ways>
  void follow_hits(Index first_query, const Workspace& work, StripHits& hits) {
    while (hits.any()) {
      const unsigned cell = hits.take_first(), position = cell % kBlockRows;
      const Index query = first_query + cell / kBlockRows, row = work.first_row + position;
      if (!both_ways && problem_.self && row == asked_[query]) continue;
      const Score score = work.scores[cell];
      const bool bent = facts_[query].bent || work.block.is_bent(position);
      const bool exact = facts_[query].exact && work.block.is_exact(position);
      // Mostly just one of the two wants the other. Putting it first by arithmetic saves a branch.
      const Index swap = both_ways ? (query ^ row) & -Index{score > findings_.limits()[query]} : 0;
      findings_.consider(query ^ swap, {score, row ^ swap, exact}, bent);
      if (both_ways) findings_.consider(row ^ swap, {score, query ^ swap, exact}, bent);
    }
  }

  const Problem<T>& problem_;
  const Positions& asked_;
  const Grid<T>& grid_;
  const Neighbors found_;
  Team& team_;
  const Index queries_;
  const bool rows_are_asked_, symmetric_, threaded_;
  const Index block_rows_, group_queries_, groups_;
  Buffer<std::int16_t> rounded_;
  Buffer<GridRow> facts_;
  Findings<T> findings_;
  std::vector<SpinLock> locks_;  // One for the findings of each group.
  std::vector<std::unique_ptr<Workspace>> workspaces_;
};

// Parts queries between one of them and the farthest from it. The second part is empty if all are
// equal.
template <class T>
std::array<Positions, 2> split_by_place(Matrix<const T> queries, const Positions& asked,
                                        Team& team) {
  const auto between = [&](Index a, Index b) {
    team.poll();
    return distance(queries.row(a), queries.row(b), queries.columns);
  };
  const Index near = asked[asked.size() / 2];
  Neighbor far{0, near};
  for (const Index query : asked) far = std::max(far, Neighbor{between(query, near), query});
  std::array<Positions, 2> parts;
  for (const Index query : asked) {
    parts[between(query, far.index) < between(query, near)].push_back(query);
  }
  return parts;
}

// `asked` lists queries in rising order.
template <class T>
void screen_all_pairs(const Problem<T>& problem, const Positions& asked, Neighbors found,
                      Team& team, int retries = 0) {
  constexpr int kMostRetries = 12;
  const Index count = static_cast<Index>(asked.size());
  if (count == 0) return;
  const auto sample = [&](Index draw) {
    return retries == 0 && draw % 3 != 0
               ? problem.rows.row(sampled_position(draw, problem.rows.rows))
               : problem.queries.row(asked[sampled_position(draw, count)]);
  };
  const Grid<T> grid(sample, problem.rows.columns);
  const bool may_give_up = retries == 0 || (retries < kMostRetries && count > 8);
  const Positions unanswered = Screen<T>(problem, asked, grid, may_give_up, found, team).run();
  if (unanswered.empty()) return;
  const std::array<Positions, 2> parts = split_by_place(problem.queries, unanswered, team);
  for (const Positions& part : parts) {
    screen_all_pairs(problem, part, found, team, parts[1].empty() ? kMostRetries : retries + 1);
  }
}

}  // namespace
}  // namespace manifill
