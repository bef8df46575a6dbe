// Turns dot products into kernel values, for *.simd.cpp files.
//
// Points are scaled so that the RBF kernel is 2^e, with e = x.y - h(x) - h(y) and h(x) = x.x / 2.
// That expanded form runs on the register tile, but it cancels. Its rounding error is at most
// about slack = c u 2h(x), where u is the unit roundoff and c grows as the root of the number of
// terms in one sum (as independent roundings do). h(y) need not appear: h(y) <= 2h(x) + 2|e|, and
// an error proportional to |e| does no harm to 2^e. A kernel value is then wrong by at most
// slack * 2^(e + slack), which is within the tolerance wherever
//
//     e <= log2(tolerance / slack) - slack.
//
// Each pair above that line, or whose e overflowed, is computed again from the differences of the
// original coordinates. For centred data of ordinary spread there are none; otherwise they are the
// pairs that lie close together and far from the centre.
#pragma once

#include <cmath>

#include "kernels/gram.hpp"
#include "kernels/tile.hpp"
#include "simd/exponential.hpp"

namespace manifill {
namespace {

constexpr double kLog2E = 1.4426950408889634;

// What the last step costs, in multiply-adds.
constexpr Index kFinishCost = 16;

template <class T>
constexpr double kRoundoff = std::numeric_limits<T>::epsilon() / 2;

// Absolute for the RBF kernel, relative for squared distances.
template <class T>
constexpr double kTolerance = sizeof(T) == 4 ? 5e-6 : 1e-11;

// Copies values, which are padded to whole vectors, through change(array of vectors). It writes
// nothing past count.
template <class T, class Change>
inline void transform(const T* values, Index count, T* target, const Change& change) {
  constexpr int lanes = kLanes<T>, together = 4;
  Index position = 0;
  for (; position + together * lanes <= count; position += together * lanes) {
    Vector<T> group[together];
    for (int part = 0; part < together; ++part)
      group[part] = load(values + position + part * lanes);
    change(group);
    for (int part = 0; part < together; ++part)
      store(target + position + part * lanes, group[part]);
  }
  for (; position < count; position += lanes) {
    Vector<T> single[] = {load(values + position)};
    change(single);
    if (position + lanes <= count) {
      store(target + position, single[0]);
    } else {
      std::memcpy(target + position, single, (count - position) * sizeof(T));
    }
  }
}

template <class T>
class Finish {
 public:
  // terms: the most that a dot product has.
  Finish(Kernel kernel, Index terms)
      : kernel_(kernel),
        relative_error_(kRoundoff<T> * (3 + std::sqrt(std::min(terms, kTileDepth)) +
                                        std::sqrt(terms / kTileDepth))) {}

  // What coordinates are multiplied by before their dot products are taken.
  double scale() const {
    if (kernel_.shape == Shape::linear) return 1;
    if (kernel_.shape == Shape::squared_distance) return std::sqrt(2.0);
    return std::sqrt(kernel_.gamma) * (kernel_.shape == Shape::rbf ? std::sqrt(2 * kLog2E) : 1);
  }

  // Finishes one row of a block. `products` and `halves` (the columns' h) are padded to whole
  // vectors. direct(column) is that pair's squared distance after scaling.
  template <class Direct>
  void row(T* products, double half, const T* halves, Index count, const Direct& direct,
           T* target) const {
    if (kernel_.uses_distance()) to_exponents(products, half, halves, count, direct);
    apply(products, count, target);
  }

  // From exponents if the kernel uses distances, else from dot products.
  void apply(const T* values, Index count, T* target) const {
    const auto write = [&](const auto& shape) {
      transform(values, count, target, [&](auto& group) {
        for (Vector<T>& value : group) value = shape(value);
      });
    };
    const T offset = kernel_.offset;
    switch (kernel_.shape) {
      case Shape::linear:
        return write([](Vector<T> product) { return product; });
      case Shape::polynomial:
        return write([&](Vector<T> product) { return power(product + offset, kernel_.degree); });
      case Shape::sigmoid:
        return write([&](Vector<T> product) { return tanh(product + offset); });
      case Shape::rbf:
        return transform(values, count, target, [](auto& exponents) { capped_exp2<T>(exponents); });
      case Shape::squared_distance:
        return write([](Vector<T> exponent) { return -exponent; });
    }
  }

  typename SourceGram<T>::RowFacts facts(double half) const {
    if (kernel_.uses_distance()) return {1, kRoundoff<T> + std::min(kTolerance<T>, slack(half))};
    const T product[kLanes<T>] = {T(2 * half)};
    T diagonal;
    apply(product, 1, &diagonal);
    if (kernel_.shape == Shape::sigmoid) return {diagonal, relative_error_ + slack(half)};
    const int degree = kernel_.shape == Shape::polynomial ? kernel_.degree : 1;
    return {diagonal, degree * relative_error_ * std::abs(diagonal)};
  }

 private:
  static Vector<T> power(Vector<T> base, int exponent) {
    Vector<T> result = broadcast<T>(1);
    for (; exponent > 0; exponent /= 2, base *= base) {
      if (exponent % 2) result *= base;
    }
    return result;
  }

  static Vector<T> tanh(Vector<T> x) {
    Vector<T> decay[] = {minimum(x, -x) * T(2 * kLog2E)};
    capped_exp2<T>(decay);
    const Vector<T> size = (1 - decay[0]) / (1 + decay[0]);
    return x < 0 ? -size : size;
  }

  double slack(double half) const { return relative_error_ * 2 * std::abs(half); }

  T highest_trusted_exponent(double half) const {
    const double error = slack(half);
    if (kernel_.shape == Shape::squared_distance) return -error / kTolerance<T>;
    return error < kTolerance<T> ? 1 : std::log2(kTolerance<T> / error) - error;
  }

  template <class Direct>
  void to_exponents(T* values, double half, const T* halves, Index count,
                    const Direct& direct) const {
    const T own = half, trusted = highest_trusted_exponent(half);
    auto all_trusted = Vector<T>{} == 0;
    for (Index column = 0; column < count; column += kLanes<T>) {
      const Vector<T> exponent = load(values + column) - (own + load(halves + column));
      all_trusted &= exponent <= trusted;
      store(values + column, exponent);
    }
    if (!lane_bits(~all_trusted)) return;
    for (Index first = 0; first < count; first += kLanes<T>) {
      for (unsigned bits = lane_bits(~(load(values + first) <= trusted)); bits; bits &= bits - 1) {
        const Index column = first + __builtin_ctz(bits);
        if (column < count) values[column] = -direct(column) / 2;
      }
    }
  }

  Kernel kernel_;
  double relative_error_;
};

}  // namespace
}  // namespace manifill
