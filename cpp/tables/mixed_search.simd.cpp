// Rows are transposed into panels, so that a query meets a whole panel in a few vectors and every
// pair is summed in the same order. Codes are compared as integers, whatever their number of
// levels.
//
// A panel's numbers are read only if its codes leave a row a chance. After a shortlist that is
// rare: a row that is not on it is at least its floor away, plus a step for each unseen code that
// differs. If the floor alone is past the k-th best, the query is settled with no scan at all.
// Otherwise a rough copy of the numbers has the first look.
#include <optional>

#include "infra/buffer.hpp"
#include "infra/simd/vector.hpp"
#include "tables/nearest.hpp"
#include "tables/ranking.hpp"
#include "tables/rough_rows.hpp"

namespace manifill {
namespace {

using Code = std::int32_t;
using Doubles = Vector<double>;

constexpr int kVectors = 4;  // enough independent sums to hide the latency of an addition
constexpr Index kWidth = kVectors * kLanes<double>;
constexpr int kCodeVectors = kWidth / kLanes<Code>;
constexpr Index kPanelsPerGroup = RoughRows::kGroupRows / kWidth;
static_assert(kWidth == 2 * kLanes<float>);
constexpr Index kCachedBytes = 1 << 14;
constexpr Index kMostQueriesPerTask = 32, kCellsPerTask = 1 << 25;

struct Panel {
  double* numbers;  // kWidth for each column
  Code* codes;
  Index* rows;
};

class Panels {
 public:
  Panels(Index count, Index columns, Index code_columns)
      : columns_(columns),
        code_columns_(code_columns),
        numbers_(count * kWidth * columns),
        codes_(count * kWidth * code_columns),
        rows_(count * kWidth) {}

  Panel operator[](Index at) const {
    return {&numbers_[at * kWidth * columns_], &codes_[at * kWidth * code_columns_],
            &rows_[at * kWidth]};
  }

 private:
  Index columns_, code_columns_;
  Buffer<double> numbers_;
  Buffer<Code> codes_;
  Buffer<Index> rows_;
};

struct Cell {
  Index offset;  // of its column in a panel
  double value;
};

struct Query {
  std::vector<Cell> cells;  // those that are present
  const Code* codes;
  Index own_row;
  double least_stretch;  // of a sum, for the columns that the query lacks
  double floor;          // squared
  Ranking ranking;
  std::vector<RoughRows::Cell> rough_cells = {};
  float rough_limit = HUGE_VALF;
};

struct Counts {
  Vector<Code> parts[kCodeVectors] = {};

  void add_mismatches(const Code* codes, Panel panel, Index first, Index last) {
    for (Index column = first; column < last; ++column) {
      for (int part = 0; part < kCodeVectors; ++part) {
        parts[part] -= load(panel.codes + column * kWidth + part * kLanes<Code>) != codes[column];
      }
    }
  }

  bool any_at_most(Code most) const {
    Vector<Code> least = parts[0];
    for (int part = 1; part < kCodeVectors; ++part) least = minimum(least, parts[part]);
    return lane_bits(least <= most);
  }

  Doubles as_doubles(int vector) const {
    Vector<Code, kLanes<double>> half;
    std::memcpy(&half, reinterpret_cast<const char*>(parts) + vector * sizeof half, sizeof half);
    return __builtin_convertvector(half, Doubles);
  }
};

// Adds up the squares that both sides have.
template <bool gaps>
inline void sum_squares(const Query& query, Panel panel, Doubles (&sums)[kVectors]) {
  for (const auto [offset, value] : query.cells) {
    for (int part = 0; part < kVectors; ++part) {
      const Doubles gap = broadcast(value) - load(panel.numbers + offset + part * kLanes<double>);
      sums[part] += gaps ? maximum(gap * gap, Doubles{}) : gap * gap;  // NaN gives way to 0
    }
  }
}

// Scales sums over the columns present up to all columns.
inline void stretch(const Query& query, Panel panel, Index columns, Doubles (&sums)[kVectors]) {
  for (int part = 0; part < kVectors && !query.cells.empty(); ++part) {
    Doubles count{};
    for (const Cell& cell : query.cells) {
      const Doubles values = load(panel.numbers + cell.offset + part * kLanes<double>);
      count += values == values ? broadcast(1.0) : Doubles{};
    }
    sums[part] = count > 0 ? sums[part] * (double(columns) / count) : broadcast(HUGE_VAL);
  }
}

template <class T>
class Search {
 public:
  Search(const CodedProblem<Matrix<const T>>& problem, const Shortlist& shortlist, Team& team)
      : problem_(problem),
        shortlist_(shortlist),
        code_columns_(problem.row_codes.columns),
        panels_(problem.rows.rows / kWidth + 2, problem.rows.columns, code_columns_) {
    std::vector<Index> rows[2];  // without and with gaps
    double peak = code_columns_ ? problem.mismatch : 0;
    for (Index row = 0; row < problem.rows.rows; ++row) {
      rows[survey(problem.rows, row, peak)].push_back(row);
    }
    for (Index row = 0; row < problem.queries.rows && !problem.self; ++row) {
      survey(problem.queries, row, peak);
    }
    unit_ = unit_for(peak);
    step_ = code_columns_ ? (problem.mismatch * unit_) * (problem.mismatch * unit_) : 0;
    complete_panels_ = divide_up(rows[0].size(), kWidth);
    all_panels_ = complete_panels_ + divide_up(rows[1].size(), kWidth);
    rough_.emplace(problem.rows, problem.queries.slice(0, problem.self ? 0 : problem.queries.rows),
                   unit_, all_panels_ * kWidth);
    team.for_ranges(all_panels_, kWidth * width(), [&](Index from, Index to) {
      for (Index at = from; at < to; ++at) {
        const auto& kind = rows[at >= complete_panels_];
        const Index first = (at >= complete_panels_ ? at - complete_panels_ : at) * kWidth;
        pack({kind.data() + first, Index(kind.size()) - first}, panels_[at]);
        for (Index lane = 0; lane < kWidth; ++lane) {
          rough_->place(problem.rows.row(panels_[at].rows[lane]), at * kWidth + lane);
        }
      }
    });
  }

  Index width() const { return problem_.rows.columns + code_columns_; }

  void answer(Index first, Index last, Neighbors found) const {
    std::vector<Query> queries;
    const Panels spare(1, problem_.rows.columns, code_columns_);
    for (Index at = first; at < last; ++at) {
      queries.push_back(query_at(at, found.indices.columns));
      offer_shortlist(queries.back(), at, spare[0]);
      tighten(queries.back());
    }
    const Index cached = kPanelsPerGroup *
                         divide_up(kCachedBytes, RoughRows::kColumnCells * sizeof(float) * width());
    const auto scan_all = [&](Index from, Index to, bool gaps) {
      std::vector<Query*> open;
      for (Query& query : queries) {
        if (gaps || query.floor <= query.ranking.bound(0)) open.push_back(&query);
      }
      while (from < to && !open.empty()) {
        const Index stop = std::min(to, round_up(from + 1, cached));
        for (Query* query : open) scan(*query, from, stop, gaps);
        from = stop;
      }
    };
    scan_all(0, complete_panels_, false);
    scan_all(complete_panels_, all_panels_, true);
    for (Index at = first; at < last; ++at) queries[at - first].ranking.write(found, at);
  }

 private:
  // Raises `peak` to a row's largest magnitude, and says whether the row has gaps.
  static bool survey(Matrix<const T> numbers, Index row, double& peak) {
    bool gaps = false;
    for (const double value : Span<const T>{numbers.row(row), numbers.columns}) {
      if (std::abs(value) > peak) peak = std::abs(value);
      gaps |= value != value;
    }
    return gaps;
  }

  // Spare lanes repeat the last row.
  void pack(Span<const Index> rows, Panel panel) const {
    for (Index lane = 0; lane < kWidth; ++lane) {
      const Index row = panel.rows[lane] = rows[std::min(lane, rows.size - 1)];
      for (Index column = 0; column < problem_.rows.columns; ++column) {
        panel.numbers[column * kWidth + lane] = problem_.rows.row(row)[column] * unit_;
      }
      for (Index column = 0; column < code_columns_; ++column) {
        panel.codes[column * kWidth + lane] = problem_.row_codes.row(row)[column];
      }
    }
  }

  Query query_at(Index at, Index k) const {
    const T* values = problem_.queries.row(at);
    const Index columns = problem_.queries.columns;
    std::vector<Cell> cells;
    cells.reserve(columns);
    for (Index column = 0; column < columns; ++column) {
      if (values[column] == values[column])
        cells.push_back({column * kWidth, values[column] * unit_});
    }
    const double least_stretch = cells.empty() ? 1 : double(columns) / double(cells.size());
    const double floor = shortlist_.floors[at] * unit_;
    return {std::move(cells),        problem_.query_codes.row(at),
            problem_.self ? at : -1, least_stretch,
            floor * floor,           Ranking(k, unit_),
            rough_->cells_of(values)};
  }

  void offer_shortlist(Query& query, Index at, Panel spare) const {
    const Index* rows = shortlist_.rows.row(at);
    for (Index first = 0; first < shortlist_.rows.columns && rows[0] >= 0; first += kWidth) {
      pack({rows + first, shortlist_.rows.columns - first}, spare);
      Counts counts;
      counts.add_mismatches(query.codes, spare, 0, code_columns_);
      offer<false>(query, spare, counts, HUGE_VAL);
    }
  }

  void tighten(Query& query) const {
    query.rough_limit = rough_->limit(query.ranking.bound(0) / query.least_stretch);
  }

  void scan(Query& query, Index from, Index to, bool gaps) const {
    const double floor = gaps ? 0 : query.floor;
    const Index unseen = shortlist_.unseen_codes;
    Index group = -1;
    unsigned near = 0;  // two bits for each panel of the group
    while (from < to) {
      const double bound = query.ranking.bound(panels_[from].rows[0]);
      Code most = unseen;
      while (most >= 0 && floor + most * step_ > bound) --most;
      if (most < 0) return;
      for (bool offered = false; from < to && !offered; ++from) {
        const Panel panel = panels_[from];
        Counts counts;
        counts.add_mismatches(query.codes, panel, 0, unseen);
        if (!counts.any_at_most(most)) continue;
        if (group != from / kPanelsPerGroup) {
          group = from / kPanelsPerGroup;
          near = rough_->within(query.rough_cells, group, query.rough_limit);
        }
        if (!(near >> from % kPanelsPerGroup * 2 & 3)) continue;
        counts.add_mismatches(query.codes, panel, unseen, code_columns_);
        offered = gaps || query.least_stretch > 1 ? offer<true>(query, panel, counts, bound)
                                                  : offer<false>(query, panel, counts, bound);
        if (offered) tighten(query);
      }
    }
  }

  // Offers the panel's rows that are within the bound, and says whether there were any.
  template <bool gaps>
  __attribute__((always_inline)) bool offer(Query& query, Panel panel, const Counts& counts,
                                            double bound) const {
    Doubles sums[kVectors];
    for (Doubles& sum : sums) sum = Doubles{};
    sum_squares<gaps>(query, panel, sums);
    if (gaps) stretch(query, panel, problem_.rows.columns, sums);
    unsigned within = 0;
    for (int part = 0; part < kVectors; ++part) {
      sums[part] += counts.as_doubles(part) * step_;
      within |= lane_bits(sums[part] <= bound) << (part * kLanes<double>);
    }
    if (!within) return false;
    double squared[kWidth];
    for (int part = 0; part < kVectors; ++part) store(squared + part * kLanes<double>, sums[part]);
    for (; within; within &= within - 1) {
      const int lane = __builtin_ctz(within);
      const Index row = panel.rows[lane];
      if (row != query.own_row && squared[lane] <= query.ranking.bound(row)) {
        query.ranking.offer(squared[lane], row);
      }
    }
    return true;
  }

  const CodedProblem<Matrix<const T>> problem_;
  const Shortlist shortlist_;
  const Index code_columns_;
  const Panels panels_;
  Index complete_panels_, all_panels_;
  double unit_, step_;
  std::optional<RoughRows> rough_;
};

}  // namespace

template <InstructionSet, class T>
void find_mixed_neighbors(const CodedProblem<Matrix<const T>>& problem, const Shortlist& shortlist,
                          Neighbors found, Team& team) {
  const Search<T> search(problem, shortlist, team);
  const Index cells = problem.rows.rows * search.width(), queries = problem.queries.rows;
  const Index step = std::clamp<Index>(kCellsPerTask / cells, 1, kMostQueriesPerTask);
  team.for_each(
      divide_up(queries, step),
      [&](Index task, int) {
        search.answer(task * step, std::min(queries, (task + 1) * step), found);
      },
      cells * queries > (1 << 18));
}

template void find_mixed_neighbors<kCompiledSet>(const CodedProblem<Matrix<const float>>&,
                                                 const Shortlist&, Neighbors, Team&);
template void find_mixed_neighbors<kCompiledSet>(const CodedProblem<Matrix<const double>>&,
                                                 const Shortlist&, Neighbors, Team&);

}  // namespace manifill
