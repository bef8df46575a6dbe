// Screens by |q|^2 + |r|^2 - 2 q.r, with the products from an index by column, and decides by
// merging the two rows.
//
// With n entries in the longest row and u = 2^-53, each of the three terms is off by at most n u
// times the sum of its terms' magnitudes, and 2 |q|.|r| <= |q|^2 + |r|^2 =: s. The merged sum has
// at most 2n terms and is at most 2s, so it is off by (4n + 4) u s. With the last few additions
// the screen and the merge differ by less than 8 (n + 4) u (s + the codes' steps). Whole numbers of
// modest size have no rounding error at all, which lets the screen pass over their many ties.
#include <queue>

#include "infra/buffer.hpp"
#include "infra/simd/vector.hpp"
#include "tables/nearest.hpp"
#include "tables/ranking.hpp"

namespace manifill {
namespace {

using SparseProblem = CodedProblem<SparseRows<double>>;

// A column stored by this share of the rows is quicker to add as a dense vector.
constexpr Index kDenseFromOneIn = 7;
// Dense columns are cut into panels of rows, each of which serves all of a task's queries while it
// is in the cache.
constexpr int kVectors = 8;
constexpr Index kPanelRows = kVectors * kLanes<double>;
constexpr Index kMostQueriesPerTask = 32, kRowsPerTask = 1 << 21;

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
    for (Index column = 0; column < rows.width; ++column) {
      Index& count = starts_[column + 2];
      if (count * kDenseFromOneIn >= height_) {
        dense_slots_[column] = dense_columns_++;
        count = 0;
      }
      count += starts_[column + 1];
    }
    dense_ = Buffer<double>(dense_columns_ * height_);
    std::fill_n(dense_.data(), dense_columns_ * height_, 0.0);
    rows_ = Buffer<std::int32_t>(starts_.back());
    values_ = Buffer<double>(starts_.back());
    for (Index row = 0; row < rows.rows; ++row) {
      if (row % 1024 == 0) team.poll();
      for (Index at = rows.starts[row]; at < rows.starts[row + 1]; ++at) {
        const Index column = rows.columns[at];
        if (dense_slots_[column] >= 0) {
          dense_[row / kPanelRows * panel_cells() + dense_slots_[column] * kPanelRows +
                 row % kPanelRows] = rows.values[at] * unit;
        } else {
          rows_[starts_[column + 1]] = static_cast<std::int32_t>(row);
          values_[starts_[column + 1]++] = rows.values[at] * unit;
        }
      }
    }
  }

  // Writes a row of `sums` for each query from `first` on: `norms`, plus `factor` times the rows'
  // products with the query.
  void write_sums(const SparseRows<double>& queries, Index first, double factor,
                  const double* norms, Matrix<double> sums) const {
    std::vector<Weight> weights;
    Index ends[kMostQueriesPerTask + 1] = {};
    for (Index query = 0; query < sums.rows; ++query) {
      for (Index at = queries.starts[first + query]; at < queries.starts[first + query + 1]; ++at) {
        const Index slot = dense_slots_[queries.columns[at]];
        if (slot >= 0) weights.push_back({slot * kPanelRows, queries.values[at] * factor});
      }
      ends[query + 1] = weights.size();
    }
    for (Index row = 0; row < height_; row += kPanelRows) {
      for (Index query = 0; query < sums.rows; ++query) {
        add_dense(dense_.data() + row / kPanelRows * panel_cells(),
                  {weights.data() + ends[query], ends[query + 1] - ends[query]}, norms + row,
                  sums.row(query) + row);
      }
    }
    for (Index query = 0; query < sums.rows; ++query) {
      add_listed(queries, first + query, factor, sums.row(query));
    }
  }

 private:
  struct Weight {
    Index offset;  // of its column in a panel
    double value;
  };

  Index panel_cells() const { return dense_columns_ * kPanelRows; }

  static void add_dense(const double* panel, Span<const Weight> weights, const double* norms,
                        double* out) {
    Vector<double> sums[kVectors];
    for (int part = 0; part < kVectors; ++part) sums[part] = load(norms + part * kLanes<double>);
    for (const auto [offset, value] : weights) {
      for (int part = 0; part < kVectors; ++part) {
        const Vector<double> cells = load(panel + offset + part * kLanes<double>);
        sums[part] = multiply_add(cells, broadcast(value), sums[part]);
      }
    }
    for (int part = 0; part < kVectors; ++part) store(out + part * kLanes<double>, sums[part]);
  }

  void add_listed(const SparseRows<double>& queries, Index query, double factor,
                  double* __restrict sums) const {
    for (Index at = queries.starts[query]; at < queries.starts[query + 1]; ++at) {
      const Index column = queries.columns[at], end = starts_[column + 1];
      const double weight = queries.values[at] * factor;
      for (Index entry = starts_[column]; entry < end; ++entry) {
        sums[rows_[entry]] += weight * values_[entry];
      }
    }
  }

  Index height_, dense_columns_ = 0;
  std::vector<Index> starts_, dense_slots_;
  Buffer<std::int32_t> rows_;
  Buffer<double> dense_, values_;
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
        height_(round_up(problem.rows.rows, kPanelRows)),
        unit_(unit_for(std::max(survey.peak, has_codes() ? problem.mismatch : 0))),
        tolerance_(survey.tolerance()),
        index_(problem.rows, height_, unit_, team),
        norms_(height_, NAN) {
    for (Index row = 0; row < problem.rows.rows; ++row) norms_[row] = norm(problem.rows, row);
  }

  void answer(Index first, Index last, Neighbors found, Workspace& workspace) const {
    workspace.sums.resize((last - first) * height_);
    workspace.steps.resize(height_);
    const Matrix<double> sums{workspace.sums.data(), last - first, height_};
    index_.write_sums(problem_.queries, first, -2 * unit_, norms_.data(), sums);
    for (Index query = first; query < last; ++query) {
      decide(query, sums.row(query - first), found, workspace);
    }
  }

 private:
  void decide(Index query, double* sums, Neighbors found, Workspace& workspace) const {
    const Index k = found.indices.columns;
    if (problem_.self) sums[query] = NAN;
    if (has_codes()) count_steps(query, workspace.steps.data());
    const double bound = screen(sums, norm(problem_.queries, query), k, workspace);
    Ranking ranking(k, unit_);
    for (const auto [least, row] : workspace.candidates) {
      if (least > bound) continue;
      ranking.offer(tolerance_ > 0 ? merged(query, row) + workspace.steps[row] : least, row);
    }
    ranking.write(found, query);
  }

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
  double screen(const double* sums, double query_norm, Index k, Workspace& workspace) const {
    std::priority_queue<double> greatest;
    double bound = HUGE_VAL;
    workspace.candidates.clear();
    for (Index first = 0; first < height_; first += kLanes<double>) {
      const auto steps = load(&workspace.steps[first]);
      const auto estimate = (load(sums + first) + query_norm) + steps;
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
  const Index cost = problem.rows.rows + problem.rows.stored() / 16;
  const Index step = std::clamp<Index>(kRowsPerTask / cost, 1, kMostQueriesPerTask);
  team.for_each(
      divide_up(queries, step),
      [&](Index task, int thread) {
        search.answer(task * step, std::min(queries, (task + 1) * step), found, workspaces[thread]);
      },
      cost * queries > kRowsPerTask / 16);
}

template void find_sparse_neighbors<kCompiledSet>(const SparseProblem&, Neighbors, Team&);

}  // namespace manifill
