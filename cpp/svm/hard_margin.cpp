#include "svm/hard_margin.hpp"

namespace manifill {
namespace {

// Relative to the longest row. The weights grow as its inverse square, and their rounding with
// them.
constexpr double kNarrowestMargin = 1e-6;
constexpr Index kStepsToSeparate = 1 << 20;
constexpr Index kMoreStepsPerRow = 20;
// Rows need a functional margin of 1, so a smaller gap proves that the classes are separated.
constexpr double kSeparatingGap = 2;

}  // namespace

bool has_hard_margin(const Dual& dual) {
  return std::all_of(dual.variables.begin(), dual.variables.end(), [](const Variable& variable) {
    return std::isinf(variable.upper - variable.lower);
  });
}

bool stretch_or_give_up(Dual& dual, Index steps) {
  const Extremes extremes = dual.extremes();
  if (extremes.gap() + extremes.noise < kSeparatingGap / 2) return false;
  const double squared_norm = dual.squared_norm();
  double total = 0, largest_diagonal = 0;
  for (const Variable& variable : dual.variables) {
    total += std::abs(variable.weight);
    largest_diagonal = std::max(largest_diagonal, variable.diagonal);
  }
  const double width = 2 * std::sqrt(squared_norm) / total;
  if (!(width > kNarrowestMargin * std::sqrt(largest_diagonal))) return true;

  const double factor = total / squared_norm;
  for (Index position = 0; position < dual.size(); ++position) {
    const double label = dual.variables[position].label();
    dual.variables[position].weight *= factor;
    dual.gradient[position] = label - factor * (label - dual.gradient[position]);
  }
  const bool overdue = steps > kStepsToSeparate + kMoreStepsPerRow * dual.size();
  return overdue && dual.extremes().gap() >= kSeparatingGap;
}

}  // namespace manifill
