#include "synthesis/snap/apply.hpp"

#include <cmath>

#include "infra/buffer.hpp"
#include "infra/simd/vector.hpp"

namespace manifill {
namespace {

constexpr Index kCellsInCache = 2048;

// Uniform from 0 to 1, in steps that a float holds.
inline float chance_at(Key row_key, Index column) {
  const std::uint32_t bits = cell_bits(row_key, static_cast<std::uint32_t>(column));
  return static_cast<std::int32_t>(bits >> 8) * 0x1p-24f;
}

inline void fill_chances(const Key* keys, Index count, Index column, float* __restrict chances) {
  for (Index row = 0; row < count; ++row) chances[row] = chance_at(keys[row], column);
}

inline float floor_of(float value) { return __builtin_floorf(value); }
inline double floor_of(double value) { return __builtin_floor(value); }

template <class V>
MANIFILL_INLINE V floor_of(V values) {
  V floors;
  for (unsigned lane = 0; lane < sizeof values / sizeof values[0]; ++lane) {
    floors[lane] = floor_of(values[lane]);
  }
  return floors;
}

template <class T>
MANIFILL_INLINE Vector<T> load_as(const float* source) {
  Vector<float, kLanes<T>> floats;
  std::memcpy(&floats, source, sizeof floats);
  return __builtin_convertvector(floats, Vector<T>);
}

// For a number or a vector of them. limit(kLow) and so on give their columns' limits.
template <bool has_steps, class V, class Limits>
MANIFILL_INLINE V round_at_random(V value, V chance, const Limits& limit) {
  const V zero{}, one = zero + 1, scale = limit(kScale);
  if constexpr (has_steps) {
    const V place = (value - limit(kOrigin)) * scale, below = floor_of(place);
    const V error = limit(kPrecision) * maximum(place, -place), margin = minimum(error, one / 2);
    chance = minimum(maximum(chance, margin), one - margin);
    const V rounded = limit(kOrigin) + (below + (place - below > chance ? one : zero)) / scale;
    value = (scale != 0) & (error < 1) ? rounded : value;
  } else {
    const V below = floor_of(value);
    value = scale != 0 ? below + (value - below > chance ? one : zero) : value;
  }
  return minimum(limit(kHigh), maximum(limit(kLow), value));
}

template <bool has_steps, class T>
MANIFILL_INLINE T round_cell(T value, T chance, Matrix<const T> limits, Index column) {
  return round_at_random<has_steps>(value, chance,
                                    [=](Limit limit) { return limits.row(limit)[column]; });
}

// The rows are one long run of cells, so that vectors are full however narrow the rows are.
template <bool has_steps, class T>
void round_all(Matrix<T> rows, const Key* keys, const Snapping<T>& snapping, float* chances) {
  constexpr Index kChunk = kLanes<float>, lanes = kLanes<T>;
  const Index width = rows.columns, count = rows.rows * width;
  Vector<std::uint32_t> columns;
  for (int lane = 0; lane < kChunk; ++lane) columns[lane] = lane;
  for (Index row = 0; row < rows.rows; ++row) {
    for (Index at = 0; at < width; at += kChunk) {  // the next row overwrites what is left over
      const auto bits = cell_bits(keys[row], columns + static_cast<std::uint32_t>(at)) >> 8;
      const auto whole = __builtin_convertvector((Vector<std::int32_t>)bits, Vector<float>);
      store(chances + row * width + at, whole * 0x1p-24f);
    }
  }
  const Matrix<const T> limits{snapping.cyclic.data(), kLimits, width + snapping.kOverlap};
  const Index advance = lanes % width;
  Index at = 0, column = 0;
  for (; at + lanes <= count; at += lanes) {
    const Vector<T> chance = load_as<T>(chances + at);
    const auto limit = [=](Limit which) { return load(limits.row(which) + column); };
    store(rows.data + at, round_at_random<has_steps>(load(rows.data + at), chance, limit));
    column += advance - (column + advance >= width ? width : 0);
  }
  for (; at < count; ++at) {
    rows.data[at] = round_cell<has_steps, T>(rows.data[at], chances[at], limits, column++);
  }
}

template <bool has_steps, class T>
void round_some(Matrix<T> rows, const Key* keys, const Snapping<T>& snapping, float* chances) {
  for (const Index column : snapping.rounded) {
    fill_chances(keys, rows.rows, column, chances);
    T limits[kLimits];
    for (int limit = 0; limit < kLimits; ++limit)
      limits[limit] = snapping.limits.row(limit)[column];
    for (Index row = 0; row < rows.rows; ++row) {
      T& cell = rows.row(row)[column];
      cell = round_cell<has_steps, T>(cell, chances[row], {limits, kLimits, 1}, 0);
    }
  }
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
MANIFILL_INLINE T round_between(T value, T below, T above, T chance) {
  const T rounded = (value - below > chance * (above - below)) | (value == above) ? above : below;
  return value == value ? rounded : value;
}

// In several loops, so that those without look-ups become vector code.
template <class T>
void round_to_rungs(Matrix<T> rows, Index column, const float* chances, const Ladder<T>& ladder) {
  constexpr Index kRows = 128;
  T values[kRows], below[kRows], above[kRows];
  int buckets[kRows];
  for (Index first = 0; first < rows.rows; first += kRows) {
    const Index count = std::min(kRows, rows.rows - first);
    T* const cells = rows.row(first) + column;
    for (Index at = 0; at < count; ++at) values[at] = cells[at * rows.columns];
    for (Index at = 0; at < count; ++at) buckets[at] = ladder.bucket(values[at]);
    for (Index at = 0; at < count; ++at) {
      const T* rung = rung_below(values[at], buckets[at], ladder);
      below[at] = rung[0], above[at] = rung[1];
    }
    for (Index at = 0; at < count; ++at) {
      values[at] = round_between<T>(values[at], below[at], above[at], chances[first + at]);
    }
    for (Index at = 0; at < count; ++at) cells[at * rows.columns] = values[at];
  }
}

template <class T>
T snap_cell(T value, Index column, Key row_key, const Snapping<T>& snapping) {
  const T chance = chance_at(row_key, column);
  value = round_cell<true>(value, chance, snapping.limits, column);
  const Index* list = std::lower_bound(snapping.listed.begin(), snapping.listed.end(), column);
  if (list == snapping.listed.end() || *list != column) return value;
  const Ladder<T>& ladder = snapping.ladders[list - snapping.listed.begin()];
  const T* rung = rung_below(value, ladder.bucket(value), ladder);
  return round_between(value, rung[0], rung[1], chance);
}

// Sets one flag of a group, in one row or in a vector of rows. The drawn values, as shares of the
// way from unset to set, are the odds. `cells` has the values of `columns`.
template <class V, class T>
MANIFILL_INLINE void set_one(V* cells, Span<const Index> columns, V chance, Index fallback,
                             Matrix<const T> limits) {
  const T *low = limits.row(kLow), *high = limits.row(kHigh), *scale = limits.row(kScale);
  const V zero{};
  const auto share = [&](Index at) {
    return maximum((cells[at] - low[columns[at]]) * scale[columns[at]], zero);
  };
  V total = zero;
  for (Index at = 0; at < columns.size; ++at) total += share(at);
  const V drawn = chance * (fallback == kMayBeUnset ? maximum(total, zero + 1) : total);
  V before = zero;
  for (Index at = 0; at < columns.size; ++at) {
    const V after = before + share(at), set = zero + high[columns[at]];
    V value = drawn < before  ? zero + low[columns[at]]
              : drawn < after ? set
                              : zero + low[columns[at]];
    if (columns[at] == fallback) value = total == 0 ? set : value;
    cells[at] = cells[at] == cells[at] ? value : cells[at];
    before = after;
  }
}

// A vector holds a column of several rows. The last one may have its last row more than once, and
// the first of those is written last.
template <class T>
void set_one_in_each(Matrix<T> rows, Index group, const float* chances, const Snapping<T>& snapping,
                     Vector<T>* cells) {
  const Span<const Index> columns = snapping.one_hot[group];
  for (Index first = 0; first < rows.rows; first += kLanes<T>) {
    T* starts[kLanes<T>];
    for (int lane = 0; lane < kLanes<T>; ++lane)
      starts[lane] = rows.row(std::min(first + lane, rows.rows - 1));
    const Vector<T> chance = load_as<T>(chances + first);
    for (Index at = 0; at < columns.size; ++at) {
      Vector<T> column;
      for (int lane = 0; lane < kLanes<T>; ++lane) column[lane] = starts[lane][columns[at]];
      cells[at] = column;
    }
    set_one(cells, columns, chance, snapping.defaults[group], snapping.limits);
    for (Index at = 0; at < columns.size; ++at) {
      const T* column = reinterpret_cast<const T*>(cells + at);
      for (int lane = kLanes<T> - 1; lane >= 0; --lane) starts[lane][columns[at]] = column[lane];
    }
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
  std::vector<T> cells;
  std::vector<Index> members;
  for (const auto& [group, place] : places) {
    cells.push_back(values[place]);
    members.push_back(columns[place]);
  }
  for (Index from = 0, to = 0, count = places.size(); from < count; from = to) {
    const Index group = places[from].first;
    while (to < count && places[to].first == group) ++to;
    const T chance = chance_at(row_key, snapping.width + group);
    set_one(&cells[from], {&members[from], to - from}, chance, snapping.defaults[group],
            snapping.limits);
    for (Index at = from; at < to; ++at) values[places[at].second] = cells[at];
  }
}

// The relations between columns are written once, for these two kinds of row.
template <class T>
struct DenseRow {
  T* values;

  Index column(Index place) const { return place; }
  Index place(Index column) const { return column; }
};

template <class T>
struct SparseRow {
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
    if constexpr (std::is_same_v<Row, DenseRow<T>>) {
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
    return round_at_random<true>(static_cast<T>(value), T(0.5), [&](Limit limit) {
      if (is_bounded || limit > kHigh) return snapping.limits.row(limit)[columns[at]];
      return static_cast<T>(limit == kLow ? -INFINITY : INFINITY);
    });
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
void snap_rows(Matrix<T> all_rows, const Snapping<T>& snapping, Index start, Index first) {
  const Index height = std::min(all_rows.rows, round_up(divide_up(kCellsInCache, all_rows.columns),
                                                        snapping.one_hot.size() ? kLanes<T> : 1));
  const Buffer<Key> keys(height);
  const Buffer<float> chances(height * all_rows.columns + snapping.kOverlap);
  const Buffer<Vector<T>> flags(snapping.one_hot.size() ? all_rows.columns : 0);
  auto round = snapping.has_steps ? round_all<true, T> : round_all<false, T>;
  if (snapping.cyclic.empty())
    round = snapping.has_steps ? round_some<true, T> : round_some<false, T>;
  for (Index top = 0; top < all_rows.rows; top += height) {
    const Matrix<T> rows = all_rows.slice(top, std::min(all_rows.rows, top + height));
    const auto for_rows = [&](const auto& visit) {
      for (Index row = 0; row < rows.rows; ++row) visit(DenseRow<T>{rows.row(row)}, row);
    };
    for (Index row = 0; row < rows.rows; ++row) {
      keys[row] = derive(snapping.key, start + first + top + row);
    }
    for (Index group = 0; group < snapping.one_hot.size(); ++group) {
      fill_chances(keys.data(), rows.rows, snapping.width + group, chances.data());
      std::fill_n(chances.data() + rows.rows, kLanes<T>, 0);
      set_one_in_each(rows, group, chances.data(), snapping, flags.data());
    }
    if (snapping.unit_runs.rows) {
      for_rows([&](auto row, Index) { scale_to_unit_length(row, snapping); });
    }
    round(rows, keys.data(), snapping, chances.data());
    for (Index list = 0; list < snapping.listed.size; ++list) {
      const Index column = snapping.listed[list];
      fill_chances(keys.data(), rows.rows, column, chances.data());
      round_to_rungs(rows, column, chances.data(), snapping.ladders[list]);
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
  const SparseRow<T> row{values.data, {columns, values.size}};
  const Key row_key = derive(snapping.key, start + number);
  if (snapping.one_hot.size()) set_one_in_each(values, columns, row_key, snapping);
  scale_to_unit_length(row, snapping);
  // All cells are rounded by the usual limits, in vector code, and then the few others again.
  constexpr Index kCells = 128;
  T drawn[kCells], usual[kLimits];
  std::copy_n(snapping.usual, kLimits, usual);
  for (Index first = 0; first < values.size; first += kCells) {
    const Index count = std::min(kCells, values.size - first), *own = columns + first;
    T* __restrict cells = values.data + first;
    const auto round = [&](auto has_steps) {
      for (Index at = 0; at < count; ++at) {
        drawn[at] = cells[at];
        cells[at] = round_cell<has_steps(), T>(cells[at], chance_at(row_key, own[at]),
                                               {usual, kLimits, 1}, 0);
      }
    };
    const bool is_plain = (usual[kScale] == 0 || usual[kScale] == 1) && usual[kOrigin] == 0;
    is_plain ? round(std::false_type{}) : round(std::true_type{});
    if (snapping.is_unusual.empty()) continue;
    const std::uint8_t* is_unusual = snapping.is_unusual.data();
    for (Index at = 0; at < count; ++at) {
      if (is_unusual[own[at]]) cells[at] = snap_cell(drawn[at], own[at], row_key, snapping);
    }
  }
  copy_tied(row, number, snapping);
  add_up(row, snapping);
}

template void snap_rows<kCompiledSet>(Matrix<float>, const Snapping<float>&, Index, Index);
template void snap_rows<kCompiledSet>(Matrix<double>, const Snapping<double>&, Index, Index);
template void snap_cells<kCompiledSet>(Span<float>, const Index*, const Snapping<float>&, Index,
                                       Index);
template void snap_cells<kCompiledSet>(Span<double>, const Index*, const Snapping<double>&, Index,
                                       Index);

}  // namespace manifill
