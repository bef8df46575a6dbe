// With H the free weights' kernel matrix, the step is inverse(H) g. Each constraint, first that the
// step sums to zero and then that a weight stays at its bound, is a rank-one update of the inverse.
// A ridge keeps a singular H invertible, and a line search keeps an inexact step from doing harm.
#include "svm/newton.hpp"

#include "infra/simd/lanes.hpp"

namespace manifill {
namespace {

// Relative to the diagonal. Updating the inverse loses as many digits as its condition number has.
constexpr double kLeastRidge = 1e-10;

using Values = std::vector<double>;

class Square {
 public:
  explicit Square(Index size) : size_(size), cells_(size * size) {}

  double* row(Index position) { return &cells_[position * size_]; }
  Values copy_row(Index position) { return {row(position), row(position) + size_}; }

  Values times(const Values& vector) {
    Values product(size_);
    for (Index at = 0; at < size_; ++at) product[at] = dot(row(at), vector.data(), size_);
    return product;
  }

  void subtract_outer(const Values& vector, double divisor) {
    for (Index at = 0; at < size_; ++at) {
      const double factor = vector[at] / divisor;
      double* __restrict cells = row(at);
      for (Index column = 0; column < size_; ++column) cells[column] -= factor * vector[column];
    }
  }

  // Turns H into -inverse(H) with the sweep operator, unless H is not positive definite.
  bool sweep() {
    for (Index at = 0; at < size_; ++at) {
      const Values line = copy_row(at);
      const double pivot = line[at];
      if (!(pivot > 0)) return false;
      subtract_outer(line, pivot);
      for (Index other = 0; other < size_; ++other)
        row(at)[other] = row(other)[at] = line[other] / pivot;
      row(at)[at] = -1 / pivot;
    }
    return true;
  }

 private:
  Index size_;
  Values cells_;
};

class FreeOptimiser {
 public:
  template <class T>
  FreeOptimiser(Dual& dual, Matrix<const T> kernel, Positions free)
      : size_(free.size), hessian_(size_), held_(size_) {
    for (Index at = 0; at < size_; ++at) {
      Variable& variable = dual.variables[free[at]];
      variables_.push_back(&variable);
      descent_.push_back(dual.gradient[free[0]] - dual.gradient[free[at]]);
      for (Index other = 0; other < size_; ++other)
        hessian_.row(at)[other] = kernel.row(free[at])[free[other]];
      hessian_.row(at)[at] += std::max(4 * variable.rounding, kLeastRidge * variable.diagonal);
    }
  }

  void run() {
    Square inverse = hessian_;
    if (!inverse.sweep()) return;
    const Values sums = inverse.times(Values(size_, 1));
    inverse.subtract_outer(sums, std::accumulate(sums.begin(), sums.end(), 0.0));
    for (Index moving = size_; moving > 1; --moving) {
      const Index blocker = advance(balanced(inverse.times(descent_), moving));
      if (blocker < 0) return;
      held_[blocker] = true;
      inverse.subtract_outer(inverse.copy_row(blocker), inverse.row(blocker)[blocker]);
    }
  }

 private:
  // Restores the constraints, which rounding has blurred.
  Values balanced(Values step, Index moving) const {
    double total = 0;
    for (Index at = 0; at < size_; ++at) total += held_[at] ? 0 : step[at];
    for (Index at = 0; at < size_; ++at) step[at] = held_[at] ? 0 : step[at] - total / moving;
    return step;
  }

  double bound_ahead(Index at, double step) const {
    return step > 0 ? variables_[at]->upper : variables_[at]->lower;
  }

  // Goes as far along `step` as pays, and returns the weight whose bound cut that short, or -1.
  Index advance(const Values& step) {
    const Values response = hessian_.times(step);
    double length =
        -dot(descent_.data(), step.data(), size_) / dot(response.data(), step.data(), size_);
    if (!(length > 0 && std::isfinite(length))) return -1;
    Index blocker = -1;
    for (Index at = 0; at < size_; ++at) {
      if (step[at] == 0) continue;
      const double room = (bound_ahead(at, step[at]) - variables_[at]->weight) / step[at];
      if (room >= length) continue;
      length = room;
      blocker = at;
    }
    for (Index at = 0; at < size_; ++at) {
      Variable& variable = *variables_[at];
      const double moved =
          std::clamp(variable.weight + length * step[at], variable.lower, variable.upper);
      variable.weight = at == blocker ? bound_ahead(at, step[at]) : moved;
      descent_[at] += length * response[at];
    }
    return blocker;
  }

  Index size_;
  Square hessian_;
  std::vector<char> held_;
  std::vector<Variable*> variables_;
  Values descent_;  // minus the gradient, to match the sweep's sign, give or take a constant
};

}  // namespace

template <InstructionSet, class T>
void optimise_free(Dual& dual, Positions free, Matrix<const T> kernel) {
  FreeOptimiser(dual, kernel, free).run();
}

template void optimise_free<kCompiledSet>(Dual&, Positions, Matrix<const float>);
template void optimise_free<kCompiledSet>(Dual&, Positions, Matrix<const double>);

}  // namespace manifill
