// Dot products of 8-bit integers, for *.simd.cpp files.
//
// A lane of 32 bits holds four values. The instructions want one side unsigned, so its values are
// stored with kByteOffset added. Without VNNI, a lane's first two products are summed in its low 16
// bits and its last two in its high 16 bits. Those sums wrap around, so only their last values need
// to fit; but two products saturate, which limits the values to 90: 2 * 180 * 90 < 2^15.
#pragma once

#include "infra/simd/integer_dot.hpp"

namespace manifill {
namespace {

#if defined(MANIFILL_AVX512)
using ByteSum = std::uint32_t;
constexpr int kByteOffset = 127;
#else
using ByteSum = std::uint16_t;
constexpr int kByteOffset = 90;
#endif

#if defined(MANIFILL_AVX512)
inline Vector<ByteSum> add_byte_products(Vector<ByteSum> sums, Integers offset, Integers plain) {
  return (Vector<ByteSum>)_mm512_dpbusd_epi32((__m512i)sums, (__m512i)offset, (__m512i)plain);
}

inline Integers lane_totals(Vector<ByteSum> sums) { return (Integers)sums; }
#elif defined(MANIFILL_AVX2)
inline Vector<ByteSum> add_byte_products(Vector<ByteSum> sums, Integers offset, Integers plain) {
  return sums + (Vector<ByteSum>)_mm256_maddubs_epi16((__m256i)offset, (__m256i)plain);
}

inline Integers lane_totals(Vector<ByteSum> sums) {
  return add_pair_products(Integers{}, (Integers)sums, broadcast(0x10001));
}
#endif

// Writes the lowest byte of each lane.
inline void store_low_bytes(void* target, Integers values) {
#if defined(MANIFILL_AVX2)
  // gcc 12 would move them one by one.
  const auto words = (Integers)_mm256_shuffle_epi8((__m256i)values, _mm256_set1_epi32(0x0c080400));
  const Vector<std::int32_t, 2> bytes{words[0], words[4]};
#else
  const auto bytes = __builtin_convertvector(values, Vector<std::uint8_t, kLanes<std::int32_t> >);
#endif
  std::memcpy(target, &bytes, sizeof bytes);
}

}  // namespace
}  // namespace manifill
