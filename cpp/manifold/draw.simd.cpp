#include "manifold/draw.hpp"

#include <cmath>

#include "manifold/cells.hpp"

namespace manifill {
namespace {

template <class V>
struct Point {
  V centre, noise;
};
template <class V>
Point(V, V) -> Point<V>;

// Each row_of() makes a row's random choices, and returns a function from cells to their Point.

auto row_of(const ColumnNoise& source, Index seed, Key key) {
  return [centre = source.centres.row(seed), deviations = source.deviations, key](auto cells) {
    return Point{cells(centre), cells(deviations) * cells.normal(key)};
  };
}

auto row_of(const DirectionNoise& source, Index seed, Key key) {
  constexpr int kTerms = 8;
  struct {
    double weights[kTerms];
    const double* directions[kTerms];
  } terms;
  for_cells(kTerms, [&](auto cells) { cells.write(cells.normal(key), terms.weights); });
  const Index count = source.directions.rows;
  // Each term has a run of the directions to itself, and stands for all of them.
  for (Index term = 0; term < kTerms; ++term) {
    const Index first = term * count / kTerms, size = (term + 1) * count / kTerms - first;
    const Index choice = size > 1 ? below(size, derive(key, term)) : 0;
    terms.directions[term] = source.directions.row(first + choice);
    terms.weights[term] *= std::sqrt(static_cast<float>(size));
  }
  return [centre = source.centres.row(seed), terms](auto cells) {
    auto noise = terms.weights[0] * cells(terms.directions[0]);
    for (int term = 1; term < kTerms; ++term) {
      noise += terms.weights[term] * cells(terms.directions[term]);
    }
    return Point{cells(centre), noise};
  };
}

auto row_of(const Neighborhoods& source, Index seed, Key key) {
  constexpr double kLongestStep = 0.8;
  Index counter = 0;
  const auto uniform = [&] { return unit_interval(derive(key, counter++)); };
  const auto one_of = [&](Matrix<const Index> lists) {
    return source.rows.row(lists.row(seed)[below(lists.columns, derive(key, counter++))]);
  };
  const bool borrows = uniform() < source.borrowed_share;
  const double *start = source.rows.row(seed), *mean = source.means.row(seed);
  const double* neighbor = one_of(source.own);
  const double* first = one_of(borrows ? source.borrowed : source.own);
  const double* second = one_of(borrows ? source.borrowed : source.own);
  const double step = kLongestStep * uniform(), boldness = uniform();
  const double split = minimum(1.0, 1.3 * boldness);
  const double along = 2 * boldness * (borrows ? source.borrowed_noise : source.own_noise);
  const double across = borrows ? source.boundary_noise * (2 * uniform() - 1) : 0;
  return [=, lean = source.lean](auto cells) {
    const auto from = cells(start), to = cells(neighbor);
    const auto smooth = from + step * (cells(mean) - from);
    const auto noise = along * (cells(first) - cells(second));
    if (!borrows) return Point{smooth + boldness * (from + step * (to - from) - smooth), noise};
    const auto centre = smooth + split * ((cells.uniform(key) < step ? to : from) - smooth);
    const auto middle = 0.5 * (cells(first) + cells(second));
    return Point{centre + cells(lean) * (middle - smooth), noise + across * (middle - centre)};
  };
}

// Keeps centre + noise within range. Clipping would move the mean away from the nearer bound, and
// shrinking the noise would leave sparse columns too smooth. Instead, noise whose size exceeds the
// room to that bound either lands on it or leaps the other way, with the odds that keep the mean at
// the centre. A leap of size * size / room keeps the variance as well, as far as its limits allow.
template <class Run, class V>
inline V within_range(Point<V> point, Run cells, const Units& units, Key key) {
  constexpr double kLongestLeap = 3;
  const V beneath = point.centre - cells(units.standard_low);
  const V above = cells(units.standard_high) - point.centre;
  const V room = maximum(minimum(beneath, above), V{}), size = maximum(point.noise, -point.noise);
  const auto spills = size > room;
  if (!any_lane(spills)) return point.centre + point.noise;
  const V inward = beneath < above ? V{} + 1 : V{} - 1;
  const V leap = minimum(size * minimum(size / room, V{} + kLongestLeap), maximum(beneath, above));
  // Only noise that already points inward leaps, which keeps the columns' correlations.
  const V odds = point.noise * inward > 0 ? 2 * room : V{};
  const V moved = cells.uniform(key) * (room + leap) < odds ? leap : -room;
  return point.centre + (spills ? inward * moved : point.noise);
}

}  // namespace

template <InstructionSet, class Source, class T>
void draw_rows(const Source& source, const Request& request, const Units& units, Matrix<T> out,
               Team& team) {
  team.for_ranges(out.rows, 3 * out.columns + 32, [&](Index start, Index stop) {
    const Units local = units;  // so that writing a cell cannot be taken to change it
    for (Index row = start; row < stop; ++row) {
      const Key key = derive(request.key, request.start + row), range_key = scramble(key);
      const auto point_at = row_of(source, request.seeds[row], key);
      for_cells(out.columns, [&, target = out.row(row)](auto cells) {
        const auto standard = within_range(point_at(cells), cells, local, range_key);
        // The slight stretch carries a cell that is on a bound past it, so that zeros are exact.
        const auto value = cells(local.origin) + cells(local.scale) * (standard * (1 + 0x1p-46));
        cells.write(minimum(maximum(value, cells(local.low)), cells(local.high)), target);
      });
    }
  });
}

template <InstructionSet>
void fill_normal(Key key, Index start, Matrix<double> out, Team& team) {
  team.for_ranges(out.rows, 2 * out.columns, [&](Index from, Index to) {
    for (Index row = from; row < to; ++row) {
      const Key row_key = derive(key, start + row);
      for_cells(out.columns, [&](auto cells) { cells.write(cells.normal(row_key), out.row(row)); });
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
