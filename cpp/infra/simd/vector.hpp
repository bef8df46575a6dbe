// The thin vector layer, for *.simd.cpp files. Arithmetic, comparisons and `mask ? a : b` come
// from the compiler's vector extensions; intrinsics stay inside this folder.
#pragma once

#include <cstdint>
#include <cstring>

#include "infra/simd/dispatch.hpp"

#if defined(__x86_64__)
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

// For code whose vectors must stay in registers, which a call would send through memory.
#define MANIFILL_INLINE_LAMBDA __attribute__((always_inline))
#define MANIFILL_INLINE inline MANIFILL_INLINE_LAMBDA

namespace manifill {
namespace {

#if defined(MANIFILL_AVX512)
constexpr InstructionSet kCompiledSet = InstructionSet::avx512;
constexpr int kVectorBytes = 64;
#elif defined(MANIFILL_AVX2)
constexpr InstructionSet kCompiledSet = InstructionSet::avx2;
constexpr int kVectorBytes = 32;
#else
constexpr InstructionSet kCompiledSet = InstructionSet::baseline;
constexpr int kVectorBytes = 16;
#endif

template <class T, int lanes>
struct VectorOf {
  typedef T type __attribute__((vector_size(lanes * sizeof(T))));
};

template <class T>
constexpr int kLanes = kVectorBytes / sizeof(T);

template <class T, int lanes = kLanes<T>>
using Vector = typename VectorOf<T, lanes>::type;

template <class T>
inline Vector<T> load(const T* source) {
  Vector<T> value;
  std::memcpy(&value, source, sizeof value);
  return value;
}

template <class T>
inline void store(T* target, Vector<T> value) {
  std::memcpy(target, &value, sizeof value);
}

template <class T>
inline Vector<T> broadcast(T value) {
  return value - Vector<T>{};  // Unlike adding zero, this keeps -0.0 and compiles to nothing.
}

template <class V>
inline V minimum(V a, V b) {
  return a < b ? a : b;
}

template <class V>
inline V maximum(V a, V b) {
  return a > b ? a : b;
}

// These mean the same as the above, but gcc 12 takes two instructions unless it is given the one.
#if defined(MANIFILL_AVX2)
inline Vector<float> minimum(Vector<float> a, Vector<float> b) { return _mm256_min_ps(a, b); }
inline Vector<float> maximum(Vector<float> a, Vector<float> b) { return _mm256_max_ps(a, b); }
inline Vector<double> minimum(Vector<double> a, Vector<double> b) { return _mm256_min_pd(a, b); }
inline Vector<double> maximum(Vector<double> a, Vector<double> b) { return _mm256_max_pd(a, b); }
#elif defined(MANIFILL_AVX512)
inline Vector<float> minimum(Vector<float> a, Vector<float> b) {
  return _mm512_maskz_min_ps(0xFFFF, a, b);
}
inline Vector<float> maximum(Vector<float> a, Vector<float> b) {
  return _mm512_maskz_max_ps(0xFFFF, a, b);
}
inline Vector<double> minimum(Vector<double> a, Vector<double> b) {
  return _mm512_maskz_min_pd(0xFF, a, b);
}
inline Vector<double> maximum(Vector<double> a, Vector<double> b) {
  return _mm512_maskz_max_pd(0xFF, a, b);
}
#endif

// a * b + c, fused where the processor can: its last bit differs between instruction sets.
inline Vector<float> multiply_add(Vector<float> a, Vector<float> b, Vector<float> c) {
#if defined(MANIFILL_AVX512)
  return _mm512_fmadd_ps(a, b, c);
#elif defined(MANIFILL_AVX2)
  return _mm256_fmadd_ps(a, b, c);
#elif defined(__aarch64__)
  return vfmaq_f32(c, a, b);
#else
  return a * b + c;
#endif
}

inline Vector<double> multiply_add(Vector<double> a, Vector<double> b, Vector<double> c) {
#if defined(MANIFILL_AVX512)
  return _mm512_fmadd_pd(a, b, c);
#elif defined(MANIFILL_AVX2)
  return _mm256_fmadd_pd(a, b, c);
#elif defined(__aarch64__)
  return vfmaq_f64(c, a, b);
#else
  return a * b + c;
#endif
}

// Bit i is set where lane i of a comparison of 4-byte or 8-byte lanes is true.
template <class Mask>
inline unsigned lane_bits(Mask mask) {
  constexpr int lanes = sizeof mask / sizeof mask[0];
  static_assert(sizeof mask == kVectorBytes && sizeof mask[0] >= 4);
#if defined(MANIFILL_AVX512)
  return lanes == 16 ? _mm512_movepi32_mask((__m512i)mask) : _mm512_movepi64_mask((__m512i)mask);
#elif defined(MANIFILL_AVX2)
  return lanes == 8 ? _mm256_movemask_ps((__m256)mask) : _mm256_movemask_pd((__m256d)mask);
#elif defined(__x86_64__)
  return lanes == 4 ? _mm_movemask_ps((__m128)mask) : _mm_movemask_pd((__m128d)mask);
#else
  unsigned bits = 0;
  for (int lane = 0; lane < lanes; ++lane) bits |= mask[lane] & (1u << lane);
  return bits;
#endif
}

}  // namespace
}  // namespace manifill
