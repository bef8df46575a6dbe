// Exact dot products of 16-bit integers, for *.simd.cpp files.
#pragma once

#include "infra/simd/vector.hpp"

namespace manifill {
namespace {

using Integers = Vector<std::int32_t>;
using Shorts = Vector<std::int16_t>;

using Word = std::int32_t;  // Two 16-bit integers, or four of 8 bits.

// Stands for a missing value among 16-bit integers.
constexpr std::int16_t kGap = INT16_MIN;

// Writes the nearest 16-bit integers, or kGap for NaN, and returns them in the lanes' low halves.
inline Integers store_rounded(Word* target, Vector<float> values) {
  values = maximum(values, broadcast<float>(kGap));
  // Adding 1.5 * 2^23 leaves the nearest integer in the low bits.
  const Integers low_bits = (Integers)(values + 0x1.8p23f) & 0xffff;
  const auto narrow = __builtin_convertvector(low_bits, Vector<std::int16_t, kLanes<float>>);
  std::memcpy(target, &narrow, sizeof narrow);
  return low_bits;
}

// Zero where either is kGap.
inline Shorts subtract_unless_gap(Shorts a, Shorts b) {
#if defined(MANIFILL_AVX512)
  const __m512i gap = _mm512_set1_epi16(kGap);
  const __mmask32 known =
      _mm512_mask_cmpneq_epi16_mask(_mm512_cmpneq_epi16_mask((__m512i)a, gap), (__m512i)b, gap);
  return (Shorts)_mm512_maskz_sub_epi16(known, (__m512i)a, (__m512i)b);
#else
  using Unsigned = Vector<std::uint16_t>;
  return (Shorts)((Unsigned)a - (Unsigned)b) & ~((a == kGap) | (b == kGap));
#endif
}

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

// As lane_bits(a > b). With AVX-512, gcc 12 would turn the comparison's bits into a vector and
// back.
inline unsigned bits_above(Integers a, Integers b) {
#if defined(MANIFILL_AVX512)
  return _mm512_cmpgt_epi32_mask((__m512i)a, (__m512i)b);
#else
  return lane_bits(a > b);
#endif
}

// The same for 32 or 64 values, where limits(position) gives a vector of theirs.
template <int count, class Limits>
MANIFILL_INLINE std::uint64_t bits_above(const std::int32_t* values, const Limits& limits) {
  std::uint64_t word = 0;
#if defined(MANIFILL_AVX2)
  // Packing is cheaper than taking each vector's bits.
  const auto pack = [&](int at) {
    return _mm256_packs_epi32((__m256i)(load(values + at) > limits(at)),
                              (__m256i)(load(values + at + 8) > limits(at + 8)));
  };
  for (int at = 0; at < count; at += 32) {
    const __m256i mixed = _mm256_packs_epi16(pack(at), pack(at + 16));
    const __m256i bytes =
        _mm256_permutevar8x32_epi32(mixed, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
    word |= std::uint64_t{static_cast<std::uint32_t>(_mm256_movemask_epi8(bytes))} << at;
  }
#else
  for (int at = 0; at < count; at += kLanes<Word>)
    word |= std::uint64_t{bits_above(load(values + at), limits(at))} << at;
#endif
  return word;
}

}  // namespace
}  // namespace manifill
