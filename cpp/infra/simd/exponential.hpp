// A vector exponential, for *.simd.cpp files.
#pragma once

#include <iterator>
#include <limits>
#include <type_traits>

#include "infra/simd/vector.hpp"

namespace manifill {
namespace {

// Chebyshev fits of 2^x on [-1/2, 1/2], highest power first, good to 2e-7 and 5e-16.
constexpr float kPowerOfTwoFloat[] = {1.33813025e-3f, 9.66636852e-3f, 5.55038101e-2f,
                                      2.40223490e-1f, 6.93147181e-1f, 1.0f};
constexpr double kPowerOfTwoDouble[] = {7.070977866508138e-09,
                                        1.0205905413765595e-07,
                                        1.3215451633221434e-06,
                                        1.5252672924850737e-05,
                                        0.00015403530424776529,
                                        0.0013333558200794592,
                                        0.009618129107618665,
                                        0.05550410866465167,
                                        0.24022650695910075,
                                        0.6931471805599462,
                                        1.0};

template <class T>
constexpr auto& power_of_two_terms() {
  if constexpr (sizeof(T) == 4) {
    return kPowerOfTwoFloat;
  } else {
    return kPowerOfTwoDouble;
  }
}

// Replaces each x by 2^min(x, 0), which is exactly 1 at 0, and exactly 0 below the normal numbers
// and for NaN. One polynomial is a long chain of dependent steps, so several vectors go through it
// side by side.
template <class T, int count>
MANIFILL_INLINE void capped_exp2_side_by_side(Vector<T>* values) {
  using Bits = Vector<std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>>;
  constexpr auto& terms = power_of_two_terms<T>();
  constexpr int term_count = std::size(terms);
  constexpr int fraction_bits = std::numeric_limits<T>::digits - 1;
  constexpr T bias = std::numeric_limits<T>::max_exponent - 1;
  // Adding this rounds to a whole number, and leaves its biased exponent in the lowest bits.
  constexpr T shifter = T(std::uint64_t{1} << fraction_bits) + bias;

  Vector<T> fractions[count], whole_powers[count];
#pragma GCC unroll 8
  for (int part = 0; part < count; ++part) {
    const Vector<T> x = minimum(maximum(values[part], broadcast(-bias)), Vector<T>{});
    const Vector<T> shifted = x + shifter;
    fractions[part] = x - (shifted - shifter);
    whole_powers[part] = (Vector<T>)((Bits)shifted << fraction_bits);
    values[part] = broadcast(terms[0]);
  }
#pragma GCC unroll 16
  for (int term = 1; term < term_count; ++term) {
#pragma GCC unroll 8
    for (int part = 0; part < count; ++part)
      values[part] = multiply_add(values[part], fractions[part], broadcast(terms[term]));
  }
#pragma GCC unroll 8
  for (int part = 0; part < count; ++part) values[part] *= whole_powers[part];
}

template <class T, int count>
MANIFILL_INLINE void capped_exp2(Vector<T> (&values)[count]) {
  constexpr int together = count % 6 == 0 ? 6 : count;  // more would not fit in the registers
#pragma GCC unroll 4
  for (int first = 0; first < count; first += together)
    capped_exp2_side_by_side<T, together>(values + first);
}

}  // namespace
}  // namespace manifill
