#include "tables/scan.hpp"

#include "infra/simd/vector.hpp"

namespace manifill {

template <InstructionSet, class T>
ScanFlags scan_line(const char* cells, Index count) {
  decltype(Vector<T>{} != 0) missing{}, infinite{};
  const auto visit = [&](Index at, Index length) {
    Vector<T> values{};
    std::memcpy(&values, cells + at, length);
    missing |= values != values;
    // values - values is 0 unless a value is NaN or infinite.
    infinite |= (values - values != 0) ^ (values != values);
  };
  const Index bytes = count * sizeof(T);
  if (bytes < kVectorBytes) {
    visit(0, bytes);
  } else {
    for (Index at = 0; at < bytes - kVectorBytes; at += kVectorBytes) visit(at, kVectorBytes);
    visit(bytes - kVectorBytes, kVectorBytes);  // overlaps the vector before it
  }
  return (lane_bits(missing) ? kMissing : 0) | (lane_bits(infinite) ? kInfinite : 0);
}

template ScanFlags scan_line<kCompiledSet, float>(const char*, Index);
template ScanFlags scan_line<kCompiledSet, double>(const char*, Index);

}  // namespace manifill
