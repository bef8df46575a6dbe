// Moves new values to ones that their columns can hold. learn.hpp finds the rules.
//
// A value goes to the allowed one below or above it, with the odds that keep its mean. The random
// bits depend only on the key, the row's number and the column, so sparse rows get the same values
// as dense ones. NaN stays NaN.
#pragma once

#include <vector>

#include "infra/random.hpp"
#include "infra/simd/dispatch.hpp"

namespace manifill {

// Lists of any length, laid end to end.
template <class T>
struct Lists {
  Span<const Index> starts;  // for each list, and one for the end
  const T* items;

  Index size() const { return starts.size - 1; }
  Span<const T> all() const { return {items, starts[size()]}; }
  Span<const T> operator[](Index at) const {
    return {items + starts[at], starts[at + 1] - starts[at]};
  }
};

// A column's values are origin + k / scale for whole k, from low to high. A scale of 0 allows any.
// A k that is within `precision` times its size of a whole number is that number.
enum Limit { kLow, kHigh, kScale, kOrigin, kPrecision, kLimits };

template <class T>
struct Limits {
  T low, high, scale, origin, precision;
};

// What a column's limits ask of rounding. Several columns need the bitwise or of their needs.
enum Need : std::uint8_t { kNothing = 0, kBounds = 1, kWhole = 3, kTwoValues = 5, kAnySteps = 7 };

constexpr Index kMayBeUnset = -1, kAlwaysDrawn = -2;

// Finds a value's place in an ascending list at once, by cutting the list's range into buckets.
template <class T>
struct Ladder {
  static constexpr int kBuckets = 512;

  explicit Ladder(Span<const T> values);

  // Halves, as the range may be too wide for a T.
  int bucket(T value) const {
    const T place = (value / 2 - rungs[0] / 2) * buckets_per_half;
    return static_cast<int>(place < kBuckets - 1 ? place : kBuckets - 1);
  }

  Span<const T> rungs;
  T buckets_per_half;
  std::uint8_t lowest[kBuckets];  // the last rung that is in an earlier bucket, or else the first
};

template <class T>
struct Snapping {
  Index width;
  Matrix<const T> limits;  // a row for each Limit; a column for each column, or one for all

  Span<const Index> listed;  // ascending columns that hold only the values in
  Lists<T> values;           // these ascending lists

  Lists<Index> one_hot;        // ascending columns, of which at most one is `high`
  Span<const Index> defaults;  // for each group: kMayBeUnset, kAlwaysDrawn, or the one to set

  Matrix<const Index> unit_runs;  // the start and stop of columns that make a vector of length 1

  Span<const Index> tied;       // columns that are copied
  Matrix<const T> tied_values;  // from these, the class's rows;
  Matrix<const Index> parents;  // for each new row, some of those rows;
  Span<const Index> parent_of;  // for each tied column, which of them

  Lists<Index> sums;           // a total's column, then its parts'; later sums may use earlier
  Lists<double> coefficients;  // a constant, then the parts' signs

  Key key;

  // The following come from `prepare`.
  std::vector<Ladder<T>> ladders;
  // For dense rows:
  std::vector<T> dense;     // `limits`, except that they unset all flags of one-hot groups
  std::vector<Need> needs;  // of those
  // For sparse rows:
  std::vector<Index> required;         // ascending columns that a row must store to be snapped
  std::vector<std::int32_t> group_of;  // by column, or -1
  Limits<T> usual;                     // those of most stored cells
  Need usual_need;
  std::vector<std::int32_t> rule_of;  // by column: kUsual, kOwnLimits, or its ladder; or none

  static constexpr std::int32_t kUsual = -2, kOwnLimits = -1;

  Limits<T> limits_of(Index column) const {
    const auto of = [&](Limit limit) { return limits.row(limit)[column]; };
    return {of(kLow), of(kHigh), of(kScale), of(kOrigin), of(kPrecision)};
  }

  // Whether no rule reads values that are not yet rounded, so that they can be as they are drawn.
  bool rounds_first() const { return !one_hot.size() && !unit_runs.rows; }

  // For sparse rows, `stored` has the columns of some of their cells.
  void prepare(bool is_sparse, Span<const Index> stored);
};

// `rows` are new rows `first` and on, of a draw that begins at number `start` in its stream.
template <InstructionSet, class T>
void snap_rows(Matrix<T> rows, const Snapping<T>& snapping, Index start, Index first,
               bool are_rounded = false);

// The stored cells of one such row.
template <InstructionSet, class T>
void snap_cells(Span<T> values, const Index* columns, const Snapping<T>& snapping, Index start,
                Index row);

}  // namespace manifill
