#include "kernels/gram.hpp"

namespace manifill {
namespace {

// Copies the part of a block that lies below the diagonal to its place above.
template <class T>
void mirror(Matrix<T> out, Range rows, Range columns) {
  constexpr Index kRowsAhead = 8;
  for (Index column = columns.start; column < columns.stop; ++column) {
    // These short runs lie a whole row apart, which the processor does not foresee.
    const T* later = out.row(std::min(column + kRowsAhead, columns.stop - 1));
    for (Index row = rows.start; row < rows.stop; row += 64 / sizeof(T))
      __builtin_prefetch(later + row, 1);
    T* __restrict target = out.row(column);
    const T* __restrict source = out.data + column;
    for (Index row = std::max(rows.start, column + 1); row < rows.stop; ++row) {
      target[row] = source[row * out.columns];
    }
  }
}

template <class T>
void fill_strip(const GramColumns<T>& packed, Positions rows, Range band, Range columns,
                bool symmetric, Matrix<T> out) {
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

// With so few rows a block of columns is read once, so it is packed where it is used, in cache.
template <class T>
void fill_thin(const Gram<T>& gram, Positions rows, Positions columns, Matrix<T> out,
               bool worth_threads, Team& team) {
  const auto fill_task = [&](Index task, int) {
    const Range across = Range{0, columns.size}.part(task * kBlockColumns<T>, kBlockColumns<T>);
    const Matrix<T> shifted{out.data + across.start, out.rows, out.columns};
    Team alone(1);
    fill_strip(*gram.against(slice(columns, across), alone), rows, {0, rows.size},
               {0, across.size()}, false, shifted);
  };
  team.for_each(divide_up(columns.size, kBlockColumns<T>), fill_task, worth_threads);
}

}  // namespace

template <class T>
void fill_matrix(const Gram<T>& gram, Positions rows, Positions columns, bool symmetric,
                 Matrix<T> out, Team& team) {
  // Packing a column costs about as much as a block of its values.
  const bool worth_threads =
      (rows.size + kBlockRows) * columns.size * gram.cost() > kWorkForThreads;
  if (rows.size <= kBlockRows && !symmetric)
    return fill_thin(gram, rows, columns, out, worth_threads, team);
  const auto packed = gram.against(columns, team);
  constexpr Index kTasksPerThread = 16;
  // Threads that first touch the same 2 MB page both clear it. So a task is a band of whole rows
  // where it can be, and tasks that run at the same time lie far apart.
  const Index height =
      kBlockRows *
      std::clamp<Index>(rows.size / (kTasksPerThread * kBlockRows * team.size()), 1, 4);
  const Index fewest_runs = divide_up(kTasksPerThread * team.size(), divide_up(rows.size, height));
  const Index width = round_up(std::min(divide_up(kMostWorkPerTask, height * gram.cost()),
                                        divide_up(columns.size, fewest_runs)),
                               kBlockColumns<T>);
  const Index bands_each = divide_up(rows.size, height * team.size());
  const Index bands = bands_each * team.size();  // The last few may be empty.
  const auto fill_task = [&](Index task, int) {
    const Index number = task % team.size() * bands_each + task % bands / team.size();
    const Range band = Range{0, rows.size}.part(number * height, height);
    const Range run = Range{0, columns.size}.part(task / bands * width, width);
    for (Index first = run.start; first < run.stop; first += kBlockColumns<T>) {
      fill_strip(*packed, rows, band, run.part(first, kBlockColumns<T>), symmetric, out);
    }
  };
  team.for_each(bands * divide_up(columns.size, width), fill_task, worth_threads);
}

template void fill_matrix(const Gram<float>&, Positions, Positions, bool, Matrix<float>, Team&);
template void fill_matrix(const Gram<double>&, Positions, Positions, bool, Matrix<double>, Team&);

}  // namespace manifill
