// What each query of a screen has learnt so far.
//
// A query has a limit that only falls, and a row that scores above it is no neighbour. Rows within
// it wait in a shortlist, whose k-th score lowers the limit, so only the few that are still there
// at the end are measured. Rows that crowd the shortlist (inexact ties), or whose score gives no
// upper bound (bent ones), are measured early.
//
// One grid cannot suit both an outlier and a tight cluster. A query that keeps measuring because
// its grid does not suit it gives up. So does one whose neighbours prove farther than a coarse
// grid had guessed.
#pragma once

#include <atomic>
#include <utility>
#include <vector>

#include "neighbors/grid.hpp"
#include "neighbors/nearest.hpp"
#include "neighbors/rough.hpp"
#include "neighbors/selection.hpp"
#include "neighbors/shortlist.hpp"

namespace manifill {
namespace {

// Queries are numbered by their place in `asked`. Threads must not work on one query at once.
template <class T, class G>
class Findings {
 public:
  // The limits can be read in whole words of this many.
  static constexpr Index kWordLimits = 64;

  Findings(const Problem<T>& problem, const Positions& asked, const G& grid, const GridRow* facts,
           bool rows_are_asked, Index k, Index contenders, int threads)
      : problem_(problem),
        asked_(asked),
        grid_(grid),
        rough_(problem.rows.columns),
        facts_(facts),
        k_(k),
        queries_(static_cast<Index>(asked.size())),
        is_wide_(problem.rows.columns > 256 + k),
        written_(is_wide_ && rows_are_asked ? queries_ : 0),
        limits_(round_up(queries_, kWordLimits), kNoLimit),
        misses_(queries_, kNotStarted),
        kth_keys_(queries_, ~std::uint64_t{0}),
        shortlists_(queries_, k, contenders),
        nearest_(queries_ + threads, k) {}

  const Score* limits() const { return limits_.data(); }
  bool gave_up(Index query) const { return limits_[query] == kGaveUp; }

  // If most queries have given up, so do the others, and this says so.
  bool follow_most() {
    if (3 * std::count(limits_.begin(), limits_.end(), kGaveUp) < 2 * queries_) return false;
    std::fill(limits_.begin(), limits_.end(), kGaveUp);
    return true;
  }

  // Of a query that gave up: at least k rows are within this distance.
  double radius(Index query) {
    return misses_[query] == kNotStarted ? HUGE_VAL : nearest_[query].radius();
  }

  double contenders() const {
    double count = 0;
    for (Index query = 0; query < queries_; ++query) {
      count += shortlists_.size(query) + std::max(0, misses_[query]);
    }
    return count / queries_;
  }

  // Each query has met about this many of the rows. At a higher rate than is allowed here, its
  // misses will cost more than a new search. After a regrouping, that is a direct one.
  void note_progress(Index met, Selection among) {
    const Index rows_per_miss = among.is_all() ? 64 : 12;
    const Index most =
        shortlists_.capacity() + 24 + std::max(met, among.size() / 4) / rows_per_miss;
    most_misses_.store(most, std::memory_order_relaxed);
  }

  // At least k unbent rows have no higher score than this, with an unbent query.
  void note_kth_score(Index query, Score score) {
    lower_limit(query, grid_.limit_for_score(score, facts_[query]));
  }

  void consider(Index query, Candidate candidate, bool bent) {
    if (candidate.score > limits_[query]) return;
    if (candidate.exact && candidate.key() > kth_keys_[query]) return;
    if (bent) return measure_early(query, candidate);
    shortlists_.append(query, candidate);
    if (shortlists_.is_full(query)) make_room(query);
  }

  void write(Index query, Neighbors found, int thread) {
    // A near miss is cheaper to measure than to rule out, unless rows are wide.
    const bool worth_weeding = shortlists_.size(query) > k_ + 128 / problem_.rows.columns;
    const Score kth = worth_weeding ? weed(query) : kNoScore;
    for (Index at = 0; at < shortlists_.size(query); ++at)
      prefetch_row(problem_.rows, shortlists_.at(query, at).row);
    Nearest& nearest =
        misses_[query] == kNotStarted ? nearest_.start(queries_ + thread) : nearest_[query];
    measure_between(query, kLowestScore, kth, found, nearest);
    // The best rows' distances give a tighter limit than their scores did.
    if (worth_weeding)
      measure_between(query, kth, grid_.limit_for_distance(nearest.radius()), found, nearest);
    nearest.write(found, asked_[query]);
    if (!written_.empty()) written_[query].store(true, std::memory_order_release);
    // A coarse grid's limit was a guess.
    const double radius = found.distances.row(asked_[query])[k_ - 1];
    if (G::kIsCoarse && grid_.limit_for_distance(radius) > limits_[query]) limits_[query] = kGaveUp;
  }

 private:
  static constexpr Score kGaveUp = kLowestScore;
  static constexpr std::int32_t kNotStarted = -1;

  void lower_limit(Index query, Score limit) { limits_[query] = minimum(limits_[query], limit); }

  const T* row_of(Index query) const { return problem_.queries.row(asked_[query]); }

  // In a self-search, a row's answer often holds its distance from the query.
  const double* look_up(Index query, Index row, Neighbors found) const {
    if (written_.empty() || !written_[row].load(std::memory_order_acquire)) return nullptr;
    const Index* rows = found.indices.row(row);
    const Index rank = std::find(rows, rows + k_, query) - rows;
    return rank < k_ ? found.distances.row(row) + rank : nullptr;
  }

  // Drops the candidates that the k-th score rules out, and returns that score.
  Score weed(Index query) {
    const Score kth = shortlists_.kth_score(query);
    note_kth_score(query, kth);
    shortlists_.drop_above(query, limits_[query]);
    return kth;
  }

  __attribute__((noinline)) void make_room(Index query) {
    weed(query);
    if (!shortlists_.is_crowded(query)) return;
    if (shortlists_.are_all_exact(query)) {
      kth_keys_[query] = shortlists_.keep_best(query);
      return;
    }
    for (Index at = 0; at < shortlists_.size(query); ++at) {
      const Candidate candidate = shortlists_.at(query, at);
      if (candidate.score <= limits_[query]) measure_early(query, candidate);
    }
    shortlists_.clear(query);
  }

  // Most rows that a coarse grid keeps are too far, which a rough square shows for less.
  bool is_surely_beyond(Index query, Index row, double radius) const {
    if (!G::kIsCoarse || radius == HUGE_VAL) return false;
    return rough_score(row_of(query), problem_.rows.row(row), problem_.rows.columns) >
           rough_.limit_for_distance(radius);
  }

  Neighbor measure(Index query, Candidate candidate) const {
    if constexpr (!G::kIsCoarse) {
      if (candidate.exact) return {grid_.distance_of_exact_rows(candidate.score), candidate.row};
    }
    return {distance(row_of(query), problem_.rows.row(candidate.row), problem_.rows.columns),
            candidate.row};
  }

  MANIFILL_INLINE void measure_between(Index query, Score above, Score up_to, Neighbors found,
                                       Nearest& nearest) const {
    const Matrix<const T> rows = problem_.rows;
    Index waiting = -1;  // Wide rows are measured in pairs.
    for (Index at = 0, count = shortlists_.size(query); at < count; ++at) {
      const Candidate candidate = shortlists_.at(query, at);
      if (candidate.score <= above || candidate.score > up_to) continue;
      if (is_surely_beyond(query, candidate.row, nearest.radius())) continue;
      if (!is_wide_ || candidate.exact) {
        nearest.offer(measure(query, candidate));
      } else if (const double* known = look_up(query, candidate.row, found)) {
        nearest.offer({*known, candidate.row});
      } else if (waiting < 0) {
        waiting = candidate.row;
      } else {
        const Two gaps =
            two_distances(row_of(query), rows.row(waiting), rows.row(candidate.row), rows.columns);
        nearest.offer({gaps[0], std::exchange(waiting, -1)});
        nearest.offer({gaps[1], candidate.row});
      }
    }
    if (waiting >= 0)
      nearest.offer({distance(row_of(query), rows.row(waiting), rows.columns), waiting});
  }

  // Once many queries need another search, it costs little for one more to join them.
  Index most_misses() const {
    const bool many_quit = quitters_.load(std::memory_order_relaxed) > 32 + queries_ / 16;
    return most_misses_.load(std::memory_order_relaxed) / (many_quit ? 4 : 1);
  }

  void measure_early(Index query, Candidate candidate) {
    if (misses_[query] == kNotStarted) {
      misses_[query] = 0;
      nearest_.start(query);
    }
    Nearest& nearest = nearest_[query];
    const Neighbor met = measure(query, candidate);
    // A tie is a miss only if a finer grid is left to try.
    const bool is_miss =
        G::kIsCoarse ? met.distance >= nearest.radius() : met.distance > nearest.radius();
    if (nearest.offer(met)) {
      lower_limit(query, grid_.limit_for_distance(nearest.radius()));
    } else if (is_miss && ++misses_[query] > most_misses()) {
      quitters_.fetch_add(1, std::memory_order_relaxed);
      limits_[query] = kGaveUp;
    }
  }

  const Problem<T>& problem_;
  const Positions& asked_;
  const G& grid_;
  const RoughBound<T> rough_;
  const GridRow* facts_;
  const Index k_, queries_;
  const bool is_wide_;
  std::atomic<Index> most_misses_{0}, quitters_{0};

  std::vector<std::atomic<bool>> written_;
  std::vector<Score> limits_;
  std::vector<std::int32_t> misses_;     // Rows measured early that proved too far.
  std::vector<std::uint64_t> kth_keys_;  // At least k exact rows have no higher key.
  Shortlists shortlists_;
  NearestLists nearest_;  // One for each query that measures early, then one for each thread.
};

}  // namespace
}  // namespace manifill
