// Kernel values of dense rows.
#include "infra/buffer.hpp"
#include "infra/simd/lanes.hpp"
#include "kernels/finish.hpp"

namespace manifill {
namespace {

template <class Input>
double scaled_squared_distance(const Input* a, const Input* b, Index count, double scale) {
  return sum_of_products(count, [&](const auto& read) {
    const Vector<double> gap = (read(a) - read(b)) * scale;
    return std::array{gap, gap};
  });
}

// Distances do not depend on the origin, and any point amid the data keeps their errors small.
template <class Input>
std::vector<double> rough_centre(Matrix<const Input> points) {
  constexpr Index kMostSamples = 64;
  const Index samples = std::min(points.rows, kMostSamples);
  const Input* first = points.row(0);
  std::vector<double> centre(first, first + points.columns);
  for (Index sample = 1; sample < samples; ++sample) {
    const Input* point = points.row(sample * points.rows / samples);
    for (Index column = 0; column < points.columns; ++column) {
      centre[column] += (double{point[column]} - first[column]) * (1.0 / samples);
    }
  }
  return centre;
}

template <class T, class Input>
class DenseGram final : public SourceGram<T> {
 public:
  DenseGram(Matrix<const Input> left, Matrix<const Input> right, Kernel kernel, Team& team)
      : left_(left),
        right_(right),
        depth_(left.columns),
        finish_(kernel, depth_),
        scale_(finish_.scale()),
        centre_(kernel.uses_distance() ? rough_centre(left) : std::vector<double>(depth_)),
        is_ready_(std::is_same_v<T, Input> && kernel.shape == Shape::linear),
        prepared_(is_ready_ ? 0 : left.rows * depth_),
        points_(is_ready_ ? reinterpret_cast<const T*>(left.data) : prepared_.data()),
        halves_(is_ready_ ? 0 : left.rows) {
    if (is_ready_) return;
    team.for_ranges(left.rows, depth_, [&](Index start, Index stop) {
      for (Index row = start; row < stop; ++row)
        halves_[row] = prepare(left.row(row), &prepared_[row * depth_]);
    });
  }

  std::unique_ptr<GramColumns<T>> against(Positions columns, Team& team) const override {
    return std::make_unique<Panels>(*this, columns, team);
  }

  Index cost() const override { return depth_ + kFinishCost; }

  typename SourceGram<T>::RowFacts facts(Index row) const override {
    return finish_.facts(is_ready_ ? half_square(points_ + row * depth_) : halves_[row]);
  }

 private:
  // Centres and scales a point, and returns half its squared length.
  double prepare(const Input* source, T* target) const {
    const double scale = scale_;
    for (Index depth = 0; depth < depth_; ++depth)
      target[depth] = (source[depth] - centre_[depth]) * scale;
    return half_square(target);
  }

  double half_square(const T* point) const { return dot(point, point, depth_) / 2; }

  class Panels final : public GramColumns<T> {
   public:
    Panels(const DenseGram& gram, Positions columns, Team& team)
        : gram_(gram),
          columns_(columns),
          panels_(round_up(columns.size, kWidth) * gram.depth_),
          halves_(round_up(columns.size, kWidth)) {
      team.for_ranges(divide_up(columns.size, kWidth), kWidth * gram.depth_,
                      [&](Index start, Index stop) {
                        const Buffer<T> points(kWidth * gram.depth_);
                        for (Index panel = start; panel < stop; ++panel)
                          pack(panel * kWidth, points.data());
                      });
    }

    void fill(Positions rows, Range columns, T* const* targets) const override {
      // Long rows take several passes, of which the last one finishes each tile.
      alignas(64) T earlier[kBlockRows * kStride];
      for_each_pass([&](Range depths) {
        for (Index first = 0; first < rows.size; first += kTileRows) {
          const Range strip = Range{0, rows.size}.part(first, kTileRows);
          pass(slice(rows, strip), columns, depths, earlier + first * kStride, targets + first);
        }
      });
    }

   private:
    static constexpr Index kWidth = kPanelWidth<T>, kStride = kBlockColumns<T>;
    static_assert(kStride % kWidth == 0 && kBlockRows % kTileRows == 0);

    template <class Visit>
    void for_each_pass(const Visit& visit) const {
      const Range all{0, gram_.depth_};
      const Index step = divide_up(all.stop, divide_up(all.stop, kTileDepth));
      for (Index start = 0; start < all.stop; start += step) visit(all.part(start, step));
    }

    // One pass's panels lie together: at a stride, they would compete for the cache's same sets.
    T* panel_at(Index column, Range depths) const {
      return &panels_[depths.start * round_up(columns_.size, kWidth) + column * depths.size()];
    }

    // The last panel is filled up with copies of the last point.
    void pack(Index first, T* points) {
      const Index depth = gram_.depth_;
      for (Index lane = 0; lane < kWidth; ++lane) {
        const Index row = columns_[std::min(first + lane, columns_.size - 1)];
        const Input* point = gram_.right_.row(row);
        if (gram_.is_ready_) {
          std::copy_n(point, depth, points + lane * depth);
        } else {
          halves_[first + lane] = gram_.prepare(point, points + lane * depth);
        }
      }
      for_each_pass([&](Range depths) {
        transpose_to_panel(points + depths.start, depth, depths.size(), panel_at(first, depths));
      });
    }

    // A short strip is filled up with copies of its last row.
    void pass(Positions rows, Range columns, Range depths, T* earlier,
              T* const* strip_targets) const {
      const Index depth = gram_.depth_;
      const T* points[kTileRows];
      double halves[kTileRows];
      T* targets[kTileRows];
      for (Index row = 0; row < kTileRows; ++row) {
        const Index real = std::min(row, rows.size - 1);
        points[row] = &gram_.points_[rows[real] * depth + depths.start];
        halves[row] = gram_.is_ready_ ? 0 : gram_.halves_[rows[real]];
        targets[row] = strip_targets[real];
      }
      const T* panels = panel_at(columns.start, depths);
      const auto products = [&](Index first) MANIFILL_INLINE_LAMBDA {
        Tile<T> tile = multiply_tile(points, panels + first * depths.size(), depths.size());
        if (depths.start > 0) {
          tile.each([&](Vector<T>& sum, int row, int column) {
            sum += load(earlier + row * kStride + first + column);
          });
        }
        return tile;
      };
      if (depths.stop < depth) {
        for (Index first = 0; first < columns.size(); first += kWidth)
          products(first).write(earlier + first, kStride);
        return;
      }
      const auto direct = [&](Index row, Index column) {
        return scaled_squared_distance(gram_.left_.row(rows[std::min(row, rows.size - 1)]),
                                       gram_.right_.row(columns_[columns.start + column]), depth,
                                       gram_.scale_);
      };
      gram_.finish_.strip(halves, &halves_[columns.start], columns.size(), products, direct,
                          targets);
    }

    const DenseGram& gram_;
    Positions columns_;
    Buffer<T> panels_;
    Buffer<T> halves_;
  };

  Matrix<const Input> left_;
  Matrix<const Input> right_;
  Index depth_;
  Finish<T> finish_;
  double scale_;
  std::vector<double> centre_;
  bool is_ready_;  // The linear kernel takes the rows as they are, and reads no halves.
  Buffer<T> prepared_;
  const T* points_;
  Buffer<double> halves_;
};

}  // namespace

template <InstructionSet, class T, class Input>
std::unique_ptr<SourceGram<T>> make_gram(Matrix<const Input> left, Matrix<const Input> right,
                                         Kernel kernel, Team& team) {
  return std::make_unique<DenseGram<T, Input>>(left, right, kernel, team);
}

template std::unique_ptr<SourceGram<float>> make_gram<kCompiledSet>(Matrix<const float>,
                                                                    Matrix<const float>, Kernel,
                                                                    Team&);
template std::unique_ptr<SourceGram<float>> make_gram<kCompiledSet>(Matrix<const double>,
                                                                    Matrix<const double>, Kernel,
                                                                    Team&);
template std::unique_ptr<SourceGram<double>> make_gram<kCompiledSet>(Matrix<const double>,
                                                                     Matrix<const double>, Kernel,
                                                                     Team&);

}  // namespace manifill
