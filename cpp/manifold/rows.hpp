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

// The mean of the rows in each list.
inline void list_means(Matrix<const double> rows, Matrix<const Index> lists, Matrix<double> out,
                       Team& team) {
  team.for_ranges(lists.rows, rows.columns * lists.columns / 2, [&](Index start, Index stop) {
    const double share = 1.0 / lists.columns;
    for (Index list = start; list < stop; ++list) {
      double* __restrict mean = out.row(list);
      std::fill_n(mean, rows.columns, 0.0);
      for (Index entry = 0; entry < lists.columns; ++entry) {
        const double* row = rows.row(lists.row(list)[entry]);
        for (Index column = 0; column < rows.columns; ++column) mean[column] += share * row[column];
      }
    }
  });
}

}  // namespace manifill
