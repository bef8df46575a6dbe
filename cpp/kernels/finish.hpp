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

#include "infra/simd/exponential.hpp"
#include "kernels/gram.hpp"
#include "kernels/tile.hpp"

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

// Writes up to `count` columns of a tile, from column `first` of the targets on.
template <class T, int height>
MANIFILL_INLINE void write_tile(Tile<T, height>& tile, T* const* targets, Index first,
                                Index count) {
  if (count >= kPanelWidth<T>) {
    return tile.each([&](Vector<T> values, int row, int column) {
      store(targets[row] + first + column, values);
    });
  }
  T values[height][kPanelWidth<T>];
  tile.write(values[0]);
  for (int row = 0; row < height; ++row) std::copy_n(values[row], count, targets[row] + first);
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

  // Finishes `count` columns of `height` rows, a tile at a time, while it is still in registers.
  // products(column) is the tile that starts there. The columns' h are padded to whole tiles.
  // direct(row, column) is that pair's squared distance after scaling.
  template <int height, class Products, class Direct>
  void strip(const double (&row_halves)[height], const T* column_halves, Index count,
             const Products& products, const Direct& direct, T* const* targets) const {
    T own[height], trusted[height];
    const bool uses_distance = kernel_.uses_distance();
    bool near_centre = true;
    for (int row = 0; row < height; ++row) {
      own[row] = row_halves[row];
      trusted[row] = uses_distance ? highest_trusted_exponent(row_halves[row]) : 1;
      near_centre &= trusted[row] > 0;
    }
    const auto arguments = [&](Index first) MANIFILL_INLINE_LAMBDA {
      Tile<T, height> tile = products(first);
      if (!uses_distance) return tile;
      tile.each([&](Vector<T>& value, int row, int column) {
        value -= own[row] + load(column_halves + first + column);
      });
      // From such rows only a far column can overflow, and NaN then gives the right value, zero.
      if (near_centre) return tile;
      auto all_trusted = Vector<T>{} == 0;
      tile.each([&](Vector<T> value, int row, int) { all_trusted &= value <= trusted[row]; });
      if (lane_bits(~all_trusted)) {
        T exponents[height][kPanelWidth<T>];
        tile.write(exponents[0]);
        recompute(exponents, trusted, Range{0, count}.part(first, kPanelWidth<T>), direct);
        tile.read(exponents[0]);
      }
      return tile;
    };
    apply(arguments, count, targets);
  }

  // arguments(column) is a tile of exponents if the kernel uses distances, else of dot products.
  template <class Arguments>
  void apply(const Arguments& arguments, Index count, T* const* targets) const {
    const auto write = [&](const auto& shape) {
      for (Index first = 0; first < count; first += kPanelWidth<T>) {
        auto tile = arguments(first);
        shape(tile);
        write_tile(tile, targets, first, count - first);
      }
    };
    const auto write_each = [&](const auto& shape) {
      write([&](auto& tile) {
        tile.each([&](Vector<T>& value, int, int) { value = shape(value); });
      });
    };
    const T offset = kernel_.offset;
    switch (kernel_.shape) {
      case Shape::linear:
        return write([](auto&) {});
      case Shape::polynomial:
        return write_each(
            [&](Vector<T> product) { return power(product + offset, kernel_.degree); });
      case Shape::sigmoid:
        return write_each([&](Vector<T> product) { return tanh(product + offset); });
      case Shape::rbf:
        // Zero times a gap that overflowed would be NaN.
        if (kernel_.gamma == 0) return write_each([](Vector<T>) { return broadcast<T>(1); });
        return write([](auto& tile) MANIFILL_INLINE_LAMBDA { capped_exp2<T>(tile.vectors); });
      case Shape::squared_distance:
        return write_each([](Vector<T> exponent) { return -exponent; });
    }
  }

  typename SourceGram<T>::RowFacts facts(double half) const {
    if (kernel_.uses_distance()) return {1, kRoundoff<T> + std::min(kTolerance<T>, slack(half))};
    T diagonal = 0, *target = &diagonal;
    apply([&](Index) { return Tile<T, 1>{{broadcast<T>(2 * half)}}; }, 1, &target);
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

  template <int height, class Direct>
  [[gnu::noinline]] static void recompute(T (&exponents)[height][kPanelWidth<T>], const T* trusted,
                                          Range columns, const Direct& direct) {
    // One mask for several rows, as each loop over bits ends on a branch that cannot be foreseen.
    constexpr int width = kPanelWidth<T>, together = 64 / width;
    for (int top = 0; top < height; top += together) {
      std::uint64_t bits = 0;
      for (int row = top; row < std::min(height, top + together); ++row) {
        for (int first = 0; first < width; first += kLanes<T>) {
          const std::uint64_t doubted = lane_bits(~(load(exponents[row] + first) <= trusted[row]));
          bits |= doubted << ((row - top) * width + first);
        }
      }
      for (; bits; bits &= bits - 1) {
        const int row = top + __builtin_ctzll(bits) / width, column = __builtin_ctzll(bits) % width;
        if (column < columns.size())
          exponents[row][column] = -direct(row, columns.start + column) / 2;
      }
    }
  }

  Kernel kernel_;
  double relative_error_;
};

}  // namespace
}  // namespace manifill
