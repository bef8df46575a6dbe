// Each column of a block is mapped onto [-1, 1] before it is summed, so that neither an offset nor
// an extreme scale costs accuracy.
#include "tables/moments.hpp"

#include <cmath>
#include <limits>
#include <type_traits>
#include <vector>

#include "infra/buffer.hpp"
#include "infra/simd/vector.hpp"

namespace manifill {
namespace {

template <class T>
struct Moments {
  T *count, *mean, *deviation, *low, *high;

  explicit Moments(Matrix<T> rows)
      : count(rows.row(0)),
        mean(rows.row(1)),
        deviation(rows.row(2)),
        low(rows.row(3)),
        high(rows.row(4)) {}
};

inline void widen(double value, double& count, double& low, double& high) {
  count += value == value ? 1.0 : 0.0;
  low = minimum(value, low);
  high = maximum(value, high);
}

inline void add_powers(double mapped, double& sum, double& squares) {
  const double term = mapped == mapped ? mapped : 0.0;
  sum += term;
  squares += term * term;
}

template <class T, class Height>
void widen_range(const T* rows, Height height, Index columns, double* __restrict count,
                 double* __restrict low, double* __restrict high) {
  for (Index column = 0; column < columns; ++column) {
    double present = count[column], least = low[column], most = high[column];
    for (int row = 0; row < height; ++row)
      widen(rows[row * columns + column], present, least, most);
    count[column] = present, low[column] = least, high[column] = most;
  }
}

template <class T, class Height>
void add_powers(const T* rows, Height height, Index columns, const double* middle,
                const double* shrink, double* __restrict sum, double* __restrict squares) {
  for (Index column = 0; column < columns; ++column) {
    double first = sum[column], second = squares[column];
    for (int row = 0; row < height; ++row) {
      add_powers((rows[row * columns + column] - middle[column]) * shrink[column], first, second);
    }
    sum[column] = first, squares[column] = second;
  }
}

// Calls visit(rows, height) in order. Within such a band, a column's totals stay in registers.
template <class T, class Visit>
void for_bands(Matrix<const T> block, const Visit& visit) {
  constexpr std::integral_constant<int, 4> height;
  Index row = 0;
  for (; row + height <= block.rows; row += height) visit(block.row(row), height);
  for (; row < block.rows; ++row) visit(block.row(row), std::integral_constant<int, 1>{});
}

// The two passes over a dense block, and over sparse rows.
template <class T>
void find_ranges(Matrix<const T> block, Moments<double> own) {
  for_bands(block, [&](const T* rows, auto height) {
    widen_range(rows, height, block.columns, own.count, own.low, own.high);
  });
}

template <class T>
void sum_powers(Matrix<const T> block, const double* middle, const double* shrink,
                Moments<double> own) {
  for_bands(block, [&](const T* rows, auto height) {
    add_powers(rows, height, block.columns, middle, shrink, own.mean, own.deviation);
  });
}

// The counts are of stored cells, until sum_powers has added the zeros.
inline void find_ranges(const SparseRows<double>& rows, Moments<double> own) {
  for (Index cell = 0; cell < rows.stored(); ++cell) {
    const Index at = rows.columns[cell];
    widen(rows.values[cell], own.count[at], own.low[at], own.high[at]);
  }
  for (Index at = 0; at < rows.width; ++at) {
    double unused = 0;
    widen(own.count[at] < rows.rows ? 0 : NAN, unused, own.low[at], own.high[at]);
  }
}

inline void sum_powers(const SparseRows<double>& rows, const double* middle, const double* shrink,
                       Moments<double> own) {
  for (Index at = 0; at < rows.width; ++at) {
    const double n_zeros = rows.rows - own.count[at], zero = n_zeros ? -middle[at] * shrink[at] : 0;
    own.count[at] = rows.rows;
    own.mean[at] = n_zeros * zero;
    own.deviation[at] = n_zeros * zero * zero;
  }
  for (Index cell = 0; cell < rows.stored(); ++cell) {
    const Index at = rows.columns[cell];
    add_powers((rows.values[cell] - middle[at]) * shrink[at], own.mean[at], own.deviation[at]);
  }
}

template <class Rows>
void summarise(const Rows& block, Matrix<double> out) {
  const Index columns = out.columns;
  const Moments<double> own(out);
  for (double* sums : {own.count, own.mean, own.deviation}) std::fill_n(sums, columns, 0.0);
  std::fill_n(own.low, columns, HUGE_VAL);
  std::fill_n(own.high, columns, -HUGE_VAL);
  find_ranges(block, own);
  std::vector<double> middle(columns), shrink(columns);
  for (Index column = 0; column < columns; ++column) {
    const double radius = own.high[column] / 2 - own.low[column] / 2;
    middle[column] = own.low[column] + radius;
    shrink[column] = 1 / maximum(radius, std::numeric_limits<double>::min());
  }
  sum_powers(block, middle.data(), shrink.data(), own);
  for (Index column = 0; column < columns; ++column) {
    if (own.count[column] == 0) continue;
    const double mapped_mean = own.mean[column] / own.count[column];
    const double variance = own.deviation[column] / own.count[column] - mapped_mean * mapped_mean;
    own.mean[column] = middle[column] + mapped_mean / shrink[column];
    own.deviation[column] = std::sqrt(maximum(variance, 0.0)) / shrink[column];
  }
}

}  // namespace

template <InstructionSet>
void merge_moments(Matrix<const double> blocks, Matrix<double> out) {
  const Index columns = out.columns;
  std::copy_n(blocks.data, kStatistics * columns, out.data);
  if (blocks.rows == kStatistics) return;
  const auto for_cells = [&](const auto& visit) {
    for (Index row = 0; row < blocks.rows; row += kStatistics) {
      const Moments<const double> block(blocks.slice(row, row + kStatistics));
      for (Index column = 0; column < columns; ++column) visit(block, column);
    }
  };
  const Moments<double> all(out);
  for (double* sums : {all.count, all.mean, all.deviation}) std::fill_n(sums, columns, 0.0);
  for_cells([&](const auto& block, Index at) {
    all.count[at] += block.count[at];
    all.low[at] = minimum(block.low[at], all.low[at]);
    all.high[at] = maximum(block.high[at], all.high[at]);
  });
  // In units of the range, from its low end, no square overflows and no offset cancels.
  const auto origin = [&](Index at) { return all.count[at] > 0 ? all.low[at] : 0.0; };
  const auto unit = [&](Index at) {
    return all.high[at] > all.low[at] ? all.high[at] / 2 - all.low[at] / 2 : 1.0;
  };
  const auto share = [&](const auto& block, Index at) {
    return block.count[at] / maximum(all.count[at], 1.0);
  };
  const auto offset = [&](const auto& block, Index at) {
    return (block.count[at] > 0 ? block.mean[at] / 2 - origin(at) / 2 : 0.0) / unit(at);
  };
  for_cells(
      [&](const auto& block, Index at) { all.mean[at] += share(block, at) * offset(block, at); });
  for_cells([&](const auto& block, Index at) {
    const double within = block.deviation[at] / unit(at),
                 between = offset(block, at) - all.mean[at];
    all.deviation[at] += share(block, at) * (within * within + 4 * (between * between));
  });
  for (Index at = 0; at < columns; ++at) {
    all.mean[at] = origin(at) + all.mean[at] * unit(at) + all.mean[at] * unit(at);
    all.deviation[at] = std::sqrt(all.deviation[at]) * unit(at);
  }
}

template <InstructionSet set, class T>
void column_moments(Matrix<const T> values, Matrix<double> out, Team& team) {
  constexpr Index kCachedCells = 1 << 15, kFewestRows = 128;
  const Index height = maximum(kFewestRows, kCachedCells / maximum<Index>(1, values.columns));
  const Index count = maximum<Index>(1, divide_up(values.rows, height));
  const Buffer<double> memory(count * kStatistics * values.columns);
  const Matrix<double> blocks{memory.data(), count * kStatistics, values.columns};
  team.for_each(count, [&](Index block, int) {
    summarise(values.slice(block * height, minimum(values.rows, (block + 1) * height)),
              blocks.slice(block * kStatistics, (block + 1) * kStatistics));
  });
  merge_moments<set>(blocks, out);
}

template <InstructionSet>
void sparse_moments(const SparseRows<double>& rows, Matrix<double> out) {
  summarise(rows, out);
}

template void sparse_moments<kCompiledSet>(const SparseRows<double>&, Matrix<double>);
template void merge_moments<kCompiledSet>(Matrix<const double>, Matrix<double>);
template void column_moments<kCompiledSet>(Matrix<const float>, Matrix<double>, Team&);
template void column_moments<kCompiledSet>(Matrix<const double>, Matrix<double>, Team&);

}  // namespace manifill
