// The ways to search. Each rules out rows by a cheap bound of its own, and leaves the decision to
// Distance and Nearest. So all give the same answers, and differ only in the time that they take.
//
// An engine is given a rising list of queries. Those that it does not suit, it returns unanswered.
#pragma once

#include <cmath>
#include <memory>

#include "infra/threads.hpp"
#include "search/distance.hpp"

namespace manifill {

// One row for each query and k columns, ordered by (distance, index). If a query has fewer than k
// neighbours, its list ends in infinite distances and indices of -1.
struct Neighbors {
  Matrix<double> distances;
  Matrix<Index> indices;
};

struct Problem {
  Distance distance;
  Selection among;        // the rows that may be neighbours, rising
  bool is_self;           // The queries are all of the rows, and `among` is too.
  const Index* own_rows;  // otherwise, if given: for each query, a row that it leaves out, or -1
  const double* radii;    // if given: for each query, how far away its neighbours may be
  bool is_rough;          // Any k rows within the radius will do, if they are soon found.
  Neighbors found;

  const Rows& rows() const { return distance.rows; }
  const Rows& queries() const { return distance.queries; }
  Index k() const { return found.indices.columns; }
  bool has_gaps() const { return rows().has_gaps || queries().has_gaps; }
  Index own_row(Index query) const { return is_self ? query : own_rows ? own_rows[query] : -1; }
  double radius(Index query) const { return radii ? radii[query] : HUGE_VAL; }

  // So many of a query's nearest rows include k that are not its own.
  Index k_with_own() const { return k() + (is_self || own_rows); }
};

// Measures every pair.
template <InstructionSet>
void search_directly(const Problem&, const RowList& asked, Team&);

// These score every pair of dense rows in integers: of 8 bits, if a trial shows that to be faster,
// or of 16. The first takes neither gaps nor codes.
template <InstructionSet>
RowList screen_on_bytes(const Problem&, RowList asked, bool without_trial, Team&);

template <InstructionSet>
RowList screen(const Problem&, RowList asked, Team&);

// An engine that is built from the rows alone, and so serves any number of searches and threads.
class StoredEngine {
 public:
  virtual ~StoredEngine() = default;

  // Leaves those queries that another engine would answer sooner, in rival_time each.
  virtual RowList search(const Problem&, RowList asked, double rival_time, Team&) const = 0;

  // Groups of rows that lie close together, if it knows any: a line for each, filled up with -1.
  virtual Matrix<const std::int32_t> groups() const { return {}; }
};

enum class Axes { columns, principal_directions };

struct TreeLayout {
  Axes axes;
  RowList flags;       // columns that seem to have two values, if the axes are columns
  RowList rare_codes;  // columns of codes that get a tree of their own: see buckets.hpp
};

// A tree takes a row's first so many numbers and codes as its axes. On few, it is fast whatever the
// data.
constexpr Index kMostNumberAxes = 64, kMostCodeAxes = 32, kFewAxes = 8;
// It can keep the flags of rows of up to kMostFlagColumns as bits, in words that are an axis each.
constexpr Index kMostFlagColumns = 512, kWordFlags = 16;

// Skips most pairs of dense rows. Gives nothing if the principal directions keep too little of the
// rows' variance.
template <InstructionSet>
std::shared_ptr<StoredEngine> build_tree(const Rows&, double mismatch, const TreeLayout&, Team&);

// Scores every pair of sparse rows, by way of the columns that both store.
template <InstructionSet>
std::shared_ptr<StoredEngine> build_inverted_index(const Rows&, Team&);

}  // namespace manifill
