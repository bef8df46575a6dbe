#include "svm/dual.hpp"

namespace manifill {

Extremes Dual::extremes() const {
  // Looked up, as branches on the bounds cannot be predicted.
  constexpr double kExcluded[] = {HUGE_VAL, 0};
  Extremes found;
  double squares = 0, worst_rounding = 0;
  for (Index position = 0; position < size(); ++position) {
    const Variable& variable = variables[position];
    found.highest = std::max(found.highest, gradient[position] - kExcluded[variable.can_rise()]);
    found.lowest = std::min(found.lowest, gradient[position] + kExcluded[variable.can_fall()]);
    squares += variable.weight * variable.weight * variable.rounding;
    worst_rounding = std::max(worst_rounding, variable.rounding);
  }
  // A gradient sums one independent rounding error for each weight.
  found.noise = std::sqrt(squares) * std::sqrt(worst_rounding);
  return found;
}

double Dual::intercept() const {
  double total = 0;
  Index free = 0;
  for (Index position = 0; position < size(); ++position) {
    if (!variables[position].is_free()) continue;
    total += gradient[position];
    ++free;
  }
  if (free > 0) return total / free;
  // A class whose rows all have zero weight loses everywhere.
  const Extremes found = extremes();
  if (std::isinf(found.gap())) return variables.empty() ? 0 : variables[0].label();
  return found.middle();
}

double Dual::squared_norm() const {
  double total = 0;
  for (Index position = 0; position < size(); ++position) {
    total += variables[position].weight * (variables[position].label() - gradient[position]);
  }
  return std::max(0.0, total);
}

Dual Dual::subset(Positions positions) const {
  Dual part;
  part.variables.reserve(positions.size);
  part.gradient.reserve(positions.size);
  for (const Index position : positions) {
    part.variables.push_back(variables[position]);
    part.gradient.push_back(gradient[position]);
  }
  return part;
}

}  // namespace manifill
