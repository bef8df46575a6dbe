// Scores sparse rows by |q|² + |r|² - 2 q.r, with the products from an index by column.
//
// With n entries in the longer row and u = 2^-53, each of the three terms is off by at most n u
// times the sum of its terms' magnitudes, and 2 |q|.|r| <= |q|² + |r|² =: s. The distance's own sum
// has at most 2n terms and is at most 2s, so it is off by (4n + 4) u s. With the last few additions
// the two differ by less than 8 (n + 4) u (s + the codes' part). Whole numbers of modest size have
// no rounding error at all: their scores have the very bits of their squared distances.
#include <functional>
#include <numeric>

#include "search/nearest.hpp"

namespace manifill {
namespace {

// A column stored by this share of the rows is quicker to add as a dense vector.
constexpr Index kDenseFromOneIn = 7;
// Dense columns are cut into panels of rows, each of which serves all of a task's queries while it
// is in the cache.
constexpr int kVectors = 8;
constexpr Index kPanelRows = kVectors * kLanes<double>;
constexpr Index kMostQueriesPerTask = 32, kRowsPerTask = 1 << 21;

struct Extent {
  double peak = 0;
  Index longest = 0;
  bool is_whole = true;

  void add(const SparseRows<double>& matrix) {
    for (const double value : Span<const double>{matrix.values, matrix.stored()}) {
      peak = std::max(peak, std::abs(value));
      is_whole &= value == std::floor(value);
    }
    longest = std::max(longest, matrix.longest());
  }

  double tolerance() const {
    return is_whole && peak * peak * longest < 0x1p50 ? 0 : 0x1p-50 * (longest + 4);
  }
};

// Numbers the columns from 0. If most are empty, as after feature hashing, those share one number.
class ColumnNumbers {
 public:
  explicit ColumnNumbers(const SparseRows<double>& rows) : count_(rows.width) {
    if (rows.width <= 4 * rows.stored()) return;
    used_.assign(rows.columns, rows.columns + rows.stored());
    used_.push_back(rows.width);
    std::sort(used_.begin(), used_.end());
    used_.erase(std::unique(used_.begin(), used_.end()), used_.end());
    count_ = used_.size();
  }

  Index count() const { return count_; }

  Index operator()(Index column) const {
    if (used_.empty()) return column;
    const auto found = std::lower_bound(used_.begin(), used_.end(), column);
    return *found == column ? found - used_.begin() : count_ - 1;
  }

 private:
  Index count_;
  std::vector<Index> used_;
};

// The rows that store each column, with their values times `unit`.
class Postings {
 public:
  Postings(const SparseRows<double>& rows, Index padded_rows, double unit, Team& team)
      : number_(rows),
        height_(padded_rows),
        starts_(number_.count() + 2),
        dense_slots_(number_.count(), -1) {
    for (Index at = 0; at < rows.stored(); ++at) ++starts_[number_(rows.columns[at]) + 2];
    for (Index column = 0; column < number_.count(); ++column) {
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
        const Index column = number_(rows.columns[at]);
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
        const Index slot = dense_slots_[number_(queries.columns[at])];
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
      const Index column = number_(queries.columns[at]), end = starts_[column + 1];
      const double weight = queries.values[at] * factor;
      for (Index entry = starts_[column]; entry < end; ++entry) {
        sums[rows_[entry]] += weight * values_[entry];
      }
    }
  }

  ColumnNumbers number_;
  Index height_, dense_columns_ = 0;
  std::vector<Index> starts_, dense_slots_;
  Buffer<std::int32_t> rows_;
  Buffer<double> dense_, values_;
};

class InvertedIndex : public StoredEngine {
 public:
  InvertedIndex(const Rows& rows, Extent extent, Team& team)
      : extent_(extent),
        height_(round_up(rows.count, kPanelRows)),
        // A power of two changes no bits, and keeps the squares in range.
        unit_(std::ldexp(1.0, extent.peak > 0 ? std::min(1000, -std::ilogb(extent.peak)) : 0)),
        postings_(rows.sparse, height_, unit_, team),
        norms_(height_, NAN) {
    for (Index row = 0; row < rows.count; ++row) norms_[row] = norm(rows.sparse, row);
  }

  // It is given all of the queries.
  RowList search(const Problem& problem, RowList asked, double, Team& team) const override {
    Extent extent = extent_;
    if (!problem.is_self) extent.add(problem.queries().sparse);
    const double step = problem.rows().codes.columns > 0 ? problem.distance.mismatch * unit_ : 0;
    // Scores might overflow, or lose the codes to underflow.
    if (std::max(extent.peak * unit_, step) > 0x1p400 || (step > 0 && step < 0x1p-400))
      return asked;
    std::vector<double> chosen;  // A norm of NaN lets no comparison through.
    if (!problem.among.is_all()) {
      chosen.resize(height_, NAN);
      for (Index at = 0; at < problem.among.size; ++at)
        chosen[problem.among[at]] = norms_[problem.among[at]];
    }
    const double* norms = chosen.empty() ? norms_.data() : chosen.data();
    const Index work = height_ + problem.rows().sparse.stored() / 16;
    const Range all{0, problem.queries().count};
    const Index together = std::clamp<Index>(kRowsPerTask / work, 1, kMostQueriesPerTask);
    const Index stride = (std::min(together, all.stop) + 1) * height_;
    const Buffer<double> workspace(team.size() * stride);
    NearestLists lists(2 * team.size(), problem.k());
    const auto task = [&](Index number, int thread) {
      const Range some = all.part(number * together, together);
      double* const scratch = &workspace[thread * stride];
      const Matrix<double> sums{scratch + height_, some.size(), height_};
      postings_.write_sums(problem.queries().sparse, some.start, -2 * unit_, norms, sums);
      for (Index query = some.start; query < some.stop; ++query) {
        write_code_parts(problem, query, step * step, scratch);
        decide(problem, query, sums.row(query - some.start), scratch, extent.tolerance(), lists,
               2 * thread);
      }
    };
    team.for_each(divide_up(all.stop, together), task, work * all.stop > kRowsPerTask / 16);
    return {};
  }

 private:
  double norm(const SparseRows<double>& matrix, Index row) const {
    double sum = 0;
    for (Index at = matrix.starts[row]; at < matrix.starts[row + 1]; ++at) {
      sum += (matrix.values[at] * unit_) * (matrix.values[at] * unit_);
    }
    return sum;
  }

  void write_code_parts(const Problem& problem, Index query, double weight, double* parts) const {
    std::fill_n(parts, height_, 0.0);
    const Matrix<const Code> codes = problem.rows().codes;
    const Code* own = problem.queries().codes.row(query);
    for (Index row = 0; codes.columns > 0 && row < codes.rows; ++row) {
      parts[row] = weight * std::inner_product(own, own + codes.columns, codes.row(row), 0,
                                               std::plus<>(), std::not_equal_to<>());
    }
  }

  // One list ranks upper bounds of the squares, and a second the rows that those leave a chance.
  void decide(const Problem& problem, Index query, double* sums, const double* code_parts,
              double tolerance, NearestLists& lists, Index first_list) const {
    if (problem.own_row(query) >= 0) sums[problem.own_row(query)] = NAN;
    const double query_norm = norm(problem.queries().sparse, query);
    const double radius = problem.radius(query) * unit_;
    // Unequal squares may have one root, and products may have underflowed.
    const auto widened = [](double square) { return square * (1 + 0x1p-50) + 0x1p-1000; };
    Nearest& upper = lists.start(first_list, HUGE_VAL);
    double limit = widened(widened(radius * radius));
    std::vector<Neighbor> lower;
    for (Index first = 0; first < height_; first += kLanes<double>) {
      const auto codes = load(code_parts + first);
      const auto estimate = (load(sums + first) + query_norm) + codes;
      const auto error = (load(&norms_[first]) + query_norm + codes) * tolerance;
      const auto least = estimate - error;
      for (unsigned bits = lane_bits(least < limit); bits; bits &= bits - 1) {
        const int lane = __builtin_ctz(bits);
        lower.push_back({least[lane], first + lane});
        // Without an error, a later row that ties with the k-th cannot beat it.
        if (upper.offer({std::abs(estimate[lane] + error[lane]), first + lane}))
          limit = std::min(limit, tolerance > 0 ? widened(upper.radius()) : upper.radius());
      }
    }
    Nearest& nearest = lists.start(first_list + 1, problem.radius(query));
    RowBatch batch(problem.distance, query, nearest);
    for (const auto [least, row] : lower) {
      if (least > widened(limit)) continue;
      if (tolerance > 0) batch.add(row, true);
      if (tolerance == 0) nearest.offer({std::sqrt(least) / unit_, row});
    }
    batch.measure();
    nearest.write(problem.found, query);
  }

  const Extent extent_;
  const Index height_;
  const double unit_;
  const Postings postings_;
  std::vector<double> norms_;  // NaN past the last row
};

}  // namespace

template <InstructionSet>
std::shared_ptr<StoredEngine> build_inverted_index(const Rows& rows, Team& team) {
  Extent extent;
  extent.add(rows.sparse);
  return std::make_shared<InvertedIndex>(rows, extent, team);
}

template std::shared_ptr<StoredEngine> build_inverted_index<kCompiledSet>(const Rows&, Team&);

}  // namespace manifill
