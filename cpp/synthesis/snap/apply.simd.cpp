#include "synthesis/snap/apply.hpp"

#include <cmath>

#include "infra/buffer.hpp"
#include "synthesis/snap/rounding.hpp"

namespace manifill {
namespace {

inline void fill_chances(const Key* keys, Index count, Index column, float* __restrict chances) {
  for (Index row = 0; row < count; ++row) chances[row] = chance_at(keys[row], column);
}

template <class T>
void round_in_place(Matrix<T> rows, const Key* keys, const Snapping<T>& snapping) {
  for_runs<kLanes<T>>(rows.columns, [&](const auto strip) {
    with_need(need_of(strip, snapping), [&, rows, keys](auto need) {
      if (need == kNothing) return;
      auto limits = limits_of(strip, snapping);
      for (Index lane = 0; lane < strip.n_repeated; ++lane) limits.scale[lane] = 0;
      for (Index at = 0; at < rows.rows; ++at) {
        T* const row = rows.row(at);
        const auto chances = strip.template chances<T>(keys[at]);
        strip.write(round_at_random<need()>(strip.read(row), chances, limits), row);
      }
    });
  });
}

// The value is within the ladder's range, and in this bucket.
template <class T>
MANIFILL_INLINE const T* rung_below(T value, int bucket, const Ladder<T>& ladder) {
  const T* below = &ladder.rungs[ladder.lowest[bucket]];
  below += below[1] < value;
  while (below[1] < value) ++below;  // only where rungs crowd into one bucket
  return below;
}

template <class T>
MANIFILL_INLINE bool rounds_up(T value, T below, T above, T chance) {
  return (value - below > chance * (above - below)) | (value == above);
}

// In several loops, so that those without look-ups become vector code.
template <class T>
void round_to_rungs(Matrix<T> rows, Index column, const float* chances, const Ladder<T>& ladder) {
  T values[kMostRowsAtOnce], below[kMostRowsAtOnce], above[kMostRowsAtOnce];
  int buckets[kMostRowsAtOnce];
  const Index count = rows.rows;
  T* const cells = rows.data + column;
  for (Index at = 0; at < count; ++at) values[at] = cells[at * rows.columns];
  for (Index at = 0; at < count; ++at) buckets[at] = ladder.bucket(values[at]);
  for (Index at = 0; at < count; ++at) {
    const T* rung = rung_below(values[at], buckets[at], ladder);
    below[at] = rung[0], above[at] = rung[1];
  }
  for (Index at = 0; at < count; ++at) {
    const T low = below[at], high = above[at], value = values[at];
    const T rounded = rounds_up<T>(value, low, high, chances[at]) ? high : low;
    values[at] = value == value ? rounded : value;
  }
  for (Index at = 0; at < count; ++at) cells[at * rows.columns] = values[at];
}

template <class T>
T snap_cell(T value, Index column, Key row_key, const Snapping<T>& snapping) {
  const T chance = chance_at(row_key, column);
  const Limits<T> limits = snapping.limits_of(column);
  const Index rule = snapping.rule_of[column];
  if (rule == snapping.kOwnLimits) return round_at_random<kAnySteps>(value, chance, limits);
  const Ladder<T>& ladder = snapping.ladders[rule];
  value = round_at_random<kBounds>(value, chance, limits);
  const T* rung = rung_below(value, ladder.bucket(value), ladder);
  return rung[rounds_up(value, rung[0], rung[1], chance)];
}

// Which of a group's `columns` to set, in one row or in a vector of rows; their count, for none.
// The drawn values, as shares of the way from unset to set, are the odds. cell(at) gives them, and
// `totals` is room for as many.
template <class V, class T, class Cell>
MANIFILL_INLINE V choose_flag(const Cell& cell, Span<const Index> columns, V chance, Index fallback,
                              Matrix<const T> limits, V* totals) {
  const T *low = limits.row(kLow), *scale = limits.row(kScale);
  const V zero{};
  V total = zero, chosen = zero;
  for (Index at = 0; at < columns.size; ++at) {
    totals[at] = total += maximum((cell(at) - low[columns[at]]) * scale[columns[at]], zero);
  }
  const V drawn = chance * (fallback == kMayBeUnset ? maximum(total, zero + 1) : total);
  for (Index at = 0; at < columns.size; ++at) chosen += drawn < totals[at] ? zero : zero + 1;
  if (fallback < 0) return chosen;
  const T standby = std::find(columns.begin(), columns.end(), fallback) - columns.begin();
  return total == 0 ? zero + standby : chosen;
}

// A vector holds a column of several rows. `chances` and `chosen` have room for whole vectors.
template <class T>
void choose_flags(Matrix<const T> rows, Index group, const float* chances,
                  const Snapping<T>& snapping, Vector<T>* totals, T* chosen) {
  const Span<const Index> columns = snapping.one_hot[group];
  for (Index first = 0; first < rows.rows; first += kLanes<T>) {
    const T* starts[kLanes<T>];
    Vector<T> chance{};
    for (int lane = 0; lane < kLanes<T>; ++lane) {
      starts[lane] = rows.row(std::min(first + lane, rows.rows - 1));
      chance[lane] = chances[first + lane];
    }
    const auto cell = [&](Index at) {
      Vector<T> column{};
      for (int lane = 0; lane < kLanes<T>; ++lane) column[lane] = starts[lane][columns[at]];
      return column;
    };
    store(chosen + first,
          choose_flag(cell, columns, chance, snapping.defaults[group], snapping.limits, totals));
  }
}

// In rows whose flags are all unset, or missing.
template <class T>
void set_flags(Matrix<T> rows, Span<const Index> columns, const T* chosen, Matrix<const T> limits) {
  const T* ends[] = {limits.row(kHigh), limits.row(kLow)};
  for (Index row = 0; row < rows.rows; ++row) {
    const Index at = static_cast<Index>(chosen[row]), is_none = at == columns.size;
    const Index column = columns[at - is_none];
    rows.row(row)[column] = maximum(ends[is_none][column], rows.row(row)[column]);
  }
}

template <class T>
void set_one_in_each(Span<T> values, const Index* columns, Key row_key,
                     const Snapping<T>& snapping) {
  std::vector<std::pair<Index, Index>> places;  // group, place in the row
  for (Index at = 0; at < values.size; ++at) {
    if (const Index group = snapping.group_of[columns[at]]; group >= 0)
      places.push_back({group, at});
  }
  std::sort(places.begin(), places.end());
  std::vector<T> totals(places.size());
  std::vector<Index> members;
  for (const auto& [group, place] : places) members.push_back(columns[place]);
  for (Index from = 0, to = 0, count = places.size(); from < count; from = to) {
    const Index group = places[from].first;
    while (to < count && places[to].first == group) ++to;
    const auto cell = [&](Index at) -> T& { return values[places[from + at].second]; };
    const T chance = chance_at(row_key, snapping.width + group);
    const T chosen = choose_flag(cell, {&members[from], to - from}, chance,
                                 snapping.defaults[group], snapping.limits, totals.data());
    for (Index at = 0; at < to - from; ++at) {
      cell(at) = snapping.limits.row(at == chosen ? kHigh : kLow)[members[from + at]];
    }
  }
}

// The relations between columns are written once, for these two kinds of row.
template <class T>
struct AllCells {
  T* values;

  Index column(Index place) const { return place; }
  Index place(Index column) const { return column; }
};

template <class T>
struct StoredCells {
  T* values;
  Span<const Index> columns;

  Index column(Index place) const { return columns[place]; }
  Index place(Index column) const {
    return std::lower_bound(columns.begin(), columns.end(), column) - columns.begin();
  }
};

template <class Row, class T>
void scale_to_unit_length(Row row, const Snapping<T>& snapping) {
  for (Index run = 0; run < snapping.unit_runs.rows; ++run) {
    const Index* ends = snapping.unit_runs.row(run);
    const Index first = row.place(ends[0]), stop = row.place(ends[1]);
    double sums[8] = {};  // by column, so that zeros do not change the order of adding
    Index at = first;
    if constexpr (std::is_same_v<Row, AllCells<T>>) {
      for (; at + 8 <= stop; at += 8) {
        for (int lane = 0; lane < 8; ++lane) {
          sums[lane] += double{row.values[at + lane]} * row.values[at + lane];
        }
      }
    }
    for (; at < stop; ++at) {
      sums[(row.column(at) - ends[0]) % 8] += double{row.values[at]} * row.values[at];
    }
    double squares = 0;
    for (const double sum : sums) squares += sum;
    if (!(squares > 0)) continue;
    const T factor = static_cast<T>(1 / std::sqrt(squares));
    for (at = first; at < stop; ++at) row.values[at] *= factor;
  }
}

template <class Row, class T>
void copy_tied(Row row, Index number, const Snapping<T>& snapping) {
  for (Index at = 0; at < snapping.tied.size; ++at) {
    const Index parent = snapping.parents.row(number)[snapping.parent_of[at]];
    row.values[row.place(snapping.tied[at])] = snapping.tied_values.row(parent)[at];
  }
}

// Says whether parts were changed: what a total's range cuts off is taken from them in turn.
template <class Row, class T>
bool add_up(Row row, Index sum, bool keeps_range, const Snapping<T>& snapping) {
  const Span<const Index> columns = snapping.sums[sum];
  const Span<const double> signs = snapping.coefficients[sum];
  const auto cell = [&](Index at) -> T& { return row.values[row.place(columns[at])]; };
  const auto nearest = [&](double value, Index at, bool is_bounded) {
    Limits<T> limits = snapping.limits_of(columns[at]);
    if (!is_bounded) limits.low = -INFINITY, limits.high = INFINITY;
    return round_at_random<kAnySteps>(static_cast<T>(value), T(0.5), limits);
  };
  double total = signs[0];
  for (Index at = 1; at < columns.size; ++at) total += signs[at] * cell(at);
  if (total != total || cell(0) != cell(0)) return false;
  const T exact = nearest(total, 0, false);
  cell(0) = nearest(total, 0, keeps_range);
  double excess = double{exact} - cell(0);
  if (excess == 0) return false;
  for (Index at = 1; at < columns.size && excess != 0; ++at) {
    const T before = cell(at);
    cell(at) = nearest(before - signs[at] * excess, at, true);
    excess += signs[at] * (double{cell(at)} - before);
  }
  return true;
}

// Sums may share parts, so a change to one sends all round again. If they never agree on a row
// within the ranges, the sums win.
template <class Row, class T>
void add_up(Row row, const Snapping<T>& snapping) {
  constexpr int kMostRounds = 16;
  bool has_changed = true;
  for (int round = 1; has_changed; ++round) {
    has_changed = false;
    for (Index sum = 0; sum < snapping.sums.size(); ++sum) {
      has_changed |= add_up(row, sum, round < kMostRounds, snapping);
    }
  }
}

}  // namespace

template <InstructionSet, class T>
void snap_rows(Matrix<T> all_rows, const Snapping<T>& snapping, Index start, Index first,
               bool are_rounded) {
  const Index height = rows_at_once(all_rows.columns), n_groups = snapping.one_hot.size();
  Key keys[kMostRowsAtOnce];
  float chances[kMostRowsAtOnce] = {};
  const Buffer<Vector<T>> totals(snapping.one_hot.all().size);
  const Buffer<T> chosen(n_groups * height);
  for (Index top = 0; top < all_rows.rows; top += height) {
    const Matrix<T> rows = all_rows.slice(top, std::min(all_rows.rows, top + height));
    const auto for_rows = [&](const auto& visit) {
      for (Index row = 0; row < rows.rows; ++row) visit(AllCells<T>{rows.row(row)}, row);
    };
    fill_keys(snapping.key, start + first + top, rows.rows, keys);
    for (Index group = 0; group < n_groups; ++group) {
      fill_chances(keys, rows.rows, snapping.width + group, chances);
      choose_flags<T>(rows, group, chances, snapping, totals.data(), &chosen[group * height]);
    }
    if (snapping.unit_runs.rows) {
      for_rows([&](auto row, Index) { scale_to_unit_length(row, snapping); });
    }
    if (!are_rounded) round_in_place(rows, keys, snapping);
    for (Index group = 0; group < n_groups; ++group) {
      set_flags(rows, snapping.one_hot[group], &chosen[group * height], snapping.limits);
    }
    for (Index list = 0; list < snapping.listed.size; ++list) {
      const Index column = snapping.listed[list];
      fill_chances(keys, rows.rows, column, chances);
      round_to_rungs(rows, column, chances, snapping.ladders[list]);
    }
    if (snapping.tied.size || snapping.sums.size()) {
      for_rows([&](auto row, Index at) {
        copy_tied(row, first + top + at, snapping);
        add_up(row, snapping);
      });
    }
  }
}

template <InstructionSet, class T>
void snap_cells(Span<T> values, const Index* columns, const Snapping<T>& snapping, Index start,
                Index number) {
  const StoredCells<T> row{values.data, {columns, values.size}};
  const Key row_key = derive(snapping.key, start + number);
  if (snapping.one_hot.size()) set_one_in_each(values, columns, row_key, snapping);
  scale_to_unit_length(row, snapping);
  // All cells are rounded by the usual limits, in vector code, and then the few others again.
  constexpr Index kCells = 128;
  const Limits<T> usual = snapping.usual;
  for (Index first = 0; first < values.size; first += kCells) {
    const Index count = std::min(kCells, values.size - first), *own = columns + first;
    T* __restrict cells = values.data + first;
    T drawn[kCells];
    with_need(snapping.usual_need, [&](auto need) {
      for (Index at = 0; at < count; ++at) {
        drawn[at] = cells[at];
        cells[at] = round_at_random<need(), T>(cells[at], chance_at(row_key, own[at]), usual);
      }
    });
    if (snapping.rule_of.empty()) continue;
    int others[kCells], n_others = 0;  // listed first, as a branch would often be mispredicted
    for (int at = 0; at < count; ++at) {
      others[n_others] = at;
      n_others += snapping.rule_of[own[at]] != snapping.kUsual;
    }
    for (const int at : Span<int>{others, n_others}) {
      cells[at] = snap_cell(drawn[at], own[at], row_key, snapping);
    }
  }
  copy_tied(row, number, snapping);
  add_up(row, snapping);
}

template void snap_rows<kCompiledSet>(Matrix<float>, const Snapping<float>&, Index, Index, bool);
template void snap_rows<kCompiledSet>(Matrix<double>, const Snapping<double>&, Index, Index, bool);
template void snap_cells<kCompiledSet>(Span<float>, const Index*, const Snapping<float>&, Index,
                                       Index);
template void snap_cells<kCompiledSet>(Span<double>, const Index*, const Snapping<double>&, Index,
                                       Index);

}  // namespace manifill
