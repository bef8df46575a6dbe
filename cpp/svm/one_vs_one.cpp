#include "svm/one_vs_one.hpp"

#include "infra/stage.hpp"

namespace manifill {
namespace {

template <class T>
std::unique_ptr<SourceGram<T>> gram_of(const Table& left, const Table& right, Kernel kernel,
                                       Team& team) {
  const auto make = [&](auto table) {
    return dispatch([&](auto set) {
      return make_gram<set, T>(table, std::get<decltype(table)>(right), kernel, team);
    });
  };
  return std::visit(make, left);
}

Index weight_row(Index own, Index other) { return other - (other > own); }

Index pair_number(Index one, Index other, Index classes) {
  const Index first = std::min(one, other), second = std::max(one, other);
  return first * (2 * classes - first - 1) / 2 + second - first - 1;
}

class Trainer {
 public:
  Trainer(const Training& training, Settings settings, Solution solution, Team& team)
      : training_(training),
        settings_(settings),
        solution_(solution),
        team_(team),
        members_(training.classes) {
    for (Index row = 0; row < training.labels.size; ++row) {
      if (training.penalties[row] > 0) members_[training.labels[row]].push_back(row);
    }
    for (Index first = 0; first < training.classes; ++first) {
      for (Index second = first + 1; second < training.classes; ++second)
        pairs_.push_back({first, second});
    }
    outcomes_.resize(pairs_.size());
  }

  // Floats are twice as fast, and enough for most problems. The others go on in doubles.
  std::vector<Outcome> run() {
    solve_pending<float>();
    solve_pending<double>();
    return outcomes_;
  }

 private:
  struct Pair {
    Index first, second;
  };
  struct TooSlow {};

  // Small problems share the threads better than their rounds do.
  static constexpr Index kMostRowsForOneThread = 3000;

  template <class T>
  void solve_pending() {
    std::vector<Index> pending;
    for (std::size_t pair = 0; pair < pairs_.size(); ++pair) {
      const Status status = outcomes_[pair].status;
      if (status == Status::imprecise || status == Status::overflow) pending.push_back(pair);
    }
    if (pending.empty()) return;
    const auto gram = gram_of<T>(training_.table, training_.table, training_.kernel, team_);
    std::vector<char> done(pending.size());
    if (pending.size() > 1 && team_.size() > 1) {
      team_.for_each(pending.size(),
                     [&](Index task, int) { done[task] = try_alone(pending[task], *gram); });
    }
    std::optional<Stage> stage;  // A single pair tells its own progress.
    if (pending.size() > 1) stage.emplace();
    double rows_done = 0, rows = 0;
    for (const Index pair : pending) rows += row_count(pairs_[pair]);
    for (std::size_t task = 0; task < pending.size(); ++task) {
      if (!done[task]) solve_pair(pending[task], *gram, team_);
      if (stage) stage->reach((rows_done += row_count(pairs_[pending[task]])) / rows);
      if (outcomes_[pending[task]].status == Status::inseparable) return;
    }
  }

  // A pair that lasts until its first poll for Ctrl-C is left for the whole team to start again.
  // So is one whose kernel matrix exceeds a thread's share of the cache.
  template <class T>
  bool try_alone(Index pair, const SourceGram<T>& gram) {
    const Index rows = row_count(pairs_[pair]);
    if (rows > kMostRowsForOneThread ||
        rows * rows * Index{sizeof(T)} > settings_.cache_bytes / team_.size())
      return false;
    try {
      Team alone(1, [] { throw TooSlow{}; });
      solve_pair(pair, gram, alone);
      return true;
    } catch (TooSlow) {
      return false;
    }
  }

  template <class T>
  void solve_pair(Index number, const SourceGram<T>& gram, Team& team) {
    const Pair pair = pairs_[number];
    Dual dual;
    std::vector<Variable>& variables = dual.variables;
    variables.reserve(row_count(pair));
    for (const Index row : members_[pair.first])
      variables.push_back({row, 0, training_.penalties[row], cell(solution_.weights, pair, row)});
    for (const Index row : members_[pair.second])
      variables.push_back({row, -training_.penalties[row], 0, cell(solution_.weights, pair, row)});
    const Table* linear_table = keeps_normal(pair, gram.cost()) ? &training_.table : nullptr;
    Outcome& outcome = outcomes_[number];
    outcome = solve(dual, gram, linear_table, settings_, outcome.steps, team);
    if (outcome.status == Status::overflow) return;
    for (Index position = 0; position < dual.size(); ++position) {
      const Variable& variable = variables[position];
      cell(solution_.weights, pair, variable.row) = variable.weight;
      cell(solution_.slacks, pair, variable.row) =
          std::max(0.0, variable.label() * (dual.gradient[position] - outcome.intercept));
    }
  }

  // With few, long rows it is cheaper to keep their kernel values.
  bool keeps_normal(Pair pair, Index cost) const {
    const bool has_rows = std::holds_alternative<Matrix<const double>>(training_.table) ||
                          std::holds_alternative<SparseMatrix>(training_.table);
    return has_rows && training_.kernel.shape == Shape::linear && row_count(pair) > 4 * cost;
  }

  Index row_count(Pair pair) const {
    return members_[pair.first].size() + members_[pair.second].size();
  }

  double& cell(Matrix<double> values, Pair pair, Index row) const {
    const Index own = training_.labels[row];
    return values.row(weight_row(own, pair.first + pair.second - own))[row];
  }

  const Training& training_;
  Settings settings_;
  Solution solution_;
  Team& team_;
  std::vector<std::vector<Index>> members_;
  std::vector<Pair> pairs_;
  std::vector<Outcome> outcomes_;
};

// Adds the part of support vectors that all belong to class `own`.
void add_class_block(const GramColumns<double>& queries, Range across, Range down, Index own,
                     Matrix<const double> weights, Matrix<double> sums) {
  alignas(64) double values[kBlockRows][kBlockColumns<double>];
  Index rows[kBlockRows];
  double* targets[kBlockRows];
  for (Index row = 0; row < down.size(); ++row) {
    rows[row] = down.start + row;
    targets[row] = values[row];
  }
  queries.fill({rows, down.size()}, {0, across.size()}, targets);
  const Index classes = weights.rows + 1;
  for (Index other = 0; other < classes; ++other) {
    if (other == own) continue;
    const Span<const double> block_weights{weights.row(weight_row(own, other)) + down.start,
                                           down.size()};
    const Span<double> pair_sums{sums.row(pair_number(own, other, classes)) + across.start,
                                 across.size()};
    dispatch([&](auto set) { add_rows<set, double>(targets, block_weights, 0, pair_sums); });
  }
}

}  // namespace

std::vector<Outcome> train(const Training& training, Settings settings, Solution solution,
                           Team& team) {
  return Trainer(training, settings, solution, team).run();
}

void add_decisions(const Table& vectors, Span<const Index> counts, Matrix<const double> weights,
                   const Table& queries, Kernel kernel, Matrix<double> sums, Team& team) {
  constexpr Index kWidth = kBlockColumns<double>;
  if (weights.columns == 0) return;
  const auto gram = gram_of<double>(vectors, queries, kernel, team);
  const Index height = divide_up(kMostWorkPerTask, kWidth * (gram->cost() + weights.rows));
  std::optional<Stage> stage;  // A single band tells its own progress.
  if (weights.columns > height) stage.emplace();
  for (Index top = 0; top < weights.columns; top += height) {
    if (stage) stage->reach(double(top) / weights.columns);
    const Range band = Range{0, weights.columns}.part(top, height);
    const auto add_strip = [&](Index task, int) {
      const Range across = Range{0, sums.columns}.part(task * kWidth, kWidth);
      const std::vector<Index> positions = positions_in(across);
      Team alone(1);
      const auto packed = gram->against(span_of(positions), alone);
      for (Index own = 0, start = 0; own < counts.size; start += counts[own++]) {
        const Range members{std::max(start, band.start), std::min(start + counts[own], band.stop)};
        for (Index first = members.start; first < members.stop; first += kBlockRows) {
          add_class_block(*packed, across, members.part(first, kBlockRows), own, weights, sums);
        }
      }
    };
    team.for_each(divide_up(sums.columns, kWidth), add_strip,
                  band.size() * sums.columns * gram->cost() > kWorkForThreads);
  }
}

}  // namespace manifill
