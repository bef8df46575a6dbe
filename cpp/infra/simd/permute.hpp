// Picks lanes by values that are known only at run time, for *.simd.cpp files.
#pragma once

#include "infra/simd/integer_dot.hpp"

namespace manifill {
namespace {

// Writes the lanes whose bits are set, in order and nothing more, and returns their end.
MANIFILL_INLINE std::int32_t* store_chosen(std::int32_t* target, Integers values, unsigned bits) {
#if defined(MANIFILL_AVX512)
  // Some processors take far longer to compress straight into memory.
  const int count = __builtin_popcount(bits);
  _mm512_mask_storeu_epi32(target, (1u << count) - 1,
                           _mm512_maskz_compress_epi32(bits, (__m512i)values));
  return target + count;
#elif defined(MANIFILL_AVX2)
  // For each set of bits, the numbers of its lanes, four bits each.
  static constexpr auto kChosenLanes = [] {
    struct {
      std::int32_t of[256];
    } lanes{};
    for (int set = 1; set < 256; ++set)
      lanes.of[set] = lanes.of[set & (set - 1)] << 4 | __builtin_ctz(set);
    return lanes;
  }();
  const Integers lanes{0, 1, 2, 3, 4, 5, 6, 7}, chosen = kChosenLanes.of[bits] >> 4 * lanes;
  const int count = __builtin_popcount(bits);
  _mm256_maskstore_epi32(target, (__m256i)(lanes < count),
                         _mm256_permutevar8x32_epi32((__m256i)values, (__m256i)chosen));
  return target + count;
#else
  std::int32_t unwanted;
  for (int lane = 0; lane < kLanes<std::int32_t>; ++lane, bits >>= 1) {
    *(bits & 1 ? target : &unwanted) = values[lane];
    target += bits & 1;
  }
  return target;
#endif
}

// Writes up to `count` values, which is positive, and no memory beyond them.
template <class T>
MANIFILL_INLINE void store_first(T* target, Vector<T> values, std::int64_t count) {
  if (count >= kLanes<T>) return store(target, values);
#if defined(MANIFILL_AVX512)
  _mm512_mask_storeu_epi32(target, (1u << count) - 1, (__m512i)values);
#else
  for (int lane = 0; lane < count; ++lane) target[lane] = values[lane];
#endif
}

// So many bits number a vector's lanes.
constexpr int kLookUpBits = __builtin_ctz(kLanes<float>);

// For each lane, the table's value at the lowest kLookUpBits of its place.
MANIFILL_INLINE Vector<float> look_up(Vector<float> table, Integers places) {
#if defined(MANIFILL_AVX512)
  return _mm512_maskz_permutexvar_ps(0xFFFF, (__m512i)places, table);
#elif defined(MANIFILL_AVX2)
  return _mm256_permutevar8x32_ps(table, (__m256i)places);
#else
  const auto of_pair = [&](int first) {
    return (places & 1) != 0 ? broadcast(table[first + 1]) : broadcast(table[first]);
  };
  return (places & 2) != 0 ? of_pair(2) : of_pair(0);
#endif
}

}  // namespace
}  // namespace manifill
