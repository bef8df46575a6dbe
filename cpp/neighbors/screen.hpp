// The search that looks at all pairs: integer scores rule out most, and distances decide the rest.
//
// Each query has a limit that only falls, and a row that scores above it is no neighbour. Rows
// within it wait in a shortlist, whose k-th score lowers the limit, so only the few that are still
// there at the end need a distance. Rows that overflow the shortlist (ties) or whose score gives no
// upper bound (bent ones) are measured at once. A self-search scores each pair once, for both rows.
//
// One grid cannot suit both an outlier and a tight cluster. A query that keeps measuring because
// its grid does not suit it gives up, and is searched again on a grid made for queries like it.
#pragma once

#include <atomic>
#include <mutex>
#include <numeric>
#include <optional>
#include <thread>

#include "neighbors/nearest.hpp"
#include "neighbors/scores.hpp"

namespace manifill {
namespace {

using Positions = std::vector<Index>;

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

// The value that would be at `rank` in sorted order. Counting beats sorting on so few values.
inline Score value_at_rank(const Score* values, Index count, Index rank) {
  Score found = std::numeric_limits<Score>::min();
  for (Index candidate = 0; candidate < count; candidate += kLanes<Score>) {
    const Integers candidates = load(values + candidate);
    Integers lower{};
    for (Index at = 0; at < count; ++at) lower -= candidates > values[at];
    const Integers fits = lower <= static_cast<Score>(rank) ? candidates : broadcast(found);
    found = largest_lane<Score>(maximum(fits, broadcast(found)));
  }
  return found;
}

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
        k_(found.indices.columns),
        queries_(static_cast<Index>(asked.size())),
        symmetric_(problem.self && queries_ == problem.rows.rows),
        may_give_up_(may_give_up),
        threaded_(queries_ * 1.0 * (problem.rows.rows + 500) * (grid.pairs() + 16) > 4e6),
        block_rows_(choose_block_rows()),
        group_queries_(choose_group_queries()),
        shortlist_size_(k_ <= kLongestShortlist ? k_ + 3 + k_ / 8 : 0),
        rounded_((queries_ + kStripQueries) * grid.stride()),
        facts_(queries_ + kStripQueries),
        limits_(queries_ + kScanRows, kNoLimit),
        tallies_(queries_),
        shortlists_(queries_ * shortlist_size_),
        nearest_(queries_, k_),
        locks_(divide_up(queries_, group_queries_)),
        workspaces_(team.size()) {}

  // Returns the queries that gave up.
  Positions run() {
    for_groups([&](Index start, Index stop, int thread) { round_queries(start, stop, thread); });
    const Index groups = static_cast<Index>(locks_.size());
    const Index rounds = symmetric_ ? groups / 2 + 1 : divide_up(problem_.rows.rows, block_rows_);
    const auto meet = [&](Index task, int thread) {
      const Index group = task % groups, round = task / groups;
      if (!symmetric_) {
        scan_block<false>(group, round, workspace(thread));
      } else if (round == 0) {
        scan_block<false>(group, group, workspace(thread));
      } else if (2 * round < groups || group < round) {
        scan_block<true>(group, (group + round) % groups, workspace(thread));
      }
    };
    team_.for_each(groups * rounds, meet, threaded_);
    for_groups([&](Index start, Index stop, int) {
      for (Index query = start; query < stop; ++query) finish(query);
    });
    Positions unanswered;
    for (Index query = 0; query < queries_; ++query) {
      if (limits_[query] == kGaveUp) unanswered.push_back(asked_[query]);
    }
    return unanswered;
  }

 private:
  static constexpr Score kGaveUp = std::numeric_limits<Score>::min();
  static constexpr Index kScanRows = 64;
  static constexpr Index kLongestShortlist = 400;

  struct Candidate {
    Score score;
    std::int32_t row;
  };

  struct Tally {
    std::int32_t listed = 0, measured = 0;
  };

  struct Workspace {
    Workspace(Index rows, const Grid<T>& grid)
        : block(rows, grid.pairs()), placed(grid.stride()), rounded(grid.stride()) {}

    Block block;
    alignas(64) Score scores[kStripQueries * kBlockRows];
    alignas(64) Score floors[kBlockRows];  // kNoScore for bent rows, and the lowest for others
    std::vector<float> placed;
    std::vector<std::int16_t> rounded;
  };

  // A block should stay in the second-level cache, and each thread needs one of its own.
  Index choose_block_rows() const {
    Index rows = std::clamp<Index>((1 << 16) / grid_.pairs(), 192, kBlockRows);
    if (symmetric_ && threaded_) rows = std::min(rows, divide_up(queries_, 2 * team_.size()));
    return round_up(std::min(rows, problem_.rows.rows), kScanRows);
  }

  // Each group of separate queries rounds every row again, so groups are large.
  Index choose_group_queries() const {
    if (symmetric_) return block_rows_;
    const Index most = std::clamp<Index>((1 << 20) / grid_.pairs(), 64, 2048);
    const Index fewest = problem_.rows.rows > 8 * kBlockRows ? 256 : 32;
    const Index groups = round_up(divide_up(queries_, most), team_.size());
    return std::max(std::min(fewest, most), divide_up(queries_, groups));
  }

  template <class Body>
  void for_groups(const Body& body) {
    const Index step = std::min<Index>(group_queries_, 256);
    const auto task = [&](Index group, int thread) {
      body(group * step, std::min(queries_, (group + 1) * step), thread);
    };
    team_.for_each(divide_up(queries_, step), task, threaded_);
  }

  Workspace& workspace(int thread) {
    if (!workspaces_[thread]) workspaces_[thread] = std::make_unique<Workspace>(block_rows_, grid_);
    return *workspaces_[thread];
  }

  std::int16_t* rounded(Index query) const { return &rounded_[query * grid_.stride()]; }

  void round_queries(Index start, Index stop, int thread) {
    float* placed = workspace(thread).placed.data();
    for (Index query = start; query < stop; ++query) {
      facts_[query] = grid_.round(problem_.queries.row(asked_[query]), placed, rounded(query));
    }
    // The last strip reads past the last query.
    if (stop == queries_) std::fill(rounded(stop), rounded(stop + kStripQueries), 0);
  }

  void fill_block(Index first_row, Index rows, Workspace& work) const {
    for (Index position = 0; position < rows; ++position) {
      const Index row = first_row + position;
      std::int16_t* values = symmetric_ ? rounded(row) : work.rounded.data();
      const GridRow facts = symmetric_
                                ? facts_[row]
                                : grid_.round(problem_.rows.row(row), work.placed.data(), values);
      work.block.set(position, values, facts);
      work.floors[position] = facts.bent ? kNoScore : kGaveUp;
    }
    work.block.close(rows);
    std::fill(work.floors + rows, work.floors + round_up(rows, kScanRows), kNoScore);
  }

  bool gave_up(Index group) {
    const std::lock_guard<SpinLock> guard(locks_[group]);
    const Index start = group * group_queries_, stop = std::min(queries_, start + group_queries_);
    return std::all_of(&limits_[start], &limits_[stop], [](Score at) { return at == kGaveUp; });
  }

  // With both_ways, the block's rows are queries too, and meet the group's.
  template <bool both_ways>
  void scan_block(Index group, Index block, Workspace& work) {
    if (gave_up(group) && (!both_ways || gave_up(block))) return;
    const Index first_row = block * block_rows_;
    const Index rows = std::min(block_rows_, problem_.rows.rows - first_row);
    fill_block(first_row, rows, work);
    const Index stop = std::min(queries_, (group + 1) * group_queries_);
    for (Index start = group * group_queries_; start < stop; start += kStripQueries) {
      work.block.score(grid_, rounded(start), &facts_[start], work.scores);
      const std::lock_guard<SpinLock> lower(locks_[both_ways ? std::min(group, block) : group]);
      std::unique_lock<SpinLock> upper;
      if (both_ways) upper = std::unique_lock<SpinLock>(locks_[std::max(group, block)]);
      for (Index query = start; query < std::min(stop, start + kStripQueries); ++query) {
        Score* scores = work.scores + (query - start) * kBlockRows;
        std::fill(scores + rows, scores + round_up(rows, kScanRows), kNoScore);
        const Index own = asked_[query] - first_row;
        if (problem_.self && own >= 0 && own < rows) scores[own] = kNoScore;
        if (limits_[query] == kNoLimit) set_first_limit(query, scores, work.floors, rows);
        scan<both_ways>(query, scores, work.floors, first_row, rows);
      }
    }
  }

  // Deals the scores into piles. At least k scores are as low as the k-th lowest of the piles'
  // minima, and not many more, so this spares the shortlist most of its early churn.
  void set_first_limit(Index query, const Score* scores, const Score* floors, Index rows) {
    constexpr int lanes = kLanes<Score>;
    const Index piles = round_up(2 * k_ + 2, lanes);
    if (piles > rows || facts_[query].bent) return;
    Score minima[kBlockRows];
    for (Index pile = 0; pile < piles; pile += lanes) {
      Integers lowest = broadcast(kNoScore);
      for (Index at = pile; at < rows; at += piles) {
        lowest = minimum(lowest, maximum(load(scores + at), load(floors + at)));
      }
      store(minima + pile, lowest);
    }
    const Score kth = value_at_rank(minima, piles, k_ - 1);
    if (kth != kNoScore) limits_[query] = grid_.limit_for_score(kth);
  }

  template <bool both_ways>
  void scan(Index query, const Score* scores, const Score* floors, Index first_row, Index rows) {
    for (Index start = 0; start < rows; start += kScanRows) {
      const Integers own_limit = broadcast(limits_[query]);
      std::uint64_t beyond = 0;
      for (int at = 0; at < kScanRows; at += kLanes<Score>) {
        const Integers limit =
            both_ways ? maximum(own_limit, load(&limits_[first_row + start + at])) : own_limit;
        beyond |= std::uint64_t{lane_bits(load(scores + start + at) > limit)} << at;
      }
      for (std::uint64_t hits = ~beyond; hits != 0; hits &= hits - 1) {
        const Index at = start + __builtin_ctzll(hits), row = first_row + at;
        const bool bent = facts_[query].bent || floors[at] == kNoScore;
        if (scores[at] <= limits_[query]) consider(query, row, scores[at], bent);
        if (both_ways && scores[at] <= limits_[row]) consider(row, query, scores[at], bent);
      }
    }
  }

  __attribute__((noinline)) void consider(Index query, Index row, Score score, bool bent) {
    Candidate* list = &shortlists_[query * shortlist_size_];
    std::int32_t& listed = tallies_[query].listed;
    const bool full = listed == shortlist_size_;
    if (bent || (full && (listed == 0 || score >= list[listed - 1].score))) {
      return measure_early(query, row);
    }
    const Candidate displaced = full ? list[listed - 1] : Candidate{kNoScore, 0};
    Index place = full ? listed - 1 : listed++;
    for (; place > 0 && score < list[place - 1].score; --place) list[place] = list[place - 1];
    list[place] = {score, static_cast<std::int32_t>(row)};
    if (listed >= k_) lower_limit(query, grid_.limit_for_score(list[k_ - 1].score));
    if (displaced.score <= limits_[query]) measure_early(query, displaced.row);
  }

  void lower_limit(Index query, Score limit) { limits_[query] = minimum(limits_[query], limit); }

  void measure(Index query, Index row) {
    const T* asked = problem_.queries.row(asked_[query]);
    nearest_[query].offer({distance(asked, problem_.rows.row(row), problem_.rows.columns), row});
  }

  __attribute__((noinline)) void measure_early(Index query, Index row) {
    measure(query, row);
    const double radius = nearest_[query].radius();
    lower_limit(query, grid_.limit_for_distance(radius));
    const Index measured = ++tallies_[query].measured, rows = problem_.rows.rows;
    if (may_give_up_ && ((grid_.blurs(radius) && measured > 2 * k_ + 32 + rows / 512) ||
                         (facts_[query].bent && measured > 12 * k_ + 32 + rows / 64))) {
      limits_[query] = kGaveUp;
    }
  }

  void finish(Index query) {
    const Candidate* list = &shortlists_[query * shortlist_size_];
    for (Index at = 0; at < tallies_[query].listed && list[at].score <= limits_[query]; ++at) {
      measure(query, list[at].row);
    }
    nearest_[query].move_to(found_, asked_[query]);
  }

  const Problem<T>& problem_;
  const Positions& asked_;
  const Grid<T>& grid_;
  const Neighbors found_;
  Team& team_;
  const Index k_, queries_;
  const bool symmetric_, may_give_up_, threaded_;
  const Index block_rows_, group_queries_, shortlist_size_;
  Buffer<std::int16_t> rounded_;
  std::vector<GridRow> facts_;
  std::vector<Score> limits_;
  std::vector<Tally> tallies_;
  Buffer<Candidate> shortlists_;
  NearestLists nearest_;
  std::vector<SpinLock> locks_;  // One for each group of queries.
  std::vector<std::unique_ptr<Workspace>> workspaces_;
};

// Parts queries between one of them and the farthest from it. One part is empty if all are equal.
template <class T>
std::array<Positions, 2> split_by_place(Matrix<const T> queries, const Positions& asked) {
  const auto between = [&](Index a, Index b) {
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
  const std::array<Positions, 2> parts = split_by_place(problem.queries, unanswered);
  for (const Positions& part : parts) {
    screen_all_pairs(problem, part, found, team, parts[1].empty() ? kMostRetries : retries + 1);
  }
}

}  // namespace
}  // namespace manifill
