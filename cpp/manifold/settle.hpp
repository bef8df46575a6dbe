// `settle` for a strip of columns, for *.simd.cpp files.
#pragma once

#include <vector>

#include "infra/simd/vector.hpp"
#include "manifold/rows.hpp"

namespace manifill {
namespace {

inline void settle_strip(Matrix<double> rows, Bounds bounds, const double* shift, Index start,
                         Index stop) {
  const Index size = stop - start;
  const double *const low = bounds.low + start, *const high = bounds.high + start;
  const auto clipped = [=](double value, Index at) {
    return minimum(maximum(value, low[at]), high[at]);
  };
  std::vector<double> offsets(size), factors(size);
  for (Index row = 0; !shift && row < rows.rows; ++row) {
    const double* values = rows.row(row) + start;
    for (Index at = 0; at < size; ++at) offsets[at] += clipped(values[at], at);
  }
  for (Index at = 0; at < size; ++at) {
    // Shrinking a column toward one of its bounds moves its mean and keeps it in range.
    const double mean = shift ? shift[start + at] : offsets[at] / rows.rows;
    const double edge = mean > 0 ? low[at] : high[at];
    factors[at] = mean == edge ? 1 : 1 - mean / (mean - edge);
    offsets[at] = mean * factors[at];
  }
  for (Index row = 0; row < rows.rows; ++row) {
    double* values = rows.row(row) + start;
    for (Index at = 0; at < size; ++at)
      values[at] = clipped(values[at], at) * factors[at] - offsets[at];
  }
}

}  // namespace
}  // namespace manifill
