#include "synthesis/rounding.hpp"

#include "simd/vector.hpp"

namespace manifill {
namespace {

template <class T>
void settle_row(T* __restrict row, Matrix<const T> limits, Key row_key) {
  const T *low = limits.row(0), *high = limits.row(1), *whole = limits.row(2);
  for (Index column = 0; column < limits.columns; ++column) {
    const T rounded = round_at_random(row[column], row_key, column);
    const T value = whole[column] != 0 ? rounded : row[column];
    row[column] = minimum(high[column], maximum(low[column], value));
  }
}

}  // namespace

template <InstructionSet, class T>
void round_and_limit(Matrix<T> values, Matrix<const T> limits, Key key, Index start, Team& team) {
  team.for_ranges(values.rows, values.columns, [&](Index from, Index to) {
    for (Index row = from; row < to; ++row) {
      settle_row(values.row(row), limits, derive(key, start + row));
    }
  });
}

template void round_and_limit<kCompiledSet>(Matrix<float>, Matrix<const float>, Key, Index, Team&);
template void round_and_limit<kCompiledSet>(Matrix<double>, Matrix<const double>, Key, Index,
                                            Team&);

}  // namespace manifill
