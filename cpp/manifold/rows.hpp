// The passes over a class's rows that fitting makes.
#pragma once

#include "threads.hpp"

namespace manifill {

// (value - origin) / scale, and 0 for a missing value.
template <class T>
void standardise(Matrix<const T> rows, const double* origin, const double* scale,
                 Matrix<double> out, Team& team) {
  team.for_ranges(rows.rows, rows.columns, [&](Index start, Index stop) {
    for (Index row = start; row < stop; ++row) {
      const T* source = rows.row(row);
      double* __restrict target = out.row(row);
      for (Index column = 0; column < rows.columns; ++column) {
        const double value = (source[column] - origin[column]) / scale[column];
        target[column] = value == value ? value : 0;
      }
    }
  });
}

// The mean of the rows in each list. With `floors`, a list's rows are first raised to its row
// there.
inline void list_means(Matrix<const double> rows, Matrix<const Index> lists, const double* floors,
                       Matrix<double> out, Team& team) {
  team.for_ranges(lists.rows, rows.columns * lists.columns / 2, [&](Index start, Index stop) {
    const double share = 1.0 / lists.columns;
    for (Index list = start; list < stop; ++list) {
      double* __restrict mean = out.row(list);
      const double* floor = floors ? floors + list * rows.columns : nullptr;
      std::fill_n(mean, rows.columns, 0.0);
      for (Index entry = 0; entry < lists.columns; ++entry) {
        const double* row = rows.row(lists.row(list)[entry]);
        for (Index at = 0; at < rows.columns; ++at) {
          mean[at] += share * (floor ? std::max(row[at], floor[at]) : row[at]);
        }
      }
    }
  });
}

// By column, of stretch * value + shift clipped to [low, high]: the sum, the sum of squares, and
// how many needed no clipping. `maps` has those four rows, and `sums` these three.
inline void clipped_sums(Matrix<const float> rows, Matrix<const float> maps, Matrix<float> sums) {
  const float *stretch = maps.row(0), *shift = maps.row(1), *low = maps.row(2), *high = maps.row(3);
  const auto add = [=](const float* row, float* __restrict sum, float* __restrict squares,
                       float* __restrict inside) {
    for (Index column = 0; column < rows.columns; ++column) {
      const float moved = stretch[column] * row[column] + shift[column];
      const float raised = moved > low[column] ? moved : low[column];
      const float clipped = raised < high[column] ? raised : high[column];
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

}  // namespace manifill
