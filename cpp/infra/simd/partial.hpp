// Vectors from the end of an array and from wider lanes, for *.simd.cpp files.
#pragma once

#include "infra/simd/vector.hpp"
#include "infra/views.hpp"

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

// One vector of floats from as many lanes of floats or doubles.
inline Vector<float> as_floats(const Vector<float>* values) { return *values; }

inline Vector<float> as_floats(const Vector<double>* values) {
  Vector<float> narrow;
  for (int lane = 0; lane < kLanes<float>; ++lane) {
    narrow[lane] = static_cast<float>(values[lane / kLanes<double>][lane % kLanes<double>]);
  }
  return narrow;
}

}  // namespace
}  // namespace manifill
