#include "synthesis/rounding.hpp"

#include "simd/vector.hpp"

namespace manifill {
namespace {

// As many columns as one vector of random bits serves.
constexpr Index kChunk = kLanes<std::uint32_t>;

template <class T>
inline void settle(const T* row, Index first, Index count, Matrix<const T> limits, Key row_key,
                   T* out) {
  const T *low = limits.row(0) + first, *high = limits.row(1) + first;
  const T* whole = limits.row(2) + first;
  T settled[kChunk];  // `out` may be the row itself
  const auto first_column = static_cast<std::uint32_t>(first);
#pragma GCC unroll 1
  for (std::uint32_t at = 0; at < count; ++at) {
    const T drawn = row[first + at];
    const T rounded = round_at_random(drawn, row_key, first_column + at);
    settled[at] = minimum(high[at], maximum(low[at], whole[at] != 0 ? rounded : drawn));
  }
  std::memcpy(out, settled, count * sizeof(T));
}

template <class T>
void settle_row(T* row, Matrix<const T> limits, Key row_key) {
  const Index last = limits.columns - kChunk;
  if (last < 0) return settle(row, 0, limits.columns, limits, row_key, row);
  T tail[kChunk];  // overlaps the chunk before it
  settle(row, last, kChunk, limits, row_key, tail);
  for (Index first = 0; first < last; first += kChunk) {
    settle(row, first, kChunk, limits, row_key, row + first);
  }
  std::memcpy(row + last, tail, sizeof tail);
}

}  // namespace

template <InstructionSet, class T>
void round_and_limit(Matrix<T> values, const Rounding<T>& rounding, Index start) {
  const auto [limits, key] = rounding;
  for (Index row = 0; row < values.rows; ++row) {
    settle_row(values.row(row), limits, derive(key, start + row));
  }
}

template void round_and_limit<kCompiledSet>(Matrix<float>, const Rounding<float>&, Index);
template void round_and_limit<kCompiledSet>(Matrix<double>, const Rounding<double>&, Index);

}  // namespace manifill
