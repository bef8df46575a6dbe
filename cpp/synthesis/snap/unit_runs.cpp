#include <algorithm>
#include <cmath>

#include "synthesis/snap/relations.hpp"

namespace manifill {
namespace {

constexpr Index kRowsToGuessBy = 16, kRowsToConfirmBy = 128, kFewestRows = 20;
constexpr double kTolerance = 0.02;  // on a squared length; vectors may be stored with two decimals
constexpr int kMostFailures = 3;

double square_of(double value) { return value == value ? std::min(value * value, 2.0) : 0; }

bool has_unit_length(const Evidence& evidence, Range run, Index n_rows) {
  std::vector<double> lengths(n_rows);
  double squared_totals = 0, fourth_powers = 0;
  for (Index column = run.start; column < run.stop; ++column) {
    double total = 0;
    evidence.for_cells(column, n_rows, [&](Index row, double value) {
      const double square = square_of(value);
      lengths[row] += square;
      total += square;
      fourth_powers += square * square;
    });
    squared_totals += total * total;
  }
  double count = 0, errors = 0;
  for (const double length : lengths) {
    if (length == 0) continue;  // an empty document, or gaps
    if (std::abs(length - 1) > kTolerance) return false;
    count += 1;
    errors += (length - 1) * (length - 1);
  }
  if (n_rows == kRowsToGuessBy) return has_unit_length(evidence, run, kRowsToConfirmBy);
  // The squares must make up for each other, rather than each be nearly constant.
  const double if_independent = fourth_powers - squared_totals / count;
  return count >= kFewestRows && errors + 1e-9 < 0.01 * if_independent;
}

}  // namespace

std::vector<Range> unit_runs(const Evidence& evidence, const std::vector<bool>& may_belong) {
  const Index width = evidence.width;
  if (2 * std::count(may_belong.begin(), may_belong.end(), true) > width &&
      has_unit_length(evidence, {0, width}, kRowsToGuessBy)) {
    return {{0, width}};
  }
  std::vector<double> before{0};  // the mean squared length of the columns before each
  for (Index column = 0; column < width; ++column) {
    double total = may_belong[column] ? 0 : 2 * kRowsToGuessBy;
    if (may_belong[column]) {
      evidence.for_cells(column, kRowsToGuessBy,
                         [&](Index, double value) { total += square_of(value); });
    }
    before.push_back(before.back() + total / kRowsToGuessBy);
  }
  std::vector<std::pair<double, Range>> guesses;
  for (Index start = 0, stop = 0; start < width; ++start) {
    // Columns that are 0 in those few rows, such as rare words, are taken in at both ends.
    if (start > 0 && before[start] == before[start - 1]) continue;
    const auto error_at = [&](Index end) { return std::abs(before[end] - before[start] - 1); };
    stop = std::max(stop, start + 1);
    while (stop < width && error_at(stop + 1) <= error_at(stop)) ++stop;
    if (error_at(stop) < kTolerance / 4 && stop > start + 1) {
      guesses.push_back({error_at(stop), {start, stop}});
    }
  }
  std::stable_sort(guesses.begin(), guesses.end(),
                   [](auto& a, auto& b) { return a.first < b.first; });
  std::vector<Range> runs;
  int failures = 0;
  for (const auto& [error, run] : guesses) {
    const auto overlaps = [run = run](Range other) {
      return run.start < other.stop && other.start < run.stop;
    };
    if (std::any_of(runs.begin(), runs.end(), overlaps)) continue;
    if (has_unit_length(evidence, run, kRowsToGuessBy)) {
      runs.push_back(run);
    } else if (++failures == kMostFailures) {
      break;
    }
  }
  return runs;
}

}  // namespace manifill
