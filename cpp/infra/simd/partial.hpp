// Vectors from the end of an array and from wider lanes, for *.simd.cpp files.
#pragma once

#include "infra/simd/lanes.hpp"

namespace manifill {
namespace {

// Reads up to `count` values, and no memory beyond them. The other lanes are zero.
template <class T>
inline Vector<T> load_first(const T* source, Index count) {
  if (count >= kLanes<T>) return load(source);
#if defined(MANIFILL_AVX512) || defined(MANIFILL_AVX2)
  const int words = static_cast<int>(maximum<Index>(count, 0) * sizeof(T) / sizeof(float));
#endif
#if defined(MANIFILL_AVX512)
  return (Vector<T>)_mm512_maskz_loadu_epi32((1u << words) - 1, source);
#elif defined(MANIFILL_AVX2)
  const auto wanted = Vector<std::int32_t>{0, 1, 2, 3, 4, 5, 6, 7} < words;
  return (Vector<T>)_mm256_maskload_epi32(reinterpret_cast<const int*>(source), (__m256i)wanted);
#else
  Vector<T> values{};
  for (int lane = 0; lane < kLanes<T> - 1; ++lane) values[lane] = lane < count ? source[lane] : 0;
  return values;
#endif
}

inline Vector<double> load_first_double(const double* source, Index count) {
  return load_first(source, count);
}

inline Vector<double> load_first_double(const float* source, Index count) {
  if (count >= kLanes<double>) return load_double(source);
  float some[kLanes<float>];
  store(some, load_first(source, count));
  return load_double(some);
}

inline Vector<float> as_floats(Vector<double> low, Vector<double> high) {
#if defined(MANIFILL_AVX512)
  const __m512 half = _mm512_castps256_ps512(_mm512_maskz_cvtpd_ps(0xFF, low));
  return _mm512_maskz_insertf32x8(0xFFFF, half, _mm512_maskz_cvtpd_ps(0xFF, high), 1);
#elif defined(MANIFILL_AVX2)
  return _mm256_set_m128(_mm256_cvtpd_ps(high), _mm256_cvtpd_ps(low));
#else
  return Vector<float>{float(low[0]), float(low[1]), float(high[0]), float(high[1])};
#endif
}

}  // namespace
}  // namespace manifill
