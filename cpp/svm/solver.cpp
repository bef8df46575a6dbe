// Decomposition with large working sets (as in Joachims, 1999, and Wen et al., 2018).
//
// LIBSVM moves two weights and then updates every gradient, so it computes kernel rows one at a
// time. Here a round picks some hundreds of weights, optimises them against their own small kernel
// matrix, and updates the other gradients once, for all changes together, on the register tile.
//
// Shrinking is the same idea one level up. When most weights rest at a bound, the others form a
// smaller problem with a cache of its own, which is solved by rounds in turn. Every level ends on
// its own full gradient, so the top one ends only when all rows meet the stopping rule. With a rare
// class, few rows are ever support vectors, and the smaller problem is those and the worst
// violators.
#include "svm/solver.hpp"

#include "infra/stage.hpp"
#include "svm/cache.hpp"
#include "svm/hard_margin.hpp"
#include "svm/newton.hpp"
#include "svm/smo.hpp"
#include "svm/working_set.hpp"

namespace manifill {
namespace {

// A part is solved to this share of the whole's gap, as the weights outside it have yet to move.
constexpr double kGapShare = 0.1;
// Timings are flat within a factor of two of these.
constexpr Index kStepsPerWeight = 8;
constexpr Index kNewtonEagerness = 4;
constexpr Index kCostWorthMirroring = 96;
constexpr double kSecondsUntold = 0.5;  // Estimating progress would slow small problems.
// More would keep Ctrl-C waiting.
constexpr Index kMostForNewton = 400;

// This balances a round's own kernel matrix against its passes over all rows.
Index working_set_size(Index rows) {
  return std::clamp<Index>(round_up(6 * std::sqrt(rows), kBlockRows), 96, 960);
}

// First the support vectors are found, while the gap stays near the 2 at which it starts. Then it
// shrinks by about the same factor in equal times.
double share_done(const Dual& dual, double tolerance) {
  const double intercept = dual.intercept(), gap = std::max(dual.extremes().gap(), tolerance);
  double found = 0, waiting = 1;
  for (Index position = 0; position < dual.size(); ++position) {
    const Variable& variable = dual.variables[position];
    found += variable.weight != 0;
    waiting += variable.weight == 0 && variable.label() * (dual.gradient[position] - intercept) > 0;
  }
  const double closed = gap < 2 ? std::log(gap / 2) / std::log(tolerance / 2) : 0;
  return (2 * found / (found + waiting) + closed) / 3;
}

template <class T>
class Solver {
 public:
  Solver(const Table* linear_table, Settings settings, Index steps, Team& team)
      : linear_table_(linear_table), settings_(settings), steps_(steps), team_(team) {}

  Outcome run(Dual& dual, const Gram<T>& source) {
    std::vector<Index> rows;
    Changes start;
    for (Index position = 0; position < dual.size(); ++position) {
      const Variable& variable = dual.variables[position];
      rows.push_back(variable.row);
      dual.gradient.push_back(variable.label());
      if (variable.weight != 0) start.add(position, -variable.weight);
    }
    Level level(dual, source, span_of(rows), settings_.cache_bytes);
    apply(start, level);
    if (has_hard_margin(dual)) {
      settings_.shrinking = false;
      while (round(level, settings_.tolerance)) {
        if (stretch_or_give_up(dual, steps_)) return {Status::inseparable, steps_};
      }
    } else {
      for (Stage stage; round(level, settings_.tolerance);) {
        if (stage.seconds() > kSecondsUntold) stage.reach(share_done(dual, settings_.tolerance));
      }
    }
    const Extremes extremes = dual.extremes();
    const double bound = extremes.gap() + extremes.noise;
    const Status unsolved =
        steps_ < settings_.most_steps ? Status::imprecise : Status::out_of_steps;
    return {bound <= settings_.tolerance ? Status::solved : unsolved, steps_, dual.intercept(),
            2 / std::sqrt(dual.squared_norm()), bound};
  }

 private:
  struct Level {
    Level(Dual& dual, const Gram<T>& parent, Positions members, Index cache_bytes)
        : dual(dual),
          spare_bytes(cache_bytes / kShrinkFactor),
          gram(parent, members, cache_bytes - spare_bytes) {}

    Dual& dual;
    Index spare_bytes;  // for the caches of the levels below
    CachedGram<T> gram;
    std::vector<Index> working_set;
  };

  // Returns false when there is nothing more to gain.
  bool round(Level& level, double tolerance) {
    team_.poll();
    Dual& dual = level.dual;
    const Extremes extremes = dual.extremes();
    const double goal = std::max({tolerance - extremes.noise, tolerance / 2, extremes.noise / 16});
    if (!(extremes.gap() > goal) || steps_ >= settings_.most_steps) return false;

    const double target = std::max(0.9 * goal, extremes.gap() * kGapShare);
    const Index size = working_set_size(dual.size());
    std::vector<Index> active = find_active(dual, extremes);
    // A linear kernel updates all rows so cheaply that nothing would be saved.
    if (settings_.shrinking && !linear_table_) narrow_to_support(dual, active, size);
    const Positions actives = span_of(active);
    if (settings_.shrinking && actives.size > size && actives.size * kShrinkFactor < dual.size()) {
      return improve(level, actives, [&](Dual& part) {
        Level inner(part, level.gram, actives, level.spare_bytes);
        while (round(inner, target)) {
        }
      });
    }
    level.working_set = choose_working_set(dual, actives, span_of(level.working_set), size);
    const Positions chosen = span_of(level.working_set);
    return improve(level, chosen, [&](Dual& part) { optimise(part, level.gram, chosen, target); });
  }

  void optimise(Dual& part, const Gram<T>& gram, Positions chosen, double target) {
    const Index stride = round_up(chosen.size, kSmoPadding);
    const Buffer<T> memory(chosen.size * stride);
    const Matrix<T> kernel{memory.data(), chosen.size, stride};
    fill_matrix(gram, chosen, chosen, gram.cost() > kCostWorthMirroring, kernel, team_);
    for (Index row = 0; row < chosen.size; ++row)
      std::fill(kernel.row(row) + chosen.size, kernel.row(row + 1), 0);

    const Index patience = kStepsPerWeight * chosen.size;
    const Index allowed = std::min(patience, settings_.most_steps - steps_);
    const Index steps =
        dispatch([&](auto set) { return optimise_pairs<set, T>(part, kernel, target, allowed); });
    steps_ += steps;
    if (steps == patience) relieve_zigzag(part, kernel, steps);
  }

  // Takes Newton steps once pairwise ones have fallen short for about as long as those would take.
  void relieve_zigzag(Dual& part, Matrix<const T> kernel, Index steps) {
    std::vector<Index> free;
    for (Index position = 0; position < part.size(); ++position) {
      if (part.variables[position].is_free()) free.push_back(position);
    }
    zigzag_work_ += steps * part.size();
    const Index count = free.size();
    if (count > kMostForNewton || count * count * count > kNewtonEagerness * zigzag_work_) return;
    zigzag_work_ = 0;
    dispatch([&](auto set) { optimise_free<set>(part, span_of(free), kernel); });
  }

  // Lets solve_part move the weights at `positions`, and says whether it did.
  template <class SolvePart>
  bool improve(Level& level, Positions positions, const SolvePart& solve_part) {
    Dual part = level.dual.subset(positions);
    solve_part(part);
    Changes changes;
    for (Index member = 0; member < positions.size; ++member) {
      double& weight = level.dual.variables[positions[member]].weight;
      const double moved = part.variables[member].weight;
      if (moved != weight) changes.add(positions[member], weight - moved);
      weight = moved;
    }
    apply(changes, level);
    return !changes.positions.empty();
  }

  void apply(const Changes& changes, Level& level) {
    if (changes.positions.empty()) return;
    if (!linear_table_) return level.gram.apply(changes, level.dual, team_);
    dispatch([&](auto set) {
      if (const auto* sparse = std::get_if<SparseMatrix>(linear_table_))
        return apply_to_normal<set>(*sparse, changes, level.dual, team_);
      apply_to_normal<set>(std::get<Matrix<const double>>(*linear_table_), changes, level.dual,
                           team_);
    });
  }

  const Table* linear_table_;
  Settings settings_;
  Index steps_;
  Team& team_;
  Index zigzag_work_ = 0;
};

// Whether sums of weighted kernel values stay far from T's overflow.
template <class T>
bool fits(const Variable& variable) {
  const double size = std::abs(variable.diagonal) * std::max(1.0, variable.upper - variable.lower);
  return sizeof(T) == 4 ? size < 1e9 : std::abs(variable.diagonal) < 1e100;
}

}  // namespace

template <class T>
Outcome solve(Dual& dual, const SourceGram<T>& gram, const Table* linear_table, Settings settings,
              Index steps, Team& team) {
  for (Variable& variable : dual.variables) {
    const auto facts = gram.facts(variable.row);
    variable.diagonal = facts.diagonal;
    variable.rounding = facts.rounding;
    if (!fits<T>(variable)) return {Status::overflow, steps};
  }
  return Solver<T>(linear_table, settings, steps, team).run(dual, gram);
}

template Outcome solve(Dual&, const SourceGram<float>&, const Table*, Settings, Index, Team&);
template Outcome solve(Dual&, const SourceGram<double>&, const Table*, Settings, Index, Team&);

}  // namespace manifill
