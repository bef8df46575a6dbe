// Screens by |q|^2 + |r|^2 - 2 q.r, with the products from an index by column, and decides by
// merging the two rows.
//
// With n entries in the longest row and u = 2^-53, each of the three terms is off by at most n u
// times the sum of its terms' magnitudes, and 2 |q|.|r| <= |q|^2 + |r|^2 =: s. The merged sum has
// at most 2n terms and is at most 2s, so it is off by (4n + 4) u s. With the last few additions
// the screen and the merge differ by less than 8 (n + 4) u (s + the codes' steps). Whole numbers of
// modest size have no rounding error at all, which lets the screen pass over their many ties.
#include <queue>

#include "buffer.hpp"
#include "simd/vector.hpp"
#include "tables/nearest.hpp"
#include "tables/ranking.hpp"

namespace manifill {
namespace {

using SparseProblem = CodedProblem<SparseRows<double>>;

// A column stored by this share of the rows is quicker to add as a dense vector.
constexpr Index kDenseFromOneIn = 6;
constexpr Index kDenseAtOnce = 4;
constexpr Index kRowsPerTask = 1 << 17;

struct Survey {
  double peak = 0;
  Index longest = 0;
  bool whole = true;

  void add(const SparseRows<double>& matrix) {
    for (const double value : Span<const double>{matrix.values, matrix.stored()}) {
      peak = std::max(peak, std::abs(value));
      whole &= value == std::floor(value);
    }
    for (Index row = 0; row < matrix.rows; ++row) longest = std::max(longest, matrix.length(row));
  }

  double tolerance() const {
    return whole && peak * peak * longest < 0x1p50 ? 0 : 0x1p-50 * (longest + 4);
  }
};

// The rows that store each column.
class ColumnIndex {
 public:
  ColumnIndex(const SparseRows<double>& rows, Index padded_rows, double unit, Team& team)
      : height_(padded_rows), starts_(rows.width + 2), dense_slots_(rows.width, -1) {
    for (Index at = 0; at < rows.stored(); ++at) ++starts_[rows.columns[at] + 2];
    Index dense_columns = 0;
    for (Index column = 0; column < rows.width; ++column) {
      Index& count = starts_[column + 2];
      if (count * kDenseFromOneIn >= height_) {
        dense_slots_[column] = dense_columns++;
        count = 0;
      }
      count += starts_[column + 1];
    }
    dense_.resize(dense_columns * height_);
    rows_ = Buffer<std::int32_t>(starts_.back());
    values_ = Buffer<double>(starts_.back());
    for (Index row = 0; row < rows.rows; ++row) {
      if (row % 1024 == 0) team.poll();
      for (Index at = rows.starts[row]; at < rows.starts[row + 1]; ++at) {
        const Index column = rows.columns[at];
        if (dense_slots_[column] >= 0) {
          dense_[dense_slots_[column] * height_ + row] = rows.values[at] * unit;
        } else {
          rows_[starts_[column + 1]] = static_cast<std::int32_t>(row);
          values_[starts_[column + 1]++] = rows.values[at] * unit;
        }
      }
    }
  }

  // Adds `factor` times each row's product with a query to `sums`.
  void add_products(const SparseRows<double>& queries, Index query, double factor,
                    double* __restrict sums) const {
    const double* dense[kDenseAtOnce];
    double weights[kDenseAtOnce];
    Index waiting = 0;
    for (Index at = queries.starts[query]; at < queries.starts[query + 1]; ++at) {
      const Index column = queries.columns[at];
      const double weight = queries.values[at] * factor;
      if (dense_slots_[column] >= 0) {
        dense[waiting] = &dense_[dense_slots_[column] * height_];
        weights[waiting] = weight;
        if (++waiting < kDenseAtOnce) continue;
        add_dense<kDenseAtOnce>(dense, weights, sums);
        waiting = 0;
      }
      for (Index entry = starts_[column]; entry < starts_[column + 1]; ++entry) {
        sums[rows_[entry]] += weight * values_[entry];
      }
    }
    while (waiting--) add_dense<1>(dense + waiting, weights + waiting, sums);
  }

 private:
  template <Index count>
  void add_dense(const double* const* columns, const double* weights,
                 double* __restrict sums) const {
    for (Index row = 0; row < height_; row += kLanes<double>) {
      Vector<double> sum = load(sums + row);
      for (Index at = 0; at < count; ++at) {
        sum = multiply_add(load(columns[at] + row), broadcast(weights[at]), sum);
      }
      std::memcpy(sums + row, &sum, sizeof sum);
    }
  }

  Index height_;
  std::vector<Index> starts_, dense_slots_;
  std::vector<double> dense_;
  Buffer<std::int32_t> rows_;
  Buffer<double> values_;
};

struct Candidate {
  double least;
  Index row;
};

struct Workspace {
  std::vector<double> sums, steps;
  std::vector<Candidate> candidates;
};

class Search {
 public:
  Search(const SparseProblem& problem, const Survey& survey, Team& team)
      : problem_(problem),
        height_(round_up(problem.rows.rows, kLanes<double>)),
        unit_(unit_for(std::max(survey.peak, has_codes() ? problem.mismatch : 0))),
        tolerance_(survey.tolerance()),
        index_(problem.rows, height_, unit_, team),
        norms_(height_, NAN) {
    for (Index row = 0; row < problem.rows.rows; ++row) norms_[row] = norm(problem.rows, row);
  }

  void answer(Index query, Neighbors found, Workspace& workspace) const {
    const Index k = found.indices.columns;
    workspace.sums.assign(norms_.begin(), norms_.end());
    index_.add_products(problem_.queries, query, -2 * unit_, workspace.sums.data());
    if (problem_.self) workspace.sums[query] = NAN;
    workspace.steps.resize(height_);
    if (has_codes()) count_steps(query, workspace.steps.data());
    const double bound = screen(norm(problem_.queries, query), k, workspace);
    Ranking ranking(k, unit_);
    for (const auto [least, row] : workspace.candidates) {
      if (least > bound) continue;
      ranking.offer(tolerance_ > 0 ? merged(query, row) + workspace.steps[row] : least, row);
    }
    ranking.write(found, query);
  }

 private:
  bool has_codes() const { return problem_.row_codes.columns > 0; }

  double norm(const SparseRows<double>& matrix, Index row) const {
    double sum = 0;
    for (Index at = matrix.starts[row]; at < matrix.starts[row + 1]; ++at) {
      sum += (matrix.values[at] * unit_) * (matrix.values[at] * unit_);
    }
    return sum;
  }

  double merged(Index query, Index row) const {
    double sum = 0;
    merge_rows(problem_.queries, query, problem_.rows, row, [&](Index, double a, double b) {
      const double gap = a * unit_ - b * unit_;
      sum += gap * gap;
    });
    return sum;
  }

  void count_steps(Index query, double* steps) const {
    const double step = (problem_.mismatch * unit_) * (problem_.mismatch * unit_);
    const std::int32_t* codes = problem_.query_codes.row(query);
    for (Index row = 0; row < problem_.rows.rows; ++row) {
      std::int32_t count = 0;
      for (Index column = 0; column < problem_.row_codes.columns; ++column) {
        count += problem_.row_codes.row(row)[column] != codes[column];
      }
      steps[row] = count * step;
    }
  }

  // Collects the rows that may be among the k nearest, and returns a bound on the k-th.
  double screen(double query_norm, Index k, Workspace& workspace) const {
    std::priority_queue<double> greatest;
    double bound = HUGE_VAL;
    workspace.candidates.clear();
    for (Index first = 0; first < height_; first += kLanes<double>) {
      const auto steps = load(&workspace.steps[first]);
      const auto estimate = (load(&workspace.sums[first]) + query_norm) + steps;
      const auto error = (load(&norms_[first]) + query_norm + steps) * tolerance_;
      const auto least = estimate - error;
      for (unsigned lanes = lane_bits(least < bound); lanes; lanes &= lanes - 1) {
        const int lane = __builtin_ctz(lanes);
        workspace.candidates.push_back({least[lane], first + lane});
        greatest.push(estimate[lane] + error[lane]);
        if (Index(greatest.size()) > k) greatest.pop();
        if (Index(greatest.size()) == k) bound = greatest.top();
      }
    }
    return bound * (1 + 0x1p-50);  // unequal squares may have one root
  }

  const SparseProblem problem_;
  const Index height_;
  const double unit_, tolerance_;
  const ColumnIndex index_;
  std::vector<double> norms_;  // NaN past the last row, which no comparison lets through
};

}  // namespace

template <InstructionSet>
void find_sparse_neighbors(const SparseProblem& problem, Neighbors found, Team& team) {
  Survey survey;
  survey.add(problem.rows);
  if (!problem.self) survey.add(problem.queries);
  const Search search(problem, survey, team);
  std::vector<Workspace> workspaces(team.size());
  const Index queries = problem.queries.rows;
  const Index step = divide_up(kRowsPerTask, problem.rows.rows + problem.rows.stored() / 16);
  team.for_each(divide_up(queries, step), [&](Index task, int thread) {
    for (Index query = task * step; query < std::min(queries, (task + 1) * step); ++query) {
      search.answer(query, found, workspaces[thread]);
    }
  });
}

template void find_sparse_neighbors<kCompiledSet>(const SparseProblem&, Neighbors, Team&);

}  // namespace manifill
