// Each column of a block is mapped onto [-1, 1] before it is summed, so that neither an offset nor
// an extreme scale costs accuracy.
#include "tables/moments.hpp"

#include <cmath>
#include <limits>
#include <vector>

#include "simd/vector.hpp"

namespace manifill {
namespace {

template <class T>
void widen_range(const T* row, Index columns, double* __restrict count, double* __restrict low,
                 double* __restrict high) {
  for (Index column = 0; column < columns; ++column) {
    const double value = row[column];
    count[column] += value == value ? 1.0 : 0.0;
    low[column] = minimum(value, low[column]);
    high[column] = maximum(value, high[column]);
  }
}

template <class T>
void add_powers(const T* row, Index columns, const double* middle, const double* shrink,
                double* __restrict sum, double* __restrict squares) {
  for (Index column = 0; column < columns; ++column) {
    const double mapped = (row[column] - middle[column]) * shrink[column];
    const double term = mapped == mapped ? mapped : 0.0;
    sum[column] += term;
    squares[column] += term * term;
  }
}

template <class T>
void summarise(Matrix<const T> block, Matrix<double> out) {
  const Index columns = block.columns;
  double *count = out.row(0), *mean = out.row(1), *deviation = out.row(2);
  double *low = out.row(3), *high = out.row(4);
  std::fill(count, low, 0.0);
  std::fill_n(low, columns, HUGE_VAL);
  std::fill_n(high, columns, -HUGE_VAL);
  for (Index row = 0; row < block.rows; ++row) {
    widen_range(block.row(row), columns, count, low, high);
  }
  std::vector<double> middle(columns), shrink(columns);
  for (Index column = 0; column < columns; ++column) {
    const double radius = high[column] / 2 - low[column] / 2;
    middle[column] = low[column] + radius;
    shrink[column] = 1 / maximum(radius, std::numeric_limits<double>::min());
  }
  for (Index row = 0; row < block.rows; ++row) {
    add_powers(block.row(row), columns, middle.data(), shrink.data(), mean, deviation);
  }
  for (Index column = 0; column < columns; ++column) {
    if (count[column] == 0) continue;
    const double mapped_mean = mean[column] / count[column];
    const double variance = deviation[column] / count[column] - mapped_mean * mapped_mean;
    mean[column] = middle[column] + mapped_mean / shrink[column];
    deviation[column] = std::sqrt(maximum(variance, 0.0)) / shrink[column];
  }
}

}  // namespace

template <InstructionSet, class T>
void block_moments(Matrix<const T> values, Index block_rows, Matrix<double> out, Team& team) {
  team.for_each(out.rows / kStatistics, [&](Index block, int) {
    summarise(values.slice(block * block_rows, std::min(values.rows, (block + 1) * block_rows)),
              out.slice(block * kStatistics, (block + 1) * kStatistics));
  });
}

template void block_moments<kCompiledSet>(Matrix<const float>, Index, Matrix<double>, Team&);
template void block_moments<kCompiledSet>(Matrix<const double>, Index, Matrix<double>, Team&);

}  // namespace manifill
