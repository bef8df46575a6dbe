#include "synthesis/manifold/draw.hpp"

#include <new>

#include "synthesis/manifold/models.hpp"
#include "synthesis/snap/rounding.hpp"

namespace manifill {
namespace {

// The distances from a Point's centre to the bounds, and the size of its noise.
template <class V>
struct Margins {
  V beneath, above, size, approach;

  template <class Run>
  Margins(Point<V> point, Run cells, const StandardUnits& units)
      : beneath(point.centre - cells(units.standard_low)),
        above(cells(units.standard_high) - point.centre),
        size(maximum(point.noise, -point.noise)),
        approach(cells(units.approach)) {}

  V room() const { return approach * maximum(minimum(beneath, above), V{}); }
  auto must_leap() const { return (size > room()) & (approach == 1); }
};

// Keeps centre + noise within range. Clipping would move the mean away from the nearer bound, so
// noise whose size exceeds the room to that bound is shortened to it, in either direction.
//
// That would leave flags and sparse counts, whose approach is 1, too smooth. There such noise
// either lands on the bound or leaps the other way, with the odds that keep the mean at the centre.
// A leap of size * size / room keeps the variance as well, as far as its limits allow.
template <class Run, class V>
MANIFILL_INLINE V within_range(Point<V> point, Run cells, const StandardUnits& units, Key key) {
  constexpr double kLongestLeap = 3;  // times the noise's size
  const Margins margins(point, cells, units);
  const V room = margins.room(), size = margins.size;
  const V shortened = minimum(maximum(point.noise, -room), room);
  if (!any_lane(margins.must_leap())) return point.centre + shortened;
  const V inward = margins.beneath < margins.above ? V{} + 1 : V{} - 1;
  const V leap = minimum(size * minimum(size / room, V{} + kLongestLeap),
                         maximum(margins.beneath, margins.above));
  // Only noise that already points inward leaps, which keeps the columns' correlations.
  const V odds = point.noise * inward > 0 ? 2 * room : V{};
  const V moved = cells.uniform(key) * (room + leap) < odds ? leap : -room;
  return point.centre + (margins.must_leap() ? inward * moved : shortened);
}

template <class Run, class V>
inline V untransformed(V value, Run cells, const PowerTransform& transform) {
  const V width = cells(transform.width), root = 1 + maximum(value, -value) / cells(transform.gain);
  const V square = root * root, fourth = square * square, away = width * (fourth * fourth - 1);
  return width > 0 ? cells(transform.centre) + (value < 0 ? -away : away) : value;
}

template <class Run, class V, class T>
inline void write_in_table_units(V standard, Run cells, const StandardUnits& units, T* row) {
  if (units.transform.width) standard = untransformed(standard, cells, units.transform);
  // The slight stretch carries a cell that is on a bound past it, so that zeros are exact.
  const V value = cells(units.origin) + cells(units.scale) * (standard * (1 + 0x1p-44));
  cells.write(minimum(maximum(value, cells(units.low)), cells(units.high)), row);
}

// Rows are drawn in batches, so that the processor can overlap their long chains of steps.
constexpr Index kMostBatchRows = 8 * kTileRows;

Index rows_in_cache(Index columns) {
  constexpr Index kCells = 512, kMostRows = 16;
  return minimum(kMostRows, divide_up(kCells, maximum<Index>(1, columns)));
}

// Calls visit(first, keys) for each batch of the rows from `start` to `stop`.
template <class Visit>
inline void for_batches(Draw draw, Index start, Index stop, Index batch_rows, const Visit& visit) {
  Key keys[kMostBatchRows];
  for (Index first = start; first < stop; first += batch_rows) {
    const Index count = minimum(batch_rows, stop - first);
    fill_keys(draw.key, draw.start + first, count, keys);
    visit(first, Span<const Key>{keys, count});
  }
}

template <class Model, class T>
void write_rows(const Model& model, Draw draw, StandardUnits units, const Snapping<T>* snapping,
                Matrix<T> out, Range part, Index batch_rows) {
  Formula<Model> formula(model, batch_rows);
  using Row = decltype(formula.row(0, 0, 0));
  const Buffer<Row> rows(batch_rows);
  Index unsnapped = part.start;
  for_batches(draw, part.start, part.stop, batch_rows, [&](Index first, Span<const Key> keys) {
    formula.begin_batch(keys);
    for (Index row = 0; row < keys.size; ++row) {
      new (&rows[row]) Row(formula.row(row, draw.seeds[first + row], keys[row]));
    }
    for (Index row = 0; row < keys.size; ++row) {
      const Row point_at = rows[row];
      const Key leap_key = scramble(keys[row]);
      T* const target = out.row(first + row);
      for_runs<kLanes<double>>(out.columns, [&](const auto cells) MANIFILL_INLINE_LAMBDA {
        write_in_table_units(within_range(point_at(cells), cells, units, leap_key), cells, units,
                             target);
      });
    }
    const Index stop = first + keys.size;
    if (snapping && stop >= minimum(part.stop, unsnapped + rows_at_once(out.columns))) {
      snap_rows<kCompiledSet>(out.slice(unsnapped, stop), *snapping, draw.start, unsnapped);
      unsnapped = stop;
    }
  });
}

}  // namespace

template <InstructionSet, class Model, class T>
void draw_rows(const Model& model, Draw draw, StandardUnits units, const Snapping<T>* snapping,
               Matrix<T> out, Team& team) {
  const auto write = [&](const auto& ready, Index batch_rows, Index multiply_adds_per_cell) {
    constexpr Index kMultiplyAddsPerWrite = 8;
    const Index cost = (3 + multiply_adds_per_cell / kMultiplyAddsPerWrite) * out.columns + 32;
    team.for_ranges(divide_up(out.rows, batch_rows), batch_rows * cost, [&](Index from, Index to) {
      const Range part{from * batch_rows, minimum(out.rows, to * batch_rows)};
      write_rows(ready, draw, units, snapping, out, part, batch_rows);
    });
  };
  if constexpr (std::is_same_v<Model, Gaussians>) {
    // Each batch reads the whole factor, so a larger factor gets larger batches.
    const Index rank = model.factor.rows, rows = maximum(rank, rows_in_cache(out.columns));
    write(PackedGaussians(model), minimum(round_up(rows, kTileRows), kMostBatchRows), rank);
  } else {
    write(model, rows_in_cache(out.columns), 0);
  }
}

template <InstructionSet>
void fill_normal(Key key, Index start, Matrix<double> out, Team& team) {
  const Index batch_rows = rows_in_cache(out.columns);
  team.for_ranges(out.rows, 2 * out.columns, [&](Index from, Index to) {
    Normals normals(batch_rows, out.columns);
    for_batches({{}, key, start}, from, to, batch_rows, [&](Index first, Span<const Key> keys) {
      normals.draw(keys);
      for (Index row = 0; row < keys.size; ++row) {
        std::copy_n(normals.row(row), out.columns, out.row(first + row));
      }
    });
  });
}

#define MANIFILL_DRAW(Model, T)                                                                \
  template void draw_rows<kCompiledSet>(const Model&, Draw, StandardUnits, const Snapping<T>*, \
                                        Matrix<T>, Team&)
MANIFILL_DRAW(DiagonalGaussians, float);
MANIFILL_DRAW(DiagonalGaussians, double);
MANIFILL_DRAW(Gaussians, float);
MANIFILL_DRAW(Gaussians, double);
MANIFILL_DRAW(LocalModel, float);
MANIFILL_DRAW(LocalModel, double);
template void fill_normal<kCompiledSet>(Key, Index, Matrix<double>, Team&);

}  // namespace manifill
