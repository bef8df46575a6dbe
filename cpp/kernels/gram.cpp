#include "kernels/gram.hpp"

namespace manifill {
namespace {

// Copies the part of a block that lies below the diagonal to its place above.
template <class T>
void mirror(Matrix<T> out, Range rows, Range columns) {
  for (Index column = columns.start; column < columns.stop; ++column) {
    T* __restrict target = out.row(column);
    const T* __restrict source = out.data + column;
    for (Index row = std::max(rows.start, column + 1); row < rows.stop; ++row) {
      target[row] = source[row * out.columns];
    }
  }
}

template <class T>
void fill_strip(const Columns<T>& packed, Positions rows, Range band, Range columns, bool symmetric,
                Matrix<T> out) {
  if (symmetric) band.start = std::max(band.start, columns.start);
  for (Index first = band.start; first < band.stop; first += kBlockRows) {
    const Range down = band.part(first, kBlockRows);
    const Range across{columns.start, symmetric ? std::min(columns.stop, down.stop) : columns.stop};
    T* targets[kBlockRows];
    for (Index row = first; row < down.stop; ++row)
      targets[row - first] = out.row(row) + across.start;
    packed.fill(slice(rows, down), across, targets);
    if (symmetric) mirror(out, down, across);
  }
}

}  // namespace

template <class T>
void fill_matrix(const Gram<T>& gram, Positions rows, Positions columns, bool symmetric,
                 Matrix<T> out, Team& team) {
  const auto packed = gram.against(columns, team);
  // Threads that first touch the same 2 MB page would wait for each other, so a task is a band of
  // whole rows where it can be.
  const Index height =
      kBlockRows * std::clamp<Index>(rows.size / (8 * kBlockRows * team.size()), 1, 4);
  const Index bands = divide_up(rows.size, height);
  const Index width = round_up(std::min(divide_up(kMostWorkPerTask, height * gram.cost()),
                                        divide_up(columns.size, divide_up(team.size(), bands))),
                               kBlockColumns<T>);
  const auto fill_task = [&](Index task, int) {
    const Range band = Range{0, rows.size}.part(task % bands * height, height);
    const Range run = Range{0, columns.size}.part(task / bands * width, width);
    for (Index first = run.start; first < run.stop; first += kBlockColumns<T>) {
      fill_strip(*packed, rows, band, run.part(first, kBlockColumns<T>), symmetric, out);
    }
  };
  team.for_each(bands * divide_up(columns.size, width), fill_task,
                rows.size * columns.size * gram.cost() > kWorkForThreads);
}

template void fill_matrix(const Gram<float>&, Positions, Positions, bool, Matrix<float>, Team&);
template void fill_matrix(const Gram<double>&, Positions, Positions, bool, Matrix<double>, Team&);

}  // namespace manifill
