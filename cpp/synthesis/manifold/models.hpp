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

template <class Model>
class Formula;

template <>
class Formula<DiagonalGaussians> {
 public:
  Formula(const DiagonalGaussians& model, Index batch_rows)
      : model_(model), normals_(batch_rows, model.centres.columns) {}

  void begin_batch(Span<const Key> keys) { normals_.draw(keys); }

  auto row(Index place, Index seed, Key) const {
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
    const bool borrows = uniform() < model_.borrowed_share;
    const double *start = model_.rows.row(seed), *mean = model_.neighbor_means.row(seed);
    const double* neighbor = one_of(model_.own);
    const double* first = one_of(borrows ? model_.borrowed : model_.own);
    const double* second = one_of(borrows ? model_.borrowed : model_.own);
    // Rows of small amplitude fill the middle of the class, as nearest-neighbour classifiers need.
    const double step = model_.longest_step * uniform(), amplitude = uniform();
    const double rough = minimum(1.0, model_.roughness * amplitude);
    const double along = 2 * amplitude * (borrows ? model_.borrowed_noise : model_.own_noise);
    const double across = borrows ? model_.boundary_noise * (2 * uniform() - 1) : 0;
    return [=, upward = model_.upward, downward = model_.downward, lean = model_.lean](auto cells) {
      using V = decltype(cells(start));
      const V from = cells(start), gap = cells(neighbor) - from;
      const V way = gap * (gap > 0 ? cells(upward) : cells(downward));
      const V smooth = from + step * (cells(mean) - from);
      const V noise = along * (cells(first) - cells(second));
      if (!borrows) return Point{smooth + rough * (from + step * way - smooth), noise};
      const V centre = smooth + rough * ((cells.uniform(key) < step ? from + way : from) - smooth);
      const V middle = 0.5 * (cells(first) + cells(second));
      return Point{centre + cells(lean) * (middle - smooth), noise + across * (middle - centre)};
    };
  }

 private:
  LocalModel model_;
};

}  // namespace
}  // namespace manifill
