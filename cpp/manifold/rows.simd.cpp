#include "manifold/rows.hpp"

#include <vector>

#include "manifold/cells.hpp"

namespace manifill {
namespace {

// A strip of columns at a time, whose sums stay in registers. The last may overlap the one before.
template <int lanes, int runs, class Raise>
void write_mean(Matrix<const double> rows, Span<const Index> list, const Raise& raise,
                double* mean) {
  constexpr int width = lanes * runs;
  if constexpr (width > 1) {
    if (rows.columns < width) {
      return write_mean<(runs > 1 ? lanes : lanes / 2), (runs + 1) / 2>(rows, list, raise, mean);
    }
  }
  const double share = 1.0 / list.size;
  for (Index at = 0; at < rows.columns; at += width) {
    const Index first = minimum(at, rows.columns - width);
    Vector<double, lanes> sums[runs] = {};
    for (Index entry = 0; entry < list.size; ++entry) {
      for (int run = 0; run < runs; ++run) {
        const Cells<lanes> cells{first + run * lanes};
        sums[run] += share * raise(cells(rows.row(list[entry])), cells);
      }
    }
    for (int run = 0; run < runs; ++run) Cells<lanes>{first + run * lanes}.write(sums[run], mean);
  }
}

template <class T>
void standardise_row(const T* row, Index columns, const double* origin, const double* scale,
                     double largest, double* __restrict out) {
  for (Index column = 0; column < columns; ++column) {
    const double value = (row[column] - origin[column]) / scale[column];
    const double limited = minimum(maximum(value, -largest), largest);
    out[column] = value == value ? limited : 0;
  }
}

}  // namespace

template <InstructionSet, class T>
void standardise(Matrix<const T> rows, const double* origin, const double* scale, double largest,
                 Matrix<double> out, Team& team) {
  team.for_ranges(rows.rows, rows.columns, [&](Index start, Index stop) {
    for (Index row = start; row < stop; ++row) {
      standardise_row(rows.row(row), rows.columns, origin, scale, largest, out.row(row));
    }
  });
}

template <InstructionSet>
void settle(Matrix<double> rows, Bounds bounds, const double* shift, Team& team) {
  const Index columns = rows.columns;
  const auto clipped = [=](const double* row, Index column) {
    return minimum(maximum(row[column], bounds.low[column]), bounds.high[column]);
  };
  std::vector<double> offsets(columns), factors(columns);
  for (Index row = 0; !shift && row < rows.rows; ++row) {
    double* __restrict sums = offsets.data();
    for (Index column = 0; column < columns; ++column)
      sums[column] += clipped(rows.row(row), column);
  }
  for (Index column = 0; column < columns; ++column) {
    // Shrinking a column toward one of its bounds moves its mean and keeps it in range.
    const double mean = shift ? shift[column] : offsets[column] / rows.rows;
    const double edge = mean > 0 ? bounds.low[column] : bounds.high[column];
    factors[column] = mean == edge ? 1 : 1 - mean / (mean - edge);
    offsets[column] = mean * factors[column];
  }
  team.for_ranges(rows.rows, columns, [&](Index start, Index stop) {
    for (Index row = start; row < stop; ++row) {
      double* __restrict values = rows.row(row);
      for (Index column = 0; column < columns; ++column) {
        values[column] = clipped(values, column) * factors[column] - offsets[column];
      }
    }
  });
}

template <InstructionSet>
void mostly_at_bounds(Matrix<const double> rows, Bounds bounds, bool* out) {
  const Index step = 1 + rows.rows / 512;
  std::vector<Index> counts(rows.columns);
  for (Index row = 0; row < rows.rows; row += step) {
    const double* values = rows.row(row);
    Index* __restrict count = counts.data();
    for (Index column = 0; column < rows.columns; ++column) {
      count[column] +=
          (values[column] == bounds.low[column]) | (values[column] == bounds.high[column]);
    }
  }
  for (Index column = 0; column < rows.columns; ++column) {
    out[column] = counts[column] > divide_up(rows.rows, step) / 2;
  }
}

template <InstructionSet>
void list_means(Matrix<const double> rows, Matrix<const Index> lists, const double* floors,
                Matrix<double> out, Team& team) {
  team.for_ranges(lists.rows, rows.columns * lists.columns / 4, [&](Index start, Index stop) {
    for (Index list = start; list < stop; ++list) {
      const auto write = [&](auto raise) {
        write_mean<kLanes<double>, 4>(rows, {lists.row(list), lists.columns}, raise, out.row(list));
      };
      if (floors) {
        const double* floor = floors + list * rows.columns;
        write([=](auto values, auto cells) { return maximum(cells(floor), values); });
      } else {
        write([](auto values, auto) { return values; });
      }
    }
  });
}

template <InstructionSet>
void clipped_sums(Matrix<const float> rows, Matrix<const float> maps, Matrix<float> sums) {
  const float *stretch = maps.row(0), *shift = maps.row(1), *low = maps.row(2), *high = maps.row(3);
  const auto add = [=](const float* row, float* __restrict sum, float* __restrict squares,
                       float* __restrict inside) {
    for (Index column = 0; column < rows.columns; ++column) {
      const float moved = stretch[column] * row[column] + shift[column];
      const float clipped = minimum(maximum(moved, low[column]), high[column]);
      sum[column] += clipped;
      squares[column] += clipped * clipped;
      inside[column] += clipped == moved;
    }
  };
  std::fill(sums.row(0), sums.row(3), 0.0f);
  for (Index row = 0; row < rows.rows; ++row) {
    add(rows.row(row), sums.row(0), sums.row(1), sums.row(2));
  }
}

template void standardise<kCompiledSet>(Matrix<const float>, const double*, const double*, double,
                                        Matrix<double>, Team&);
template void standardise<kCompiledSet>(Matrix<const double>, const double*, const double*, double,
                                        Matrix<double>, Team&);
template void settle<kCompiledSet>(Matrix<double>, Bounds, const double*, Team&);
template void mostly_at_bounds<kCompiledSet>(Matrix<const double>, Bounds, bool*);
template void list_means<kCompiledSet>(Matrix<const double>, Matrix<const Index>, const double*,
                                       Matrix<double>, Team&);
template void clipped_sums<kCompiledSet>(Matrix<const float>, Matrix<const float>, Matrix<float>);

}  // namespace manifill
