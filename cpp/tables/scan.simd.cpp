#include "tables/scan.hpp"

#include <cmath>
#include <limits>

#include "infra/simd/vector.hpp"

namespace manifill {

template <InstructionSet, class T>
ScanFlags scan_line(const char* __restrict cells, Index count, char* __restrict copy) {
  // Flags as wide as the values make the simplest vector code.
  std::conditional_t<sizeof(T) == 4, std::int32_t, std::int64_t> missing = 0, infinite = 0;
  for (Index at = 0; at < count; ++at) {
    T value;
    std::memcpy(&value, cells + at * sizeof value, sizeof value);
    if (copy) std::memcpy(copy + at * sizeof value, &value, sizeof value);
    missing |= value != value ? -1 : 0;
    infinite |= std::abs(value) == std::numeric_limits<T>::infinity() ? -1 : 0;
  }
  return (missing ? kMissing : 0) | (infinite ? kInfinite : 0);
}

template ScanFlags scan_line<kCompiledSet, float>(const char*, Index, char*);
template ScanFlags scan_line<kCompiledSet, double>(const char*, Index, char*);

}  // namespace manifill
