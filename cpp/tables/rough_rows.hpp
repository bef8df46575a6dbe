// A float32 copy of rows with gaps, which rules most of them out at twice the width. For
// *.simd.cpp files.
//
// Rows are centred, and scaled to a length of at most 1. Rounding moves a cell by at most 2^-24 of
// its size, and so a distance by at most 2^-23. Summing n squares adds a relative error of
// (n + 3) 2^-24; what underflows is far smaller than either.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "infra/buffer.hpp"
#include "infra/simd/vector.hpp"

namespace manifill {
namespace {

class RoughRows {
 public:
  static constexpr int kVectors = 8;
  static constexpr Index kGroupRows = kVectors * kLanes<float>;
  // A group's column holds its negated values and then ones, both with 0 in the gaps.
  static constexpr Index kColumnCells = 2 * kGroupRows;

  struct Cell {
    Index offset;  // of its column in a group
    float value;
  };

  // `unit` must keep squares finite. There is room for `places` rows, which `place` fills.
  template <class T>
  RoughRows(Matrix<const T> rows, Matrix<const T> queries, double unit, Index places)
      : unit_(unit),
        widening_(std::exp2(0x1p-22 * (rows.columns + 8))),
        centres_(rows.columns, NAN),
        cells_(2 * round_up(places, kGroupRows) * rows.columns) {
    std::fill_n(cells_.data(), 2 * round_up(places, kGroupRows) * rows.columns, 0.0f);
    double longest = 0;
    for (const Matrix<const T>& matrix : {rows, queries}) {
      for (Index row = 0; row < matrix.rows; ++row)
        longest = std::max(longest, survey(matrix.row(row)));
    }
    scale_ = 1 / std::max(std::sqrt(longest), 0x1p-400);
  }

  template <class T>
  void place(const T* row, Index at) const {
    float* cells = &cells_[at / kGroupRows * kColumnCells * columns() + at % kGroupRows];
    for (Index column = 0; column < columns(); ++column) {
      if (row[column] != row[column]) continue;
      cells[column * kColumnCells] = -rough(row, column);
      cells[column * kColumnCells + kGroupRows] = 1;
    }
  }

  template <class T>
  std::vector<Cell> cells_of(const T* query) const {
    std::vector<Cell> cells;
    cells.reserve(columns());
    for (Index column = 0; column < columns(); ++column) {
      if (query[column] == query[column])
        cells.push_back({column * kColumnCells, rough(query, column)});
    }
    return cells;
  }

  // The greatest rough sum of a row whose true sum of squares, in units, is at most `bound`.
  float limit(double bound) const {
    const double reach = std::sqrt(std::max(bound, 0.0)) * scale_ + 0x1p-22;
    const double widened = reach * reach * widening_;
    return widened < 0x1p100 ? static_cast<float>(widened) : HUGE_VALF;
  }

  // A bit for each vector of a group's rows that has a sum within the limit.
  unsigned within(const std::vector<Cell>& query, Index group, float limit) const {
    const float* cells = &cells_[group * kColumnCells * columns()];
    Vector<float> sums[kVectors];
    for (auto& sum : sums) sum = Vector<float>{};
    for (const auto [offset, value] : query) {
      for (int part = 0; part < kVectors; ++part) {
        const float* at = cells + offset + part * kLanes<float>;
        const Vector<float> gap = multiply_add(broadcast(value), load(at + kGroupRows), load(at));
        sums[part] = multiply_add(gap, gap, sums[part]);
      }
    }
    unsigned bits = 0;
    for (int part = 0; part < kVectors; ++part)
      bits |= (lane_bits(sums[part] <= limit) != 0) << part;
    return bits;
  }

 private:
  Index columns() const { return centres_.size(); }

  // A column's centre is its first value. Returns the row's squared length.
  template <class T>
  double survey(const T* row) {
    double squared = 0;
    for (Index column = 0; column < columns(); ++column) {
      if (centres_[column] != centres_[column]) centres_[column] = row[column] * unit_;
      const double centred = row[column] * unit_ - centres_[column];
      squared += maximum(centred * centred, 0.0);
    }
    return squared;
  }

  template <class T>
  float rough(const T* row, Index column) const {
    return static_cast<float>((row[column] * unit_ - centres_[column]) * scale_);
  }

  double unit_, widening_, scale_;
  std::vector<double> centres_;
  Buffer<float> cells_;
};

}  // namespace
}  // namespace manifill
