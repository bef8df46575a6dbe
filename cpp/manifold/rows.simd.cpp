#include "manifold/rows.hpp"

#include <array>
#include <vector>

#include "infra/strips.hpp"
#include "manifold/cells.hpp"
#include "manifold/settle.hpp"

namespace manifill {
namespace {

constexpr Index kStripColumns = 1024, kColumnsAhead = 32;

// Calls visit(runs) for arrays of Cells that cover a strip, and whose sums can stay in registers.
// The last may overlap the one before.
template <int lanes = kLanes<double>, int count = 4, class Visit>
void for_runs(Index start, Index stop, const Visit& visit) {
  constexpr int width = lanes * count;
  if constexpr (width > 1) {
    if (stop - start < width) {
      return for_runs<(count > 1 ? lanes : lanes / 2), (count + 1) / 2>(start, stop, visit);
    }
  }
  for (Index at = start; at < stop; at += width) {
    std::array<Cells<lanes>, count> runs;
    for (int run = 0; run < count; ++run) runs[run] = {minimum(at, stop - width) + run * lanes};
    visit(runs);
  }
}

template <class Runs>
using Sums = std::array<typename Runs::value_type::template Of<double>, std::tuple_size_v<Runs>>;

template <class Runs, class Raise>
void write_mean(Matrix<const double> rows, Span<const Index> list, Runs runs, const Raise& raise,
                double* mean) {
  const double share = 1.0 / list.size;
  Sums<Runs> sums = {};
  for (const Index row : list) {
    for (unsigned at = 0; at < runs.size(); ++at) {
      sums[at] += share * raise(runs[at](rows.row(row)), runs[at]);
    }
  }
  for (unsigned at = 0; at < runs.size(); ++at) runs[at].write(sums[at], mean);
}

template <class Runs>
void write_squares(Matrix<const double> rows, Matrix<const Index> lists, Matrix<const double> means,
                   Runs runs, Matrix<double> out) {
  const double share = 1.0 / lists.columns;
  Sums<Runs> totals[3] = {};
  for (Index seed = 0; seed < lists.rows; ++seed) {
    Sums<Runs> sums = {}, squares = {};
    for (const Index row : Span<const Index>{lists.row(seed), lists.columns}) {
      for (unsigned at = 0; at < runs.size(); ++at) {
        // The processor does not follow so many rows at once.
        if (at % 2 == 0) __builtin_prefetch(rows.row(row) + runs[at].first + kColumnsAhead);
        const auto values = runs[at](rows.row(row));
        sums[at] += values, squares[at] += values * values;
      }
    }
    for (unsigned at = 0; at < runs.size(); ++at) {
      const auto mean = share * sums[at], own = runs[at](means.row(seed));
      const auto gap = mean - own, residual = runs[at](rows.row(seed)) - own;
      totals[0][at] += share * squares[at] - mean * mean;
      totals[1][at] += gap * gap;
      totals[2][at] += residual * residual;
    }
  }
  for (int row = 0; row < 3; ++row) {
    for (unsigned at = 0; at < runs.size(); ++at) runs[at].write(totals[row][at], out.row(row));
  }
}

void mark_strip_at_bounds(Matrix<const double> rows, Bounds bounds, Index start, Index stop,
                          bool* out) {
  const Index step = 1 + rows.rows / 512, judged = divide_up(rows.rows, step), size = stop - start;
  const double *const low = bounds.low + start, *const high = bounds.high + start;
  std::vector<Index> counts(size);
  for (Index seen = 0; seen < judged; ++seen) {
    const double* values = rows.row(seen * step) + start;
    Index most = 0;  // An upper bound, which needs no comparisons.
    for (Index at = 0; at < size; ++at) {
      most |= counts[at] += (values[at] == low[at]) | (values[at] == high[at]);
    }
    if (most + (judged - 1 - seen) <= judged / 2) break;
  }
  for (Index at = 0; at < size; ++at) out[start + at] = counts[at] > judged / 2;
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
void standardise(Matrix<const T> rows, const Index* positions, const double* origin,
                 const double* scale, double largest, Matrix<double> out, Team& team) {
  team.for_ranges(out.rows, 2 * rows.columns, [&](Index start, Index stop) {
    for (Index row = start; row < stop; ++row) {
      standardise_row(rows.row(positions ? positions[row] : row), rows.columns, origin, scale,
                      largest, out.row(row));
    }
  });
}

template <InstructionSet>
void settle(Matrix<double> rows, Bounds bounds, const double* shift, Team& team) {
  Strips(rows.columns, kStripColumns).for_each(rows.rows, team, [&](Index start, Index stop) {
    settle_strip(rows, bounds, shift, start, stop);
  });
}

template <InstructionSet>
void mostly_at_bounds(Matrix<const double> rows, Bounds bounds, bool* out, Team& team) {
  Strips(rows.columns, kStripColumns).for_each(rows.rows / 2, team, [&](Index start, Index stop) {
    mark_strip_at_bounds(rows, bounds, start, stop, out);
  });
}

template <InstructionSet>
void list_means(Matrix<const double> rows, Matrix<const Index> lists, const double* floors,
                Matrix<double> out, Team& team) {
  team.for_ranges(lists.rows, rows.columns * lists.columns / 4, [&](Index start, Index stop) {
    for (Index list = start; list < stop; ++list) {
      const auto write = [&](auto raise) {
        for_runs(0, rows.columns, [&](auto runs) {
          write_mean(rows, {lists.row(list), lists.columns}, runs, raise, out.row(list));
        });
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
void list_squares(Matrix<const double> rows, Matrix<const Index> lists, Matrix<const double> means,
                  Matrix<double> out, Team& team) {
  Strips(rows.columns, kStripColumns)
      .for_each(lists.rows * lists.columns / 2, team, [&](Index start, Index stop) {
        for_runs(start, stop, [&](auto runs) { write_squares(rows, lists, means, runs, out); });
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

template void standardise<kCompiledSet>(Matrix<const float>, const Index*, const double*,
                                        const double*, double, Matrix<double>, Team&);
template void standardise<kCompiledSet>(Matrix<const double>, const Index*, const double*,
                                        const double*, double, Matrix<double>, Team&);
template void settle<kCompiledSet>(Matrix<double>, Bounds, const double*, Team&);
template void mostly_at_bounds<kCompiledSet>(Matrix<const double>, Bounds, bool*, Team&);
template void list_squares<kCompiledSet>(Matrix<const double>, Matrix<const Index>,
                                         Matrix<const double>, Matrix<double>, Team&);
template void list_means<kCompiledSet>(Matrix<const double>, Matrix<const Index>, const double*,
                                       Matrix<double>, Team&);
template void clipped_sums<kCompiledSet>(Matrix<const float>, Matrix<const float>, Matrix<float>);

}  // namespace manifill
