#include "svm/working_set.hpp"

namespace manifill {
namespace {

constexpr Index kCrowded = 16;

struct Candidate {
  double urgency;
  Index position;

  bool operator<(const Candidate& other) const {
    return urgency > other.urgency || (urgency == other.urgency && position < other.position);
  }
};

// Adds the most urgent of the weights that can move in `direction` (1 or -1).
void add_violators(const Dual& dual, Positions active, double direction, Index count,
                   std::vector<char>& taken, std::vector<Index>& chosen) {
  // Far from the optimum the worst violators lie close together, and moving a few of them cures the
  // rest. Every second one then covers more ground.
  const Index spacing = active.size > kCrowded * count ? 2 : 1;
  const Index wanted = count * spacing;
  std::vector<Candidate> candidates(3 * wanted + 1);
  Index found = 0;
  double bar = -HUGE_VAL;  // `wanted` earlier candidates are at least this urgent
  for (const Index position : active) {
    const Variable& variable = dual.variables[position];
    const double urgency = direction * dual.gradient[position];
    candidates[found] = {urgency, position};
    const bool can_move = direction > 0 ? variable.can_rise() : variable.can_fall();
    const bool is_new = !taken[position];
    found += can_move & is_new & (urgency > bar);
    if (found > 3 * wanted) {
      std::nth_element(candidates.begin(), candidates.begin() + wanted, candidates.end());
      bar = candidates[wanted].urgency;
      found = wanted;
    }
  }
  count = std::min(count, found);
  const Index pool = std::min(wanted, found);
  std::nth_element(candidates.begin(), candidates.begin() + pool, candidates.begin() + found);
  if (pool > count) std::sort(candidates.begin(), candidates.begin() + pool);
  for (Index pick = 0; pick < count; ++pick) {
    const Index position = candidates[pick * pool / count].position;
    taken[position] = true;
    chosen.push_back(position);
  }
}

}  // namespace

std::vector<Index> find_active(const Dual& dual, Extremes extremes) {
  const double margin = extremes.gap() / 5;
  std::vector<Index> active(dual.size());
  Index found = 0;
  for (Index position = 0; position < dual.size(); ++position) {
    const Variable& variable = dual.variables[position];
    const double gradient = dual.gradient[position];
    active[found] = position;
    // Without branches, which could not be predicted.
    const bool rises = variable.can_rise(), falls = variable.can_fall();
    found += (rises & (gradient >= extremes.lowest - margin)) |
             (falls & (gradient <= extremes.highest + margin));
  }
  active.resize(found);
  return active;
}

void narrow_to_support(const Dual& dual, std::vector<Index>& active, Index size) {
  std::vector<char> taken(dual.size());
  std::vector<Index> chosen;
  for (const Index position : active) {
    taken[position] = dual.variables[position].weight != 0;
    if (taken[position]) chosen.push_back(position);
  }
  const Index support = chosen.size(), count = std::max(size, support);
  if ((support + count) * kShrinkFactor > Index(active.size())) return;
  add_violators(dual, span_of(active), 1, count / 2, taken, chosen);
  add_violators(dual, span_of(active), -1, support + count - chosen.size(), taken, chosen);
  std::sort(chosen.begin(), chosen.end());
  active = chosen;
}

std::vector<Index> choose_working_set(const Dual& dual, Positions active, Positions previous,
                                      Index size) {
  if (active.size <= size) return {active.begin(), active.end()};
  std::vector<char> taken(dual.size());
  std::vector<Index> retained, chosen;
  // The previous set lists its newcomers first, so those that have stayed longest leave.

  for (const Index position : previous) {
    if (Index(retained.size()) == size / 2) break;
    if (!dual.variables[position].is_free()) continue;
    taken[position] = true;
    retained.push_back(position);
  }
  const Index room = size - retained.size();
  add_violators(dual, active, 1, room / 2, taken, chosen);
  add_violators(dual, active, -1, room - chosen.size(), taken, chosen);
  std::sort(chosen.begin(), chosen.end());
  chosen.insert(chosen.end(), retained.begin(), retained.end());
  return chosen;
}

}  // namespace manifill
