// Kernel values of dense rows, one pair at a time, for *.simd.cpp files.
#pragma once

#include "infra/simd/lanes.hpp"
#include "kernels/finish.hpp"

namespace manifill {
namespace {

template <class Input>
inline double scaled_squared_distance(const Input* a, const Input* b, Index count, double scale) {
  return sum_of_products(count, [&](const auto& read) {
    const Vector<double> gap = (read(a) - read(b)) * scale;
    return std::array{gap, gap};
  });
}

// Up to this many rows on one side, packing the other side for the tile takes longer.
constexpr Index kMostRowsForDirect = 4;

template <class T, class Input>
class DirectGram final : public SourceGram<T> {
 public:
  DirectGram(Matrix<const Input> left, Matrix<const Input> right, Kernel kernel)
      : left_(left),
        right_(right),
        finish_(kernel, left.columns),
        uses_distance_(kernel.uses_distance()),
        scale_(finish_.scale()) {}

  std::unique_ptr<Columns<T>> against(Positions columns, Team&) const override {
    return std::make_unique<Picked>(*this, columns);
  }

  Index cost() const override { return 4 * left_.columns + kGatherCost + kFinishCost; }

  typename SourceGram<T>::RowFacts facts(Index row) const override {
    return finish_.facts(argument(left_.row(row), left_.row(row)) / 2);
  }

 private:
  double argument(const Input* a, const Input* b) const {
    if (uses_distance_) return -scaled_squared_distance(a, b, left_.columns, scale_) / 2;
    return sum_of_products(left_.columns, [&](const auto& read) {
      return std::array{read(a) * scale_, read(b) * scale_};
    });
  }

  class Picked final : public Columns<T> {
   public:
    Picked(const DirectGram& gram, Positions columns) : gram_(gram), columns_(columns) {}

    // The block is finished as one row, so that a single column also fills the vectors.
    void fill(Positions rows, Range columns, T* const* targets) const override {
      T values[kMostRowsForDirect * kBlockColumns<T>], *next = values;
      for (const Index row : rows) {
        for (const Index column : slice(columns_, columns))
          *next++ = gram_.argument(gram_.left_.row(row), gram_.right_.row(column));
      }
      const Index count = next - values;
      std::fill(next, values + round_up(count, kPanelWidth<T>), 0);
      next = values;
      gram_.finish_.apply(tiles_of(values), count, &next);
      for (Index row = 0; row < rows.size; ++row)
        std::copy_n(values + row * columns.size(), columns.size(), targets[row]);
    }

   private:
    const DirectGram& gram_;
    Positions columns_;
  };

  Matrix<const Input> left_;
  Matrix<const Input> right_;
  Finish<T> finish_;
  bool uses_distance_;
  double scale_;
};

}  // namespace
}  // namespace manifill
