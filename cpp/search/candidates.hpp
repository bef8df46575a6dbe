// What each query of a screen has learnt so far.
//
// A query has a limit that only falls, and a row that scores above it is no neighbour. Rows within
// it wait in a shortlist, whose k-th score lowers the limit, so only the few that are still there
// at the end are measured. Rows that crowd the shortlist, as ties do, are measured early. So are
// clipped rows, whose scores give no upper bound.
//
// One quantiser cannot suit both an outlier and a tight cluster. A query that keeps measuring rows
// that prove too far gives up. So does one whose neighbours are farther than bytes had suggested.
#pragma once

#include <atomic>

#include "search/nearest.hpp"
#include "search/quantiser.hpp"
#include "search/shortlist.hpp"

namespace manifill {
namespace {

// Queries are numbered by their place in `asked`. Threads must not work on one query at once.
template <class Q>
class Candidates {
 public:
  // The limits can be read in whole words of this many.
  static constexpr Index kWordLimits = 64;

  Candidates(const Problem& problem, const RowList& asked, const Q& quantiser,
             const QuantisedRow* facts, Index contenders, int threads)
      : problem_(problem),
        asked_(asked),
        quantiser_(quantiser),
        facts_(facts),
        k_(problem.k()),
        queries_(asked.size()),
        limits_(round_up(queries_, kWordLimits), kNoLimit),
        misses_(queries_, kNotStarted),
        shares_(queries_),
        shortlists_(queries_, k_, contenders),
        nearest_(queries_ + threads, k_) {}

  void start(Index query) {
    shares_[query] = share_of_distance_scored(problem_.queries(), asked_[query]);
    note_radius(query, problem_.radius(asked_[query]));
  }

  const Score* limits() const { return limits_.data(); }
  bool gave_up(Index query) const { return limits_[query] == kGaveUp; }

  // If most queries have given up, so do the others, and this says so.
  bool give_up_together() {
    if (3 * std::count(limits_.begin(), limits_.end(), kGaveUp) < 2 * queries_) return false;
    std::fill(limits_.begin(), limits_.end(), kGaveUp);
    return true;
  }

  // Of a query that gave up: its neighbours are within this distance.
  double radius(Index query) {
    return misses_[query] == kNotStarted ? problem_.radius(asked_[query])
                                         : nearest_[query].radius();
  }

  // How many rows a query has had to measure, on average.
  double contenders() const {
    double count = 0;
    for (Index query = 0; query < queries_; ++query) {
      count += shortlists_.size(query) + std::max(0, misses_[query]);
    }
    return count / queries_;
  }

  // Each query has met about this many rows. If more than one in rows_per_miss of them was measured
  // in vain, the rest will cost more than a new search.
  void note_progress(Index met, Index rows_per_miss) {
    const Index most =
        shortlists_.capacity() + 24 + std::max(met, problem_.among.size / 4) / rows_per_miss;
    most_misses_.store(most, std::memory_order_relaxed);
  }

  // At least k unclipped rows have no higher score than this, with an unclipped query.
  void note_kth_score(Index query, Score score) {
    limits_[query] = minimum(limits_[query], quantiser_.limit_for_score(score, facts_[query]));
  }

  void note_radius(Index query, double radius) {
    limits_[query] = minimum(limits_[query], limit_for_distance(query, radius));
  }

  void consider(Index query, Score score, Index row, bool clipped) {
    if (score > limits_[query]) return;
    if (clipped) return measure_early(query, row);
    shortlists_.append(query, score, row);
    if (shortlists_.is_full(query)) make_room(query);
  }

  void write(Index query, int thread) {
    // A near miss is cheaper to measure than to rule out, unless rows are wide.
    const bool worth_weeding = shortlists_.size(query) > k_ + 128 / (problem_.rows().columns + 1);
    const Score kth = worth_weeding ? weed(query) : kNoScore;
    for (Index at = 0; at < shortlists_.size(query); ++at)
      problem_.rows().prefetch(shortlists_.row(query, at));
    Nearest& nearest = misses_[query] == kNotStarted
                           ? nearest_.start(queries_ + thread, problem_.radius(asked_[query]))
                           : nearest_[query];
    measure_between(query, kLowestScore, kth, nearest);
    // The best rows' distances give a tighter limit than their scores did.
    if (worth_weeding)
      measure_between(query, kth, limit_for_distance(query, nearest.radius()), nearest);
    nearest.write(problem_.found, asked_[query]);
    const double radius =
        std::min(nearest.radius(), problem_.found.distances.row(asked_[query])[k_ - 1]);
    if (Q::kIsBytes && limit_for_distance(query, radius) > limits_[query]) limits_[query] = kGaveUp;
  }

 private:
  static constexpr Score kGaveUp = kLowestScore;
  static constexpr std::int32_t kNotStarted = -1;

  Score limit_for_distance(Index query, double distance) const {
    return quantiser_.limit_for_distance(distance * shares_[query]);
  }

  // Drops the rows that the k-th score rules out, and returns that score.
  Score weed(Index query) {
    const Score kth = shortlists_.kth(query);
    note_kth_score(query, kth);
    shortlists_.drop_above(query, limits_[query]);
    return kth;
  }

  __attribute__((noinline)) void make_room(Index query) {
    weed(query);
    if (!shortlists_.is_crowded(query)) return;
    for (Index at = 0; at < shortlists_.size(query); ++at) {
      if (shortlists_.score(query, at) <= limits_[query])
        measure_early(query, shortlists_.row(query, at));
    }
    shortlists_.clear(query);
  }

  void measure_between(Index query, Score above, Score up_to, Nearest& nearest) const {
    RowBatch batch(problem_.distance, asked_[query], nearest);
    for (Index at = 0, count = shortlists_.size(query); at < count; ++at) {
      const Score score = shortlists_.score(query, at);
      batch.add(shortlists_.row(query, at), (score > above) & (score <= up_to));
    }
    batch.measure();
  }

  __attribute__((noinline)) void measure_early(Index query, Index row) {
    if (misses_[query] == kNotStarted) {
      misses_[query] = 0;
      nearest_.start(query, problem_.radius(asked_[query]));
    }
    Nearest& nearest = nearest_[query];
    const Neighbor met{problem_.distance(asked_[query], row), row};
    // A tie is a miss only if a finer quantiser is left to try.
    const bool is_miss =
        Q::kIsBytes ? met.distance >= nearest.radius() : met.distance > nearest.radius();
    if (nearest.offer(met)) {
      note_radius(query, nearest.radius());
    } else if (is_miss && ++misses_[query] > most_misses_.load(std::memory_order_relaxed)) {
      limits_[query] = kGaveUp;
    }
  }

  const Problem& problem_;
  const RowList& asked_;
  const Q& quantiser_;
  const QuantisedRow* facts_;
  const Index k_, queries_;
  std::atomic<Index> most_misses_{0};

  std::vector<Score> limits_;
  std::vector<std::int32_t> misses_;  // Rows measured early that proved too far.
  std::vector<double> shares_;        // See share_of_distance_scored.
  Shortlists shortlists_;
  NearestLists nearest_;  // One for each query that measures early, then one for each thread.
};

}  // namespace
}  // namespace manifill
