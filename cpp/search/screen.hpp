// The search that looks at all pairs: integer scores rule out most, and distances decide the rest.
//
// A block of rows meets the queries one strip at a time. A large self-search scores each pair once,
// for both of its rows.
#pragma once

#include <atomic>
#include <mutex>
#include <thread>

#include "infra/stage.hpp"
#include "search/block.hpp"
#include "search/candidates.hpp"
#include "search/hits.hpp"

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

template <class Q>
class Screen {
 public:
  // About `contenders` rows are expected within a query's limit: k, or more on bytes. A query is
  // slower to give up on its last chance, as only a direct search is left then.
  Screen(const Problem& problem, const RowList& asked, const Q& quantiser, Index contenders,
         Team& team, bool is_last_chance = false)
      : problem_(problem),
        asked_(asked),
        among_(problem.among),
        quantiser_(quantiser),
        team_(team),
        queries_(asked.size()),
        rows_(among_.size),
        rows_per_miss_(is_last_chance ? 8 : 64),
        rows_are_asked_(problem.is_self && among_.is_all() && queries_ == rows_),
        // In a small search, scoring each pair twice costs less than starting from poor limits, or
        // than leaving threads idle.
        symmetric_(rows_are_asked_ && queries_ > 100 * std::min(team.size(), 4) &&
                   queries_ * quantiser.stride() > 10000 + 400 * problem.k()),
        threaded_(queries_ * (rows_ + 500.0) * (quantiser.stride() + 16) > 4e6),
        groups_(symmetric_ ? count_paired_groups() : count_groups()),
        block_rows_(choose_block_rows()),
        quantised_((queries_ + kStripQueries) * quantiser.stride()),
        facts_(queries_ + kStripQueries),
        candidates_(problem, asked, quantiser, facts_.data(), contenders, team.size()),
        workspaces_(team.size()) {}

  // Returns the queries that gave up, each with its Candidates::radius.
  std::vector<Neighbor> run() {
    for_queries([&](Index query, int) {
      facts_[query] = quantiser_.quantise(problem_.queries(), asked_[query], quantised(query));
      candidates_.start(query);
    });
    // The last strip reads past the last query.
    std::fill(quantised(queries_), quantised(queries_ + kStripQueries), 0);
    std::fill_n(&facts_[queries_], kStripQueries, QuantisedRow{});
    candidates_.note_progress(0, rows_per_miss_);
    if (symmetric_) {
      scan_each_pair_once();
    } else {
      scan_all_blocks();
    }
    for_queries([&](Index query, int thread) {
      if (!candidates_.gave_up(query)) candidates_.write(query, thread);
    });
    std::vector<Neighbor> unanswered;
    for (Index query = 0; query < queries_; ++query) {
      if (candidates_.gave_up(query))
        unanswered.push_back({candidates_.radius(query), asked_[query]});
    }
    return unanswered;
  }

  // After a run: about how many rows a query had to measure.
  double contenders() const { return candidates_.contenders(); }

 private:
  static constexpr int lanes = kLanes<Score>;
  static constexpr Index kWordRows = Candidates<Q>::kWordLimits;
  using StripHits = Hits<std::uint64_t, kStripQueries * kScreenedRows>;

  struct Workspace {
    Workspace(Index rows, const Q& quantiser) : block(rows, quantiser) {}

    Block<Q> block;
    Index first_row = 0;
    int thread = 0;
    alignas(64) Score scores[kStripQueries * kScreenedRows] = {};
  };

  // A block should stay in the second-level cache.
  Index choose_block_rows() const {
    const Index most = std::clamp<Index>((1 << 16) / quantiser_.stride(), 192, kScreenedRows);
    return round_up(std::min(most, symmetric_ ? divide_up(queries_, groups_) : rows_), kWordRows);
  }

  // Each thread needs a pair of groups, and must finish it soon enough for Ctrl-C.
  Index count_paired_groups() const {
    const Index most =
        std::clamp<Index>(std::sqrt((1 << 28) / (quantiser_.stride() + 16)), 128, 2048);
    const Index groups = round_up(divide_up(queries_, most), threaded_ ? 2 * team_.size() : 1);
    return std::min(groups, divide_up(queries_, kWordRows));
  }

  // Each group quantises every row again, so groups are as large as threads and Ctrl-C allow. With
  // few groups, threads share out the blocks.
  Index count_groups() const {
    const Index most = std::clamp<Index>((1 << 20) / quantiser_.stride(), 64, 4096);
    const Index fewest = rows_ > 8 * kScreenedRows ? std::min<Index>(most, 256) : 32;
    const Index groups = round_up(divide_up(queries_, most), threaded_ ? team_.size() : 1);
    return std::min(groups, divide_up(queries_, fewest));
  }

  template <class Body>
  void for_queries(const Body& body) {
    const Index affordable = (1 << 22) / (problem_.k() * (quantiser_.stride() + 64));
    const Index step =
        std::clamp<Index>(affordable, 1, std::min<Index>(divide_up(queries_, team_.size()), 256));
    const auto task = [&](Index number, int thread) {
      for (Index query = number * step; query < std::min(queries_, (number + 1) * step); ++query)
        body(query, thread);
    };
    team_.for_each(divide_up(queries_, step), task, threaded_);
  }

  Word* quantised(Index query) const { return &quantised_[query * quantiser_.stride()]; }

  // Paired groups start on whole words, as their limits are read a word at a time.
  Range group(Index number) const {
    const Index unit = symmetric_ ? kWordRows : 1, units = divide_up(queries_, unit);
    return {number * units / groups_ * unit,
            std::min(queries_, (number + 1) * units / groups_ * unit)};
  }

  bool gave_up(Range queries) const {
    for (Index query = queries.start; query < queries.stop; ++query) {
      if (!candidates_.gave_up(query)) return false;
    }
    return true;
  }

  void scan_all_blocks() {
    std::vector<SpinLock> locks(groups_);
    const auto task = [&](Index number, int thread) {
      const Range queries = group(number % groups_);
      SpinLock& lock = locks[number % groups_];
      if (const std::lock_guard<SpinLock> guard(lock); gave_up(queries)) return;
      Workspace& work = take_block({number / groups_ * block_rows_, rows_}, thread);
      candidates_.note_progress(work.first_row + work.block.rows(), rows_per_miss_);
      for (Index start = queries.start; start < queries.stop; start += kStripQueries) {
        score_strip(start, work);
        const std::lock_guard<SpinLock> guard(lock);
        sift_strip<false>({start, queries.stop}, work);
      }
    };
    team_.for_each(groups_ * divide_up(rows_, block_rows_), task, threaded_);
  }

  // The groups play a round-robin tournament, so that no two threads hold the same query.
  void scan_each_pair_once() {
    Stage stage;
    team_.for_each(
        groups_, [&](Index number, int thread) { scan_within(group(number), thread); }, threaded_);
    const Index rounds = round_up(groups_, 2) - 1;
    for (Index round = 0; round < rounds; ++round) {
      if (2 * round < rounds && candidates_.give_up_together()) return;
      candidates_.note_progress(rows_ * (round + 2) / (rounds + 1), rows_per_miss_);
      const auto match = [&](Index table, int thread) {
        const Index home = (round + table) % rounds,
                    away = table == 0 ? rounds : (round + rounds - table) % rounds;
        if (away < groups_) scan_between(group(home), group(away), thread);
      };
      team_.for_each(divide_up(groups_, 2), match, threaded_);
      stage.reach(double(round + 1) / rounds);
    }
  }

  // A block meets itself first, as that sets its first limits.
  void scan_within(Range rows, int thread) {
    for (Index start = rows.start; start < rows.stop; start += block_rows_) {
      Workspace& work = take_block({start, rows.stop}, thread);
      scan<false>({start, start + work.block.rows()}, work);
      scan<true>({rows.start, start}, work);
    }
  }

  void scan_between(Range queries, Range rows, int thread) {
    if (gave_up(queries) && gave_up(rows)) return;
    for (Index start = rows.start; start < rows.stop; start += block_rows_) {
      scan<true>(queries, take_block({start, rows.stop}, thread));
    }
  }

  template <bool both_ways>
  void scan(Range queries, Workspace& work) {
    for (Index start = queries.start; start < queries.stop; start += kStripQueries) {
      score_strip(start, work);
      sift_strip<both_ways>({start, queries.stop}, work);
    }
  }

  // Loads the first block of these rows.
  Workspace& take_block(Range rows, int thread) {
    if (!workspaces_[thread])
      workspaces_[thread] = std::make_unique<Workspace>(block_rows_, quantiser_);
    Workspace& work = *workspaces_[thread];
    work.first_row = rows.start;
    work.thread = thread;
    work.block.fill(
        std::min(block_rows_, rows.stop - rows.start), [&](Index position, Word* scratch) {
          const Index row = work.first_row + position;
          if (rows_are_asked_) return std::pair(quantised(row), facts_[row]);
          return std::pair(scratch, quantiser_.quantise(problem_.rows(), among_[row], scratch));
        });
    return work;
  }

  void score_strip(Index start, Workspace& work) const {
    // Pairs that tie must be measured, which makes a task many times longer.
    if (start / kStripQueries % 8 == 0) team_.poll_in_task(work.thread);
    work.block.score(quantised(start), &facts_[start], work.scores);
  }

  // Hands the low scores of the first strip of these queries to their candidates. With both_ways,
  // the block's rows are queries too.
  template <bool both_ways>
  void sift_strip(Range queries, const Workspace& work) {
    StripHits hits;
    for (Index query = queries.start; query < std::min(queries.stop, queries.start + kStripQueries);
         ++query) {
      const Index first_cell = (query - queries.start) * kScreenedRows;
      // Rows in order of time or size may come nearer block after block.
      if (candidates_.limits()[query] == kNoLimit ||
          mark_hits<both_ways>(query, first_cell, work, hits)) {
        limit_by_block(query, first_cell, work);
        hits.forget_from(first_cell / kWordRows);
        mark_hits<both_ways>(query, first_cell, work, hits);
      }
    }
    follow_hits<both_ways>(queries.start, work, hits);
  }

  // Takes a limit from the block's best rows, before they churn the shortlist one by one.
  __attribute__((noinline)) void limit_by_block(Index query, Index first_cell,
                                                const Workspace& work) {
    const Score* scores = work.scores + first_cell;
    const Index rows = work.block.rows(), wanted = problem_.k_with_own();
    if (!facts_[query].clipped) {
      const auto read = [&](Index at) { return work.block.hide_clipped(load(scores + at), at); };
      return candidates_.note_kth_score(query, bound_kth_score<kScreenedRows>(read, rows, wanted));
    }
    // Its scores give no upper bound, but the distances to the rows that score best do.
    const auto read = [&](Index at) { return hide_from(load(scores + at), rows - at); };
    const Score kth = bound_kth_score<kScreenedRows>(read, rows, wanted);
    if (kth == kNoScore) return;
    Index best[kScreenedRows], count = 0;
    for (Index at = 0; at < rows && count < wanted; at += lanes) {
      for (unsigned bits = lane_bits(read(at) <= kth); bits && count < wanted; bits &= bits - 1)
        best[count++] = among_[work.first_row + at + __builtin_ctz(bits)];
    }
    double distances[kScreenedRows];
    problem_.distance.measure(asked_[query], {best, count}, distances);
    candidates_.note_radius(query, *std::max_element(distances, distances + count));
  }

  // Sets a bit for each row within the limit. Says whether a whole word of them is.
  template <bool both_ways>
  MANIFILL_INLINE bool mark_hits(Index query, Index first_cell, const Workspace& work,
                                 StripHits& hits) const {
    bool is_crowded = false;
    const Score* limits = candidates_.limits();
    const Integers own_limit = broadcast(limits[query]);
    for (Index start = 0, rows = work.block.rows(); start < rows; start += kWordRows) {
      const std::uint64_t beyond =
          bits_above<kWordRows>(work.scores + first_cell + start, [&](int at) {
            return both_ways ? maximum(own_limit, load(limits + work.first_row + start + at))
                             : own_limit;
          });
      hits.set_word((first_cell + start) / kWordRows,
                    ~beyond & lowest_bits<std::uint64_t>(rows - start));
      is_crowded |= beyond == 0;
    }
    return is_crowded;
  }

  template <bool both_ways>
  void follow_hits(Index first_query, const Workspace& work, StripHits& hits) {
    while (hits.any()) {
      const unsigned cell = hits.take_first(), position = cell % kScreenedRows;
      const Index query = first_query + cell / kScreenedRows, place = work.first_row + position;
      const Index row = both_ways ? place : among_[place];
      if (!both_ways && row == problem_.own_row(asked_[query])) continue;
      const Score score = work.scores[cell];
      const bool clipped = facts_[query].clipped || work.block.is_clipped(position);
      // Mostly just one of the two wants the other. Putting it first by arithmetic saves a branch.
      const Index swap =
          both_ways ? (query ^ row) & -Index{score > candidates_.limits()[query]} : 0;
      candidates_.consider(query ^ swap, score, row ^ swap, clipped);
      if (both_ways) candidates_.consider(row ^ swap, score, query ^ swap, clipped);
    }
  }

  const Problem& problem_;
  const RowList& asked_;
  const Selection among_;
  const Q& quantiser_;
  Team& team_;
  const Index queries_, rows_, rows_per_miss_;
  const bool rows_are_asked_, symmetric_, threaded_;
  const Index groups_, block_rows_;
  Buffer<Word> quantised_;
  Buffer<QuantisedRow> facts_;
  Candidates<Q> candidates_;

  std::vector<std::unique_ptr<Workspace>> workspaces_;
};

}  // namespace
}  // namespace manifill
