#include "manifold/products.hpp"

#include <functional>
#include <limits>
#include <numeric>
#include <vector>

#include "infra/buffer.hpp"
#include "infra/strips.hpp"
#include "kernels/tile.hpp"
#include "manifold/settle.hpp"
#include "neighbors/distance.hpp"

namespace manifill {
namespace {

// A vector of sums takes this many terms, and a few more, before its lanes are added in float64.
constexpr Index kTermsPerLane = 64;
constexpr Index kMultiplyAddsPerCell = 8;  // that take as long as writing one

// Adds the products of `down` rows with `across` rows to a corner of `out`.
template <int down, int across, class T>
inline void add_tile(Matrix<T> rows, Index depth, Index top, Index left, Matrix<double> out) {
  Vector<T> sums[down * across] = {};
  for (Index at = 0; at < depth; at += kLanes<T>) {
#pragma GCC unroll 12
    for (int part = 0; part < down * across; ++part) {
      sums[part] = multiply_add(load(rows.row(top + part / across) + at),
                                load(rows.row(left + part % across) + at), sums[part]);
    }
  }
#pragma GCC unroll 12
  for (int part = 0; part < down * across; ++part) {
    out.row(top + part / across)[left + part % across] += fold_lanes<T>(sums[part], std::plus<>());
  }
}

// The products of the first few rows with all rows, and each row's square, summed in precision T.
template <class T>
class RowProducts {
 public:
  RowProducts(Matrix<const double> rows, Index few, Team& team)
      : rows_(rows),
        few_(few),
        height_(round_up(few, kDown) + 1),
        width_(round_up(rows.rows, kDown) + kAcross),
        strips_(rows.columns, kTermsPerLane * kLanes<T>),
        n_parts_(std::min(strips_.count(), kMostParts)),
        sums_(n_parts_ * height_ * width_) {
    team.for_each(
        n_parts_, [&](Index part, int) { sum_part(part); },
        strips_.worth_threads(few * rows.rows / kMultiplyAddsPerCell));
    const Index size = height_ * width_;
    for (Index part = 1; part < n_parts_; ++part) {
      std::transform(&sums_[0], &sums_[size], &sums_[part * size], &sums_[0], std::plus());
    }
  }

  double operator()(Index a, Index b) const {
    return sums_[minimum(a, b) * width_ + maximum(a, b)];
  }
  double square(Index row) const { return sums_[(height_ - 1) * width_ + row]; }

 private:
  static constexpr Index kDown = 4, kAcross = 3, kMostParts = 8;

  void sum_part(Index part) const {
    const Matrix<double> out{&sums_[part * height_ * width_], height_, width_};
    std::fill(out.row(0), out.row(height_), 0.0);
    const Buffer<T> memory(width_ * strips_.widest());
    const Matrix<T> packed{memory.data(), width_, strips_.widest()};
    std::fill(packed.row(rows_.rows), packed.row(width_), T{});
    for (Index strip = part; strip < strips_.count(); strip += n_parts_) {
      const Index start = strips_.start(strip), size = strips_.start(strip + 1) - start;
      const Index depth = round_up(size, kLanes<T>);
      for (Index row = 0; row < rows_.rows; ++row) {
        T* const end = std::copy_n(rows_.row(row) + start, size, packed.row(row));
        std::fill_n(end, depth - size, T{});
        add_tile<1, 1>(packed.slice(row, row + 1), depth, 0, 0, {out.row(height_ - 1) + row, 1, 1});
      }
      for (Index top = 0; top < few_; top += kDown) {
        for (Index left = top; left < rows_.rows; left += kAcross) {
          add_tile<kDown, kAcross>(packed, depth, top, left, out);
        }
      }
    }
  }

  Matrix<const double> rows_;
  Index few_, height_, width_;
  Strips strips_;
  Index n_parts_;
  Buffer<double> sums_;  // for each part, the products and then a row of squares
};

// Orders rows by their rough distances from a seed, and measures only those too close to call.
class Ranking {
 public:
  Ranking(Matrix<const double> rows, const RowProducts<float>& products)
      : rows_(rows), products_(products), rounded_(2 * rows.columns) {}

  // Lists the nearest of the rows from `start` to `stop`.
  void write(Index seed, Index start, Index stop, Span<Index> list) {
    if (list.size == 0) return;
    const double error = gather(seed, start, stop, list.size);
    std::sort(found_.begin(), found_.end());
    for (auto first = found_.begin(); first < found_.begin() + list.size;) {
      auto last = first + 1;
      while (last < found_.end() && last->first - last[-1].first <= 2 * error) ++last;
      if (last > first + 1) measure(seed, {&*first, last - first});
      first = last;
    }
    for (Index place = 0; place < list.size; ++place) list[place] = found_[place].second;
  }

 private:
  using Found = std::pair<double, Index>;

  // Finds the rows that may be among the k nearest, and returns the most error in their squares.
  double gather(Index seed, Index start, Index stop, Index k) {
    double longest = 0;
    found_.resize(stop - start);
    auto end = found_.begin();
    for (Index row = start; row < stop; ++row) {
      if (row != seed) *end++ = {products_.square(row) - 2 * products_(seed, row), row};
      longest = maximum(longest, products_.square(row));
    }
    using Limits = std::numeric_limits<float>;
    const double error =
        (kTermsPerLane + 16) * Limits::epsilon() * (products_.square(seed) + longest) +
        4.0 * rows_.columns * Limits::min();
    const double limit = kth_least({found_.data(), end - found_.begin()}, k) + 2 * error;
    found_.erase(std::remove_if(found_.begin(), end, [=](Found row) { return row.first > limit; }),
                 found_.end());
    return error;
  }

  // An insertion without branches, which a processor could not predict.
  double kth_least(Span<const Found> rows, Index k) {
    least_.assign(k, HUGE_VAL);
    for (const Found& row : rows) {
      double carried = row.first;
      if (carried >= least_.back()) continue;
      for (double& held : least_) {
        const double lower = minimum(held, carried);
        carried = maximum(held, carried), held = lower;
      }
    }
    return least_.back();
  }

  void measure(Index seed, Span<Found> rows) {
    float *const from = rounded_.data(), *const to = from + rows_.columns;
    std::copy_n(rows_.row(seed), rows_.columns, from);
    for (auto& [length, row] : rows) {
      std::copy_n(rows_.row(row), rows_.columns, to);
      length = distance(from, to, rows_.columns);
    }
    std::sort(rows.begin(), rows.end());
  }

  Matrix<const double> rows_;
  const RowProducts<float>& products_;
  Buffer<float> rounded_;
  std::vector<Found> found_;
  std::vector<double> least_;
};

// out = weights @ rows, in some columns.
void mix_strip(Matrix<const double> weights, Matrix<const double> rows, Index start, Index stop,
               Matrix<double> out) {
  constexpr Index width = kPanelWidth<double>;
  const Index n_panels = divide_up(stop - start, width);
  const Buffer<double> memory(n_panels * rows.rows * width);
  const Matrix<double> panels{memory.data(), n_panels, rows.rows * width};
  const auto copy = [&](const double* source, Index panel, double* target) {
    const Index size = stop - start - panel * width;
    if (size >= width) return void(std::memcpy(target, source, width * sizeof(double)));
    std::copy_n(source, size, target);
  };
  std::fill(panels.row(n_panels - 1), panels.row(n_panels), 0.0);
  for (Index row = 0; row < rows.rows; ++row) {
    for (Index panel = 0; panel < n_panels; ++panel) {
      copy(rows.row(row) + start + panel * width, panel, panels.row(panel) + row * width);
    }
  }
  for (Index top = 0; top < out.rows; top += kTileRows) {
    const double* factors[kTileRows];
    for (int at = 0; at < kTileRows; ++at)
      factors[at] = weights.row(minimum(top + at, out.rows - 1));
    for (Index panel = 0; panel < n_panels; ++panel) {
      double tile[kTileRows * width];
      multiply_tile(factors, panels.row(panel), rows.rows).write(tile);
      for (Index row = top; row < minimum(top + kTileRows, out.rows); ++row) {
        copy(tile + (row - top) * width, panel, out.row(row) + start + panel * width);
      }
    }
  }
}

}  // namespace

template <InstructionSet>
void row_products(Matrix<const double> rows, Matrix<double> out, Team& team) {
  const RowProducts<double> products(rows, rows.rows, team);
  for (Index a = 0; a < rows.rows; ++a) {
    for (Index b = 0; b < rows.rows; ++b) out.row(a)[b] = products(a, b);
  }
}

template <InstructionSet>
void project_rows(Mixing mixing, Bounds bounds, Matrix<double> rows, Matrix<double> directions,
                  Team& team) {
  constexpr Index kCachedCells = 1 << 14;
  const auto project = [&](Index start, Index stop) {
    mix_strip(mixing.mixtures, rows, start, stop, directions);
    mix_strip(mixing.loadings, directions, start, stop, rows);
    settle_strip(rows, bounds, nullptr, start, stop);
    for (Index row = 0; row < directions.rows; ++row) {
      for (double& value : Span<double>{directions.row(row) + start, stop - start})
        value *= mixing.factor;
    }
  };
  Strips(rows.columns, divide_up(kCachedCells, rows.rows))
      .for_each(rows.rows * (1 + 2 * directions.rows / kMultiplyAddsPerCell), team, project);
}

template <InstructionSet>
void rank_rows(Matrix<const double> rows, Matrix<Index> own, Matrix<Index> others, Team& team) {
  constexpr Index kSeedsPerTask = 4;
  const RowProducts<float> products(rows, own.rows, team);
  team.for_each(divide_up(own.rows, kSeedsPerTask), [&](Index task, int) {
    Ranking ranking(rows, products);
    const Index first = task * kSeedsPerTask;
    for (Index seed = first; seed < minimum(first + kSeedsPerTask, own.rows); ++seed) {
      ranking.write(seed, 0, own.rows, {own.row(seed), own.columns});
      ranking.write(seed, own.rows, rows.rows, {others.row(seed), others.columns});
    }
  });
}

template void row_products<kCompiledSet>(Matrix<const double>, Matrix<double>, Team&);
template void project_rows<kCompiledSet>(Mixing, Bounds, Matrix<double>, Matrix<double>, Team&);
template void rank_rows<kCompiledSet>(Matrix<const double>, Matrix<Index>, Matrix<Index>, Team&);

}  // namespace manifill
