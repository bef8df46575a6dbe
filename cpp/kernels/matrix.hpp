// The whole kernel matrix of two dense tables.
#pragma once

#include "kernels/gram.hpp"

namespace manifill {

template <class T, class Input>
void fill_kernel_matrix(Matrix<const Input> left, Matrix<const Input> right, Kernel kernel,
                        bool symmetric, Matrix<T> out, Team& team) {
  const auto columns = positions_in({0, right.rows});
  const auto fill = [&](Range rows, Team& threads) {
    const auto gram = dispatch([&](auto set) {
      return make_gram<set, T>(left.slice(rows.start, rows.stop), right, kernel, threads);
    });
    const Matrix<T> part = out.slice(rows.start, rows.stop);
    fill_matrix(*gram, span_of(positions_in({0, rows.size()})), span_of(columns), symmetric, part,
                threads);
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
}

}  // namespace manifill
