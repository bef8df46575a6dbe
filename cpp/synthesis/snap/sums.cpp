// A column that others add up to is explained by them with weights of 1 or -1. A Cholesky factor of
// a few rows' correlations finds such columns, and all rows must then bear each one out.
#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>

#include "synthesis/snap/relations.hpp"

namespace manifill {
namespace {

constexpr Index kFewestRows = 20, kFewestChanges = 10;
constexpr double kExplained = 4e-4, kRedundant = 1e-10;  // shares of a column's variance left over

using Vector = std::vector<double>;

struct Correlations {
  Index width;
  Vector lengths, products;  // of the centred columns; the products are a lower triangle

  double operator()(Index later, Index earlier) const {
    return products[later * width + earlier] / lengths[later] / lengths[earlier];
  }
};

// Of some rows that have no gaps. Columns that are mostly gaps count as constant.
Correlations correlations_of(Matrix<const double> rows, Index width) {
  const Index wanted = 64 + 2 * width, step = std::max<Index>(1, rows.rows / wanted);
  std::vector<Index> gaps(width);
  for (Index row = 0; row < rows.rows; row += step) {
    for (Index at = 0; at < width; ++at) gaps[at] += std::isnan(rows.row(row)[at]);
  }
  Vector cells, means(width);
  Index count = 0;
  for (Index turn = 0; turn < step * divide_up(rows.rows, step) && count < wanted; ++turn) {
    const Index row = turn % divide_up(rows.rows, step) * step + turn / divide_up(rows.rows, step);
    if (row >= rows.rows) continue;
    cells.resize((count + 1) * width);
    bool is_complete = true;
    for (Index at = 0; at < width; ++at) {
      const double cell = 2 * gaps[at] * step > rows.rows ? 0 : rows.row(row)[at];
      cells[count * width + at] = cell;
      is_complete &= cell == cell;
    }
    count += is_complete;
  }
  Correlations found{width, Vector(width), Vector(width * width)};
  if (count < kFewestRows) return found;
  for (Index row = 0; row < count; ++row) {
    for (Index at = 0; at < width; ++at) means[at] += cells[row * width + at] - cells[at];
  }
  for (Index at = 0; at < width; ++at) means[at] = cells[at] + means[at] / count;
  for (Index row = 0; row < count; ++row) {
    double* __restrict centred = &cells[row * width];
    for (Index at = 0; at < width; ++at) centred[at] -= means[at];
    for (Index later = 0; later < width; ++later) {
      double* __restrict products = &found.products[later * width];
      for (Index at = 0; at <= later; ++at) products[at] += centred[later] * centred[at];
    }
  }
  for (Index at = 0; at < width; ++at)
    found.lengths[at] = std::sqrt(found.products[at * (width + 1)]);
  return found;
}

// Whether the columns, with these signs, add up to the same in all rows.
std::optional<Sum> confirmed(Matrix<const double> rows, Columns columns, Vector signs,
                             const Vector& steps, double epsilon) {
  const std::size_t size = columns.size();
  Vector remainders, errors, sizes(size), farthest(size), changes(size);
  const double* previous = nullptr;
  for (Index at = 0; at < rows.rows; ++at) {
    const double* row = rows.row(at);
    double remainder = 0, magnitude = 0;
    for (std::size_t term = 0; term < size; ++term) {
      remainder += signs[term] * row[columns[term]];
      magnitude += std::abs(row[columns[term]]);
    }
    if (remainder != remainder) continue;
    remainders.push_back(remainder);
    errors.push_back(4 * epsilon * magnitude);
    for (std::size_t term = 0; previous && term < size; ++term) {
      const double change = std::abs(row[columns[term]] - previous[columns[term]]);
      sizes[term] += std::abs(row[columns[term]]);
      farthest[term] = std::max(farthest[term], change);
      changes[term] += change > 0;
    }
    previous = row;
  }
  if (*std::min_element(changes.begin(), changes.end()) < kFewestChanges) return {};
  // Rounding each column may leave a difference, unless that is about all they vary by.
  double rounding = 0;
  for (const Index column : columns) rounding += steps[column] / 2;
  if (50 * rounding > *std::min_element(farthest.begin(), farthest.end())) rounding = 0;
  const auto adds_up_to = [&](double constant, double error) {
    for (std::size_t at = 0; at < remainders.size(); ++at) {
      if (std::abs(remainders[at] - constant) > rounding + errors[at] + error) return false;
    }
    return true;
  };
  double constant = 0;
  if (!adds_up_to(0, 0)) {
    Vector sorted = remainders;
    std::nth_element(sorted.begin(), sorted.begin() + sorted.size() / 2, sorted.end());
    constant = sorted[sorted.size() / 2];
    if (!adds_up_to(constant, 4 * epsilon * std::abs(constant))) return {};
  }
  // The total is the column that is alone on its side of the equation, or else the largest.
  const auto rank = [&](std::size_t term) {
    return std::pair(std::count(signs.begin(), signs.end(), signs[term]) == 1, sizes[term]);
  };
  std::size_t total = 0;
  for (std::size_t term = 1; term < size; ++term) total = rank(term) >= rank(total) ? term : total;
  Sum sum{{columns[total]}, {signs[total] * constant}};
  for (std::size_t term = 0; term < size; ++term) {
    if (term == total) continue;
    sum.columns.push_back(columns[term]);
    sum.coefficients.push_back(-signs[total] * signs[term]);
  }
  return sum;
}

template <class Confirm>
std::optional<Sum> first_sum(const Correlations& correlations, const Columns& columns,
                             const Confirm& confirm) {
  Columns basis;
  Vector factor(columns.size() * columns.size());
  const auto factor_row = [&](std::size_t at) { return &factor[at * columns.size()]; };
  for (const Index column : columns) {
    const std::size_t size = basis.size();
    double *own = factor_row(size), left_over = 1;
    for (std::size_t at = 0; at < size; ++at) {
      const double known = std::inner_product(own, own + at, factor_row(at), 0.0);
      own[at] = (correlations(column, basis[at]) - known) / factor_row(at)[at];
      left_over -= own[at] * own[at];
    }
    if (left_over < kExplained) {
      Vector weights(own, own + size), signs{-1};
      Columns terms{column};
      std::size_t at = size;
      for (; at > 0; --at) {
        const Index part = basis[at - 1];
        const double standard = weights[at - 1] / factor_row(at - 1)[at - 1];
        const double weight = standard * correlations.lengths[column] / correlations.lengths[part];
        const double sign = std::nearbyint(weight);
        if (!(std::abs(weight - sign) < 0.3 && std::abs(sign) <= 1)) break;
        for (std::size_t other = 0; other + 1 < at; ++other)
          weights[other] -= standard * factor_row(at - 1)[other];
        if (sign == 0) continue;
        terms.insert(terms.begin(), part);
        signs.insert(signs.begin(), sign);
      }
      if (at == 0 && terms.size() > 1) {
        if (auto sum = confirm(terms, signs)) return sum;
      }
    }
    if (left_over > kRedundant) {
      own[size] = std::sqrt(left_over);
      basis.push_back(column);
    }
  }
  return {};
}

}  // namespace

std::vector<Sum> sums_in(Matrix<const double> rows, const Vector& steps, double epsilon) {
  const Correlations correlations = correlations_of(rows, steps.size());
  Columns columns;
  for (Index at = 0; at < correlations.width; ++at) {
    if (correlations.lengths[at] > 1e-100 && correlations.lengths[at] < 1e100)
      columns.push_back(at);
  }
  const auto confirm = [&](const Columns& terms, const Vector& signs) {
    return confirmed(rows, terms, signs, steps, epsilon);
  };
  std::vector<Sum> sums;
  while (const auto sum = first_sum(correlations, columns, confirm)) {
    columns.erase(std::find(columns.begin(), columns.end(), sum->columns[0]));
    sums.insert(sums.begin(), *sum);
  }
  return sums;
}

}  // namespace manifill
