// The whole kernel matrix of two dense tables.
#pragma once

#include <cmath>

#include "kernels/gram.hpp"

namespace manifill {

template <class T>
bool has_finite_edges(Matrix<T> values) {
  bool is_finite = true;
  for (Index column = 0; column < values.columns; ++column)
    is_finite &= std::isfinite(values.data[column]);
  for (Index row = 0; row < values.rows; ++row) is_finite &= std::isfinite(*values.row(row));
  return is_finite;
}

// Returns true if the values show that the input is finite, as only linear ones can. They skip no
// term, so a NaN or an infinity would spoil a whole row or column, up to the matrix's edge.
template <class T, class Input>
bool fill_kernel_matrix(Matrix<const Input> left, Matrix<const Input> right, Kernel kernel,
                        bool symmetric, Matrix<T> out, Team& team) {
  const auto columns = positions_in({0, right.rows});
  std::atomic<bool> is_finite{true};
  const auto fill = [&](Range rows, Team& threads) {
    const auto gram = dispatch([&](auto set) {
      return make_gram<set, T>(left.slice(rows.start, rows.stop), right, kernel, threads);
    });
    const Matrix<T> part = out.slice(rows.start, rows.stop);
    fill_matrix(*gram, span_of(positions_in({0, rows.size()})), span_of(columns), symmetric, part,
                threads);
    if (kernel.shape != Shape::linear || !has_finite_edges(part)) is_finite = false;
  };
  // Against one block of columns each row is read once, so it is prepared where it is used, in
  // cache. A part has enough rows to repay the packing of the columns.
  constexpr Index kCellsPerPart = 1 << 16;
  const Index height = round_up(std::max(8 * right.rows, kCellsPerPart / left.columns), kBlockRows);
  const bool in_parts = right.rows <= kBlockColumns<T> && left.rows > 8 * height &&
                        height * left.columns * right.rows < kMostWorkPerTask;
  if (in_parts) {
    team.for_each(divide_up(left.rows, height), [&](Index task, int) {
      Team alone(1);
      fill(Range{0, left.rows}.part(task * height, height), alone);
    });
  } else {
    fill({0, left.rows}, team);
  }
  return is_finite;
}

}  // namespace manifill
