#include "manifold/draw.hpp"

#include <cmath>

#include "buffer.hpp"
#include "manifold/cells.hpp"

namespace manifill {
namespace {

template <class V>
struct Point {
  V centre, noise;
};
template <class V>
Point(V, V) -> Point<V>;

// Maker::row() makes a row's random choices, and returns a function from cells to their Point.
template <class Source>
class Maker;

template <>
class Maker<ColumnNoise> {
 public:
  explicit Maker(const ColumnNoise& source) : source_(source), normals_(source.centres.columns) {}

  auto row(Index seed, Key key) {
    write_normals(key, source_.centres.columns, normals_.data());
    return [centre = source_.centres.row(seed), deviations = source_.deviations,
            normals = normals_.data()](auto cells) {
      return Point{cells(centre), cells(deviations) * cells(normals)};
    };
  }

 private:
  ColumnNoise source_;
  Buffer<double> normals_;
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

  auto row(Index seed, Key key) const {
    struct {
      double weights[kTerms];
      const double* directions[kTerms];
    } terms;
    write_normals(key, kTerms, terms.weights);
    for (Index term = 0; term < kTerms; ++term) {
      const Index choice = sizes_[term] > 1 ? below(sizes_[term], derive(key, term)) : 0;
      terms.directions[term] = source_.directions.row(firsts_[term] + choice);
      terms.weights[term] *= factors_[term];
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

  auto row(Index seed, Key key) const {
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

// Runs of cells that spill are set aside and written again: a branch on them is hard to predict.
template <int lanes, class Source, class T>
void write_rows(const Source& source, Request request, Units units, Matrix<T> out) {
  if constexpr (lanes > 1) {
    if (out.columns < lanes) return write_rows<lanes / 2>(source, request, units, out);
  }
  struct Spill {
    Point<Vector<double, lanes>> point;
    Cells<lanes> cells;
  };
  const Buffer<Spill> buffer(divide_up(out.columns, lanes));
  Spill* const spills = buffer.data();
  Maker<Source> maker(source);
  for (Index row = 0; row < out.rows; ++row) {
    const Key key = derive(request.key, request.start + row);
    const auto point_at = maker.row(request.seeds[row], key);
    Spill* end = spills;
    for (Index at = 0; at < out.columns; at += lanes) {
      const Cells<lanes> cells{minimum(at, out.columns - lanes)};
      const auto point = point_at(cells);
      write_in_table_units(point.centre + point.noise, cells, units, out.row(row));
      *end = {point, cells};
      end += any_lane(Margins(point, cells, units).spills());
    }
    for (const Spill* spill = spills; spill < end; ++spill) {
      const auto standard = within_range(spill->point, spill->cells, units, scramble(key));
      write_in_table_units(standard, spill->cells, units, out.row(row));
    }
  }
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
    for (Index row = from; row < to; ++row) {
      write_normals(derive(key, start + row), out.columns, out.row(row));
    }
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
