#include "manifold/draw.hpp"

#include <cmath>
#include <new>

#include "infra/buffer.hpp"
#include "manifold/cells.hpp"
#include "manifold/normals.hpp"

namespace manifill {
namespace {

template <class V>
struct Point {
  V centre, noise;
};
template <class V>
Point(V, V) -> Point<V>;

// Maker::row() gets n_normals() normal numbers, makes the row's other random choices, and returns a
// function from cells to their Point.
template <class Source>
class Maker;

template <>
class Maker<ColumnNoise> {
 public:
  explicit Maker(const ColumnNoise& source) : source_(source) {}

  Index n_normals() const { return source_.centres.columns; }

  auto row(Index seed, Key, const float* normals) const {
    return [centre = source_.centres.row(seed), deviations = source_.deviations, normals](
               auto cells) { return Point{cells(centre), cells(deviations) * cells(normals)}; };
  }

 private:
  ColumnNoise source_;
};

template <>
class Maker<DirectionNoise> {
 public:
  // Each term has a run of the directions to itself, and stands for all of them.
  explicit Maker(const DirectionNoise& source) : source_(source) {
    const Index count = source.directions.rows;
    for (Index term = 0; term < kTerms; ++term) {
      firsts_[term] = term * count / kTerms;
      sizes_[term] = (term + 1) * count / kTerms - firsts_[term];
      factors_[term] = std::sqrt(static_cast<double>(sizes_[term]));
    }
  }

  Index n_normals() const { return kTerms; }

  auto row(Index seed, Key key, const float* normals) const {
    struct {
      double weights[kTerms];
      const double* directions[kTerms];
    } terms;
    for (Index term = 0; term < kTerms; ++term) {
      const Index choice = sizes_[term] > 1 ? below(sizes_[term], derive(key, term)) : 0;
      terms.directions[term] = source_.directions.row(firsts_[term] + choice);
      terms.weights[term] = normals[term] * factors_[term];
    }
    return [centre = source_.centres.row(seed), terms](auto cells) {
      const auto pair = [&](int at) {
        return terms.weights[at] * cells(terms.directions[at]) +
               terms.weights[at + 1] * cells(terms.directions[at + 1]);
      };
      return Point{cells(centre), (pair(0) + pair(2)) + (pair(4) + pair(6))};
    };
  }

 private:
  static constexpr int kTerms = 8;

  DirectionNoise source_;
  Index firsts_[kTerms], sizes_[kTerms];
  double factors_[kTerms];
};

template <>
class Maker<Neighborhoods> {
 public:
  explicit Maker(const Neighborhoods& source) : source_(source) {}

  Index n_normals() const { return 0; }

  auto row(Index seed, Key key, const float*) const {
    Index counter = 0;
    const auto uniform = [&] { return unit_interval(derive(key, counter++)); };
    const auto one_of = [&](Matrix<const Index> lists) {
      return source_.rows.row(lists.row(seed)[below(lists.columns, derive(key, counter++))]);
    };
    const bool borrows = uniform() < source_.borrowed_share;
    const double *start = source_.rows.row(seed), *mean = source_.means.row(seed);
    const double* neighbor = one_of(source_.own);
    const double* first = one_of(borrows ? source_.borrowed : source_.own);
    const double* second = one_of(borrows ? source_.borrowed : source_.own);
    // Timid rows stay in the middle of the class, which nearest-neighbour classifiers need.
    const double step = kLongestStep * uniform(), boldness = uniform();
    const double rough = minimum(1.0, kRoughness * boldness);
    const double along = 2 * boldness * (borrows ? source_.borrowed_noise : source_.own_noise);
    const double across = borrows ? source_.boundary_noise * (2 * uniform() - 1) : 0;
    return [=, upward = source_.upward, downward = source_.downward,
            lean = source_.lean](auto cells) {
      using V = decltype(cells(start));
      const V from = cells(start), gap = cells(neighbor) - from;
      const V way = gap * (gap > 0 ? cells(upward) : cells(downward));
      const V smooth = from + step * (cells(mean) - from);
      const V noise = along * (cells(first) - cells(second));
      if (!borrows) return Point{smooth + rough * (from + step * way - smooth), noise};
      const V centre = smooth + rough * ((cells.uniform(key) < step ? from + way : from) - smooth);
      const V middle = 0.5 * (cells(first) + cells(second));
      return Point{centre + cells(lean) * (middle - smooth), noise + across * (middle - centre)};
    };
  }

 private:
  static constexpr double kLongestStep = 0.8, kRoughness = 1.3;

  Neighborhoods source_;
};

// The distances from a Point's centre to the bounds, and the size of its noise.
template <class V>
struct Margins {
  V beneath, above, size;

  template <class Run>
  Margins(Point<V> point, Run cells, const Units& units)
      : beneath(point.centre - cells(units.standard_low)),
        above(cells(units.standard_high) - point.centre),
        size(maximum(point.noise, -point.noise)) {}

  V room() const { return maximum(minimum(beneath, above), V{}); }
  auto spills() const { return size > room(); }
};

// Keeps centre + noise within range. Clipping would move the mean away from the nearer bound, and
// shrinking the noise would leave sparse columns too smooth. Instead, noise whose size exceeds the
// room to that bound either lands on it or leaps the other way, with the odds that keep the mean at
// the centre. A leap of size * size / room keeps the variance as well, as far as its limits allow.
template <class Run, class V>
inline V within_range(Point<V> point, Run cells, const Units& units, Key key) {
  constexpr double kLongestLeap = 3;
  const Margins margins(point, cells, units);
  const V room = margins.room(), size = margins.size;
  const V inward = margins.beneath < margins.above ? V{} + 1 : V{} - 1;
  const V leap = minimum(size * minimum(size / room, V{} + kLongestLeap),
                         maximum(margins.beneath, margins.above));
  // Only noise that already points inward leaps, which keeps the columns' correlations.
  const V odds = point.noise * inward > 0 ? 2 * room : V{};
  const V moved = cells.uniform(key) * (room + leap) < odds ? leap : -room;
  return point.centre + (margins.spills() ? inward * moved : point.noise);
}

template <class Run, class V, class T>
inline void write_in_table_units(V standard, Run cells, const Units& units, T* row) {
  // The slight stretch carries a cell that is on a bound past it, so that zeros are exact.
  const V value = cells(units.origin) + cells(units.scale) * (standard * (1 + 0x1p-46));
  cells.write(minimum(maximum(value, cells(units.low)), cells(units.high)), row);
}

// Rows are drawn in batches, so that their long chains of steps overlap.
constexpr Index kMostRows = 16;

Index batch_rows(Index columns) {
  constexpr Index kCellsInCache = 512;
  return minimum(kMostRows, divide_up(kCellsInCache, maximum<Index>(1, columns)));
}

// Calls visit(first, keys) for each batch of the rows of `out`.
template <class T, class Visit>
inline void for_batches(Key key, Index start, Matrix<T> out, const Visit& visit) {
  const Index most = batch_rows(out.columns);
  Key keys[kMostRows];
  for (Index first = 0; first < out.rows; first += most) {
    const Index count = minimum(most, out.rows - first);
    for (Index row = 0; row < count; ++row) keys[row] = derive(key, start + first + row);
    visit(first, Span<const Key>{keys, count});
  }
}

constexpr int kRuns = 64;  // the bits of a word

// A run of cells that was written as if it were within range.
template <int lanes, class T>
struct Written {
  Point<Vector<double, lanes>> point;
  Cells<lanes> cells;
  Key key;
  T* row;
};

// `spilt` has a bit for each run.
template <int lanes, class T>
void write_again(const Written<lanes, T>* runs, std::uint64_t spilt, Units units) {
  for (; spilt; spilt &= spilt - 1) {
    const auto& [point, cells, key, row] = runs[__builtin_ctzll(spilt)];
    write_in_table_units(within_range(point, cells, units, key), cells, units, row);
  }
}

// Runs of cells that spill are marked and written again: a branch on them is hard to predict.
template <int lanes, class Source, class T>
void write_rows(const Source& source, Request request, Units units, Matrix<T> out) {
  if constexpr (lanes > 1) {
    if (out.columns < lanes) return write_rows<lanes / 2>(source, request, units, out);
  }
  const Maker<Source> maker(source);
  using Row = decltype(maker.row(0, 0, nullptr));
  Normals normals(batch_rows(out.columns), maker.n_normals());
  const Buffer<Row> rows(kMostRows);
  Written<lanes, T> runs[kRuns];
  std::uint64_t spilt = 0;
  int n_runs = 0;
  for_batches(request.key, request.start, out, [&](Index first, Span<const Key> keys) {
    normals.draw(keys);
    for (Index row = 0; row < keys.size; ++row) {
      new (&rows[row]) Row(maker.row(request.seeds[first + row], keys[row], normals.row(row)));
    }
    for (Index row = 0; row < keys.size; ++row) {
      const Row point_at = rows[row];
      const Key spill_key = scramble(keys[row]);
      T* const target = out.row(first + row);
      for (Index at = 0; at < out.columns; at += lanes) {
        const Cells<lanes> cells{minimum(at, out.columns - lanes)};
        const auto point = point_at(cells);
        write_in_table_units(point.centre + point.noise, cells, units, target);
        runs[n_runs] = {point, cells, spill_key, target};
        spilt |= std::uint64_t{any_lane(Margins(point, cells, units).spills())} << n_runs;
        if (++n_runs == kRuns) {
          write_again(runs, spilt, units);
          spilt = n_runs = 0;
        }
      }
    }
  });
  write_again(runs, spilt, units);
}

}  // namespace

template <InstructionSet, class Source, class T>
void draw_rows(const Source& source, const Request& request, const Units& units, Matrix<T> out,
               Team& team) {
  team.for_ranges(out.rows, 3 * out.columns + 32, [&](Index start, Index stop) {
    const Request part{
        {request.seeds.data + start, stop - start}, request.key, request.start + start};
    write_rows<kLanes<double>>(source, part, units, out.slice(start, stop));
  });
}

template <InstructionSet>
void fill_normal(Key key, Index start, Matrix<double> out, Team& team) {
  team.for_ranges(out.rows, 2 * out.columns, [&](Index from, Index to) {
    Normals normals(batch_rows(out.columns), out.columns);
    for_batches(key, start + from, out.slice(from, to), [&](Index first, Span<const Key> keys) {
      normals.draw(keys);
      for (Index row = 0; row < keys.size; ++row) {
        double* const target = out.row(from + first + row);
        for (Index at = 0; at < out.columns; ++at) target[at] = normals.row(row)[at];
      }
    });
  });
}

#define MANIFILL_DRAW(Source, T)                                                                \
  template void draw_rows<kCompiledSet>(const Source&, const Request&, const Units&, Matrix<T>, \
                                        Team&)
MANIFILL_DRAW(ColumnNoise, float);
MANIFILL_DRAW(ColumnNoise, double);
MANIFILL_DRAW(DirectionNoise, float);
MANIFILL_DRAW(DirectionNoise, double);
MANIFILL_DRAW(Neighborhoods, float);
MANIFILL_DRAW(Neighborhoods, double);
template void fill_normal<kCompiledSet>(Key, Index, Matrix<double>, Team&);

}  // namespace manifill
