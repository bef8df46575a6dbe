#include <algorithm>
#include <unordered_map>

#include "synthesis/snap/profile.hpp"
#include "synthesis/snap/relations.hpp"

namespace manifill {

Columns fixed_by(Matrix<const double> rows, Index key, Index n_candidates) {
  constexpr Index kFewestSurprises = 20;
  const auto differ = [](double a, double b) { return a != b && (a == a || b == b); };
  std::vector<Index> fixed, surprises(rows.columns);
  for (Index column = 0; column < n_candidates; ++column) {
    if (column != key) fixed.push_back(column);
  }
  std::unordered_map<double, Index> first_with;
  for (Index row = 0; row < rows.rows && !fixed.empty(); ++row) {
    const double level = rows.row(row)[key];
    if (level != level) continue;
    const auto [first, is_first] = first_with.try_emplace(level, row);
    if (is_first) continue;
    const double *own = rows.row(row), *alike = rows.row(first->second);
    const auto kept = std::remove_if(fixed.begin(), fixed.end(),
                                     [&](Index at) { return differ(own[at], alike[at]); });
    fixed.erase(kept, fixed.end());
    // An identifier fixes everything in rows that are merely repeated.
    if (first_with.size() > kFewValues && std::equal(own, own + rows.columns, alike)) continue;
    // Agreeing is evidence where an unrelated row disagrees.
    const double* unrelated = rows.row((row + rows.rows / 2) % rows.rows);
    for (const Index at : fixed) surprises[at] += own[at] == own[at] && own[at] != unrelated[at];
  }
  const auto kept = std::remove_if(fixed.begin(), fixed.end(),
                                   [&](Index at) { return surprises[at] < kFewestSurprises; });
  fixed.erase(kept, fixed.end());
  return fixed;
}

}  // namespace manifill
