// Each model's centres and noise, for draw.simd.cpp.
//
// A Formula<Model> belongs to one thread. `begin_batch` takes the keys of a few new rows. Then
// `row` makes one row's random choices, and returns a function from a run of its cells to their
// Point.
#pragma once

#include <vector>

#include "kernels/tile.hpp"
#include "synthesis/manifold/draw.hpp"
#include "synthesis/manifold/normals.hpp"

namespace manifill {
namespace {

template <class V>
struct Point {
  V centre, noise;
};
template <class V>
Point(V, V) -> Point<V>;

// A batch's rows lie anywhere in the class. The processor follows a long one by itself.
MANIFILL_INLINE void prefetch_start(const double* row, Index width) {
  constexpr Index kMostCells = 64, kCellsPerLine = 8;
  for (Index at = 0; at < minimum(width + kCellsPerLine - 1, kMostCells); at += kCellsPerLine) {
    __builtin_prefetch(row + minimum(at, width - 1));
  }
}

template <class Model>
class Formula;

template <>
class Formula<DiagonalGaussians> {
 public:
  Formula(const DiagonalGaussians& model, Index batch_rows)
      : model_(model), normals_(batch_rows, model.centres.columns) {}

  void begin_batch(Span<const Key> keys) { normals_.draw(keys); }

  auto row(Index place, Index seed, Key) const {
    prefetch_start(model_.centres.row(seed), model_.centres.columns);
    return [centre = model_.centres.row(seed), deviations = model_.deviations,
            normals = normals_.row(place)](auto cells) {
      return Point{cells(centre), cells(deviations) * cells(normals)};
    };
  }

 private:
  DiagonalGaussians model_;
  Normals normals_;
};

// Gaussians whose factor is cut into the panels of columns that multiply_tile reads.
struct PackedGaussians {
  static constexpr Index kWidth = kPanelWidth<double>;

  explicit PackedGaussians(const Gaussians& model)
      : centres(model.centres),
        rank(model.factor.rows),
        depths(divide_up(centres.columns, kWidth)),
        panels(depths.size() * rank * kWidth) {
    for (Index row = 0; row < rank; ++row) {
      for (Index at = 0; at < Index(depths.size()); ++at) {
        const double* values = model.factor.row(row) + at * kWidth;
        const Index size = minimum(kWidth, centres.columns - at * kWidth);
        double* const line = panel(at) + row * kWidth;
        std::fill(std::copy_n(values, size, line), line + kWidth, 0.0);
        if (std::any_of(line, line + size, [](double value) { return value; }))
          depths[at] = row + 1;
      }
    }
  }

  double* panel(Index number) const { return &panels[number * rank * kWidth]; }

  Matrix<const double> centres;
  Index rank;
  std::vector<Index> depths;  // without a panel's last rows of zeros: half of a Cholesky factor
  Buffer<double> panels;
};

// A batch's noise is one matrix product, normals @ factor. Each cell sums its terms in order, so it
// does not depend on the row's place in a batch, as it would with BLAS.
template <>
class Formula<PackedGaussians> {
 public:
  Formula(const PackedGaussians& model, Index batch_rows)
      : model_(model),
        stride_(model.depths.size() * model.kWidth),
        normals_(batch_rows, model.rank),
        weights_(batch_rows * model.rank),
        noise_(round_up(batch_rows, kTileRows) * stride_) {}

  void begin_batch(Span<const Key> keys) {
    normals_.draw(keys);
    const Matrix<double> weights{weights_.data(), keys.size, model_.rank};
    for (Index row = 0; row < keys.size; ++row) {
      std::copy_n(normals_.row(row), model_.rank, weights.row(row));
    }
    for (Index panel = 0; panel < Index(model_.depths.size()); ++panel) {
      for (Index top = 0; top < keys.size; top += kTileRows) {
        const double* rows[kTileRows];
        for (int at = 0; at < kTileRows; ++at) {
          rows[at] = weights.row(minimum(top + at, keys.size - 1));
        }
        multiply_tile(rows, model_.panel(panel), model_.depths[panel])
            .write(&noise_[top * stride_ + panel * model_.kWidth], stride_);
      }
    }
  }

  auto row(Index place, Index seed, Key) const {
    prefetch_start(model_.centres.row(seed), model_.centres.columns);
    return [centre = model_.centres.row(seed), noise = &noise_[place * stride_]](auto cells) {
      return Point{cells(centre), cells(noise)};
    };
  }

 private:
  const PackedGaussians& model_;
  Index stride_;
  Normals normals_;
  Buffer<double> weights_, noise_;
};

template <>
class Formula<LocalModel> {
 public:
  Formula(const LocalModel& model, Index) : model_(model) {}

  void begin_batch(Span<const Key>) {}

  auto row(Index, Index seed, Key key) const {
    Index counter = 0;
    const auto uniform = [&] { return unit_interval(derive(key, counter++)); };
    const auto one_of = [&](Matrix<const Index> lists) {
      return model_.rows.row(lists.row(seed)[below(lists.columns, derive(key, counter++))]);
    };
    const double *x = model_.rows.row(seed), *m = model_.neighbor_means.row(seed);
    const double *n1 = one_of(model_.own), *n2 = one_of(model_.own);
    for (const double* row : {x, m, n1, n2}) prefetch_start(row, model_.rows.columns);
    const double safety = model_.safety[seed], step = safety * model_.longest_step * uniform();
    const bool borrows = model_.borrowed.columns;
    const double* a = borrows ? one_of(model_.borrowed) : nullptr;
    const double* b = borrows ? one_of(model_.borrowed) : nullptr;
    const double amplitude = safety * 2 * uniform();
    return [=, own_noise = safety * model_.own_noise, lean = model_.lean,
            borrowed_noise = model_.borrowed_noise, limit = model_.limit](auto cells) {
      const auto centre = cells(x) + step * (cells(m) - cells(x));
      const auto noise = own_noise * (cells(n1) - cells(n2));
      if (!borrows) return Point{centre, noise};
      const auto way = 0.5 * (cells(a) + cells(b)) - centre;
      const auto difference = minimum(maximum(cells(a) - cells(b), -cells(limit)), cells(limit));
      const auto borrowed = amplitude * cells(borrowed_noise) * difference;
      return Point{centre + safety * cells(lean) * way, noise + borrowed};
    };
  }

 private:
  LocalModel model_;
};

}  // namespace
}  // namespace manifill
