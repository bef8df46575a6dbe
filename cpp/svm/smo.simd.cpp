// Each step raises the weight with the highest gradient, and lowers the partner with which the
// objective gains most: the second-order rule of Fan, Chen and Lin (2005).
#include "svm/smo.hpp"

#include <limits>

#include "infra/buffer.hpp"
#include "infra/simd/lanes.hpp"

namespace manifill {
namespace {

template <class T>
constexpr T kInfinity = std::numeric_limits<T>::infinity();

template <class T>
struct Best {
  Index position;
  T score;
};

// The largest of score(position), over whole vectors from 0 to count.
template <class T, class Score>
inline Best<T> find_best(Index count, const Score& score) {
  Vector<T> best = broadcast(-kInfinity<T>);
  using Starts = decltype(best > best);
  Starts starts{}, start{};
  for (Index position = 0; position < count; position += kLanes<T>, start += kLanes<T>) {
    const Vector<T> scores = score(position);
    starts = scores > best ? start : starts;
    best = maximum(scores, best);
  }
  const T largest = largest_lane<T>(best);
  const int lane = __builtin_ctz(lane_bits(best == largest));
  return {static_cast<Index>(starts[lane]) + lane, largest};
}

template <class T>
class PairOptimiser {
 public:
  PairOptimiser(Dual& dual, Matrix<const T> kernel)
      : variables_(dual.variables.data()),
        kernel_(kernel),
        count_(kernel.columns),
        memory_(4 * count_),
        gradient_(&memory_[0]),
        diagonal_(&memory_[count_]),
        no_rise_(&memory_[2 * count_]),
        no_fall_(&memory_[3 * count_]) {
    std::fill(gradient_, no_rise_, 0);
    std::fill_n(no_rise_, 2 * count_, kInfinity<T>);
    // Only differences of gradients matter, and floats keep them best near zero.
    middle_ = dual.extremes().middle();
    for (Index position = 0; position < dual.size(); ++position) {
      gradient_[position] = dual.gradient[position] - middle_;
      diagonal_[position] = kernel.row(position)[position];
      note_bounds(position);
    }
  }

  Index run(T target, Index most_steps) {
    Best<T> riser = shift_gradient(0, 0, 0);
    Index steps = 0;
    for (; steps < most_steps; ++steps) {
      const auto [faller, gap] = partner_of(riser);
      if (!(gap > target)) break;
      const T curvature =
          curvatures(riser.position, diagonal_[faller], kernel_.row(riser.position)[faller]);
      const double step =
          move(riser.position, faller, double{riser.score - gradient_[faller]} / curvature);
      riser = shift_gradient(riser.position, faller, step);
    }
    return steps;
  }

  void copy_gradient(Dual& dual) const {
    for (Index position = 0; position < dual.size(); ++position)
      dual.gradient[position] = gradient_[position] + middle_;
  }

 private:
  void note_bounds(Index position) {
    constexpr T kExcluded[] = {kInfinity<T>, 0};
    no_rise_[position] = kExcluded[variables_[position].can_rise()];
    no_fall_[position] = kExcluded[variables_[position].can_fall()];
  }

  // Duplicate rows and indefinite kernels get a curvature at the level of rounding.
  template <class Values>
  Values curvatures(Index riser, Values diagonals, Values crossed) const {
    const T own = diagonal_[riser];
    const T least = std::abs(own) * std::numeric_limits<T>::epsilon() + T(1e-30);
    return maximum((own + diagonals) - (crossed + crossed), least - Values{});
  }

  // Returns the partner's position, and the gap.
  Best<T> partner_of(Best<T> riser) const {
    const T* row = kernel_.row(riser.position);
    Vector<T> widest{};
    const Best<T> partner = find_best<T>(count_, [&](Index at) {
      const Vector<T> gap =
          maximum(riser.score - (load(gradient_ + at) + load(no_fall_ + at)), Vector<T>{});
      widest = maximum(gap, widest);
      return gap * gap / curvatures(riser.position, load(diagonal_ + at), load(row + at));
    });
    return {partner.position, partner.score > 0 ? largest_lane<T>(widest) : 0};
  }

  double move(Index riser, Index faller, double wanted) {
    Variable &up = variables_[riser], &down = variables_[faller];
    const double room_above = up.upper - up.weight, room_below = down.weight - down.lower;
    const double step = std::min({wanted, room_above, room_below});
    up.weight = step == room_above ? up.upper : std::min(up.upper, up.weight + step);
    down.weight = step == room_below ? down.lower : std::max(down.lower, down.weight - step);
    note_bounds(riser);
    note_bounds(faller);
    return step;
  }

  // Also finds the next weight to raise.
  Best<T> shift_gradient(Index riser, Index faller, T step) {
    const T *up = kernel_.row(riser), *down = kernel_.row(faller), *no_rise = no_rise_;
    T* gradient = gradient_;
    return find_best<T>(count_, [=](Index at) {
      const Vector<T> shifted =
          multiply_add(load(down + at) - load(up + at), broadcast(step), load(gradient + at));
      store(gradient + at, shifted);
      return shifted - load(no_rise + at);
    });
  }

  Variable* variables_;
  Matrix<const T> kernel_;
  Index count_;
  double middle_;
  Buffer<T> memory_;
  T* gradient_;
  T* diagonal_;
  T* no_rise_;  // infinite where the weight is at that bound, else zero
  T* no_fall_;
};

}  // namespace

template <InstructionSet, class T>
Index optimise_pairs(Dual& dual, Matrix<const T> kernel, double target, Index most_steps) {
  static_assert(kSmoPadding % kLanes<T> == 0);
  PairOptimiser<T> optimiser(dual, kernel);
  const Index steps = optimiser.run(target, most_steps);
  optimiser.copy_gradient(dual);
  return steps;
}

template Index optimise_pairs<kCompiledSet>(Dual&, Matrix<const float>, double, Index);
template Index optimise_pairs<kCompiledSet>(Dual&, Matrix<const double>, double, Index);

}  // namespace manifill
