#include "synthesis/manifold/fitting.hpp"

#include <algorithm>

#include "infra/simd/vector.hpp"

namespace manifill {

template <InstructionSet, class T>
void standardise(Matrix<const T> rows, const double* origin, const double* scale, double largest,
                 Matrix<double> out, Team& team) {
  team.for_ranges(out.rows, 2 * rows.columns, [=](Index start, Index stop) {
    const double limit = largest;  // a copy that no store can change, so that the loop vectorises
    for (Index row = start; row < stop; ++row) {
      for (Index at = 0; at < rows.columns; ++at) {
        const double value = (rows.row(row)[at] - origin[at]) / scale[at];
        const double limited = minimum(maximum(value, -limit), limit);
        out.row(row)[at] = value == value ? limited : 0;
      }
    }
  });
}

template <InstructionSet>
void list_means(Matrix<const double> rows, Matrix<const Index> lists, bool rises_only,
                Matrix<double> out, Team& team) {
  team.for_ranges(lists.rows, rows.columns * lists.columns / 4, [=](Index start, Index stop) {
    const double share = 1.0 / lists.columns;
    for (Index list = start; list < stop; ++list) {
      double* __restrict const mean = out.row(list);
      std::fill_n(mean, rows.columns, 0.0);
      for (const Index member : Span<const Index>{lists.row(list), lists.columns}) {
        const double *values = rows.row(member), *floors = rises_only ? rows.row(list) : values;
        for (Index at = 0; at < rows.columns; ++at) {
          mean[at] += share * maximum(floors[at], values[at]);
        }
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
template void list_means<kCompiledSet>(Matrix<const double>, Matrix<const Index>, bool,
                                       Matrix<double>, Team&);
template void clipped_sums<kCompiledSet>(Matrix<const float>, Matrix<const float>, Matrix<float>);

}  // namespace manifill
