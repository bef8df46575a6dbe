// Exact dot products of 16-bit integers, for *.simd.cpp files.
#pragma once

#include "simd/vector.hpp"

namespace manifill {
namespace {

using Integers = Vector<std::int32_t>;

// Each lane of a and b holds a pair of 16-bit integers. Adds the pairs' dot product to sum's lane.
inline Integers add_pair_products(Integers sum, Integers a, Integers b) {
#if defined(MANIFILL_AVX512)
  return (Integers)_mm512_dpwssd_epi32((__m512i)sum, (__m512i)a, (__m512i)b);
#elif defined(MANIFILL_AVX2)
  return sum + (Integers)_mm256_madd_epi16((__m256i)a, (__m256i)b);
#elif defined(__x86_64__)
  return sum + (Integers)_mm_madd_epi16((__m128i)a, (__m128i)b);
#elif defined(__aarch64__)
  const int16x8_t left = (int16x8_t)a, right = (int16x8_t)b;
  return sum + (Integers)vpaddq_s32(vmull_s16(vget_low_s16(left), vget_low_s16(right)),
                                    vmull_high_s16(left, right));
#else
  const auto low = [](Integers pairs) { return ((pairs & 0xffff) ^ 0x8000) - 0x8000; };
  return sum + low(a) * low(b) + (a >> 16) * (b >> 16);
#endif
}

}  // namespace
}  // namespace manifill
