#include "tables/scan.hpp"

#include <atomic>
#include <cmath>

#include "simd/vector.hpp"

namespace manifill {
namespace {

template <class T>
bool all_finite(const T* values, Index count) {
  constexpr int lanes = kLanes<T>;
  decltype(Vector<T>{} != 0) spoilt{};
  Index cell = 0;
  for (; cell + lanes <= count; cell += lanes) spoilt |= load(values + cell) * 0 != 0;
  return !lane_bits(spoilt) &&
         std::all_of(values + cell, values + count, [](T value) { return std::isfinite(value); });
}

}  // namespace

template <InstructionSet, class T>
NonFinite find_non_finite(Span<const T> values, Team& team) {
  std::atomic<bool> missing{false}, infinite{false};
  team.for_ranges(values.size, 1, [&](Index start, Index stop) {
    const T* first = values.data + start;
    const T* last = values.data + stop;
    if (all_finite(first, stop - start)) return;
    if (std::any_of(first, last, [](T value) { return std::isnan(value); })) missing = true;
    if (std::any_of(first, last, [](T value) { return std::isinf(value); })) infinite = true;
  });
  return {missing, infinite};
}

template NonFinite find_non_finite<kCompiledSet>(Span<const float>, Team&);
template NonFinite find_non_finite<kCompiledSet>(Span<const double>, Team&);

}  // namespace manifill
