// The search for rows that mostly hold their columns' usual values, as one-hot rows do, scaled or
// not. Such rows tie too often for any bound, so every pair is measured, but in few steps.
//
// Each query of a tile has a lane. The tile keeps every partial sum of its queries' squared
// distances to the usual row. Another row changes only the sums above its unusual columns, and its
// "plan" redoes just those additions. So the result has the very bits of distance.hpp's.
#pragma once

#include <atomic>

#include "neighbors/frame.hpp"
#include "neighbors/nearest.hpp"
#include "neighbors/sum_tree.hpp"

namespace manifill {
namespace {

// Calls visit(column) wherever two rows differ.
template <class T, class Visit>
void for_differences(const T* a, const T* b, Index columns, const Visit& visit) {
  for (Index start = 0; start < columns; start += kLanes<T>) {
    const Index left = columns - start;
    unsigned bits = lane_bits(load_first(a + start, left) != load_first(b + start, left));
    for (; bits != 0; bits &= bits - 1) visit(start + __builtin_ctz(bits));
  }
}

// What some pairs of rows suggest.
struct Sparsity {
  double unusual_values = HUGE_VAL;  // In a row; infinite if they are not few.
  bool has_ties = false;             // Such as a grid cannot settle.

  template <class T>
  explicit Sparsity(Matrix<const T> rows) {
    constexpr int kPairs = 12;
    if (rows.columns > SumTree::kMostColumns) return;
    Index count = 0;
    double squares[kPairs] = {};
    bool whole = true;
    for (int pair = 0; pair < kPairs; ++pair) {
      const T *a = rows.row(sampled_position(pair, rows.rows)),
              *b = rows.row(sampled_position(pair + 1, rows.rows));
      for (Index column = 0; column < rows.columns; ++column) count += a[column] != b[column];
      if (count > (pair + 4) * rows.columns / 8) return;
      for_differences(a, b, rows.columns, [&](Index column) {
        const double gap = double{a[column]} - b[column];
        squares[pair] += gap * gap;
        whole &= all_whole(a + column, 1);
      });
      // Sums that overflow or underflow would all have to be taken again.
      if (std::isnan(least_square_for(distance_from_square(squares[pair], a, b, rows.columns))))
        return;
    }
    unusual_values = std::max(1.0, count / (2.0 * kPairs));
    std::sort(squares, squares + kPairs);
    const auto tie = [](double low, double high) { return high < low * (1 + 1e-5); };
    has_ties = !whole && std::adjacent_find(squares, squares + kPairs, tie) != squares + kPairs;
  }
};

// The plans of some consecutive rows.
struct Plans {
  // Starts from one column's squared gap, adds some sums to it, and leaves that on a stack. A sum
  // is named by its node, or by the tree's size plus its place on the stack.
  struct Step {
    double value;
    SumTree::Number column;
    std::uint8_t addends, place;
    bool is_last;
  };

  std::vector<Step> steps;
  std::vector<SumTree::Number> addends;

  // `leaves` are those of the row's unusual columns, in rising order.
  template <class T>
  void add(const T* row, const std::vector<SumTree::Number>& leaves, const SumTree& tree) {
    SumTree::Number stack[SumTree::kMostHeight];
    std::uint8_t height = 0;
    for (std::size_t at = 0; at < leaves.size(); ++at) {
      const bool is_last = at + 1 == leaves.size();
      // A step climbs until the sum above it has to wait for the next one.
      const SumTree::Number next = is_last ? tree.size() : leaves[at + 1];
      SumTree::Number node = leaves[at];
      std::uint8_t count = 0;
      for (; node != tree.root() && tree[node].parent < next; node = tree[node].parent, ++count) {
        const SumTree::Number other = tree.sibling(node);
        const bool is_redone = height > 0 && stack[height - 1] == other;
        height -= is_redone;
        addends.push_back(is_redone ? tree.size() + height : other);
      }
      const SumTree::Number column = tree[leaves[at]].column;
      steps.push_back({row[column], column, count, height, is_last});
      stack[height++] = node;
    }
  }
};

// One value for each query of a tile. Eight vectors hide the latency of an addition.
struct Lanes {
  static constexpr int kParts = 8, kCount = kParts * kLanes<double>;

  Vector<double> parts[kParts];

  double operator[](int lane) const { return parts[lane / kLanes<double>][lane % kLanes<double>]; }
  void set(int lane, double value) { parts[lane / kLanes<double>][lane % kLanes<double>] = value; }

  MANIFILL_INLINE void fill(double value) {
    for (Vector<double>& part : parts) part = broadcast(value);
  }
  MANIFILL_INLINE void copy(const Lanes& other) {
    for (int at = 0; at < kParts; ++at) parts[at] = other.parts[at];
  }
  MANIFILL_INLINE void add(const Lanes& other) {
    for (int at = 0; at < kParts; ++at) parts[at] += other.parts[at];
  }
  MANIFILL_INLINE void square_gaps(const Lanes& values, double from) {
    for (int at = 0; at < kParts; ++at)
      parts[at] = (values.parts[at] - from) * (values.parts[at] - from);
  }
};

// Most of a tile's values are usual and most of its sums are zero. All those share slot 0, and a
// sum of zero and another shares the other's, so that the slots stay in the cache.
template <class T>
class QueryTile {
 public:
  QueryTile(const SumTree& tree, const T* usual, Index columns)
      : tree_(tree),
        usual_(usual),
        slots_(columns + tree.size() + SumTree::kMostHeight + 1),
        value_slots_(columns),
        sum_slots_(tree.size() + SumTree::kMostHeight) {
    slots_[0].fill(0);
    for (int place = 0; place < SumTree::kMostHeight; ++place)
      sum_slots_[tree.size() + place] = 1 + place;
  }

  void fill(Matrix<const T> queries, Span<const Index> asked) {
    std::int32_t used = 1 + SumTree::kMostHeight;
    std::fill(value_slots_.begin(), value_slots_.end(), 0);
    for (int lane = 0; lane < asked.size; ++lane) {
      const T* query = queries.row(asked[lane]);
      for_differences(query, usual_, queries.columns, [&](Index column) {
        if (value_slots_[column] == 0) slots_[value_slots_[column] = used++].fill(usual_[column]);
        slots_[value_slots_[column]].set(lane, query[column]);
      });
    }
    for (SumTree::Number number = 0; number < tree_.size(); ++number) {
      const SumTree::Node& node = tree_[number];
      if (node.column != SumTree::kNone) {
        const std::int32_t values = value_slots_[node.column];
        sum_slots_[number] = values == 0 ? 0 : used;
        if (values != 0) slots_[used++].square_gaps(slots_[values], usual_[node.column]);
      } else {
        const std::int32_t left = sum_slots_[node.left], right = sum_slots_[node.right];
        sum_slots_[number] = left == 0 || right == 0 ? left + right : used;
        if (left != 0 && right != 0) (slots_[used++] = slots_[left]).add(slots_[right]);
      }
    }
  }

  // Calls visit(squared distances) for each row in turn.
  template <class Visit>
  void follow(const Plans& plans, const Visit& visit) {
    Lanes* const slots = slots_.data();
    const SumTree::Number* addend = plans.addends.data();
    for (const Plans::Step& step : plans.steps) {
      const std::int32_t values = value_slots_[step.column];
      const double from[2] = {step.value, step.value - usual_[step.column]};
      Lanes sums;
      sums.square_gaps(slots[values], from[values == 0]);
      for (int at = 0; at < step.addends; ++at) sums.add(slots[sum_slots_[*addend++]]);
      if (step.is_last) {
        visit(sums);
      } else {
        slots[1 + step.place].copy(sums);
      }
    }
  }

 private:
  const SumTree& tree_;
  const T* usual_;
  Buffer<Lanes> slots_;
  std::vector<std::int32_t> value_slots_, sum_slots_;
};

template <class T>
class SparseSearch {
 public:
  // Roughly what it spends on a query, if so many are asked.
  static double cycles(const Problem<T>& problem, Index queries, double unusual_values) {
    const double rows = problem.rows.rows, columns = problem.rows.columns;
    const double tile = rows * (20 + 100 * unusual_values) + 20 * columns;
    const double plans = rows * (150 * unusual_values + 0.2 * columns) + 100 * columns + 2e4;
    return (plans + divide_up(queries, Lanes::kCount) * tile) / queries;
  }

  SparseSearch(const Problem<T>& problem, const Positions& asked, Neighbors found, Team& team)
      : problem_(problem),
        asked_(asked),
        found_(found),
        team_(team),
        frame_(unit_frame(problem.rows)),
        tree_(problem.rows.columns),
        plans_(divide_up(problem.rows.rows, kPlannedRows)),
        nearest_(team.size() * Lanes::kCount, found.indices.columns) {}

  // Says whether it answered. It gives up if rows that the sample missed make a query cost much
  // more than `most_cycles`.
  bool run(double most_cycles) {
    const Index queries = static_cast<Index>(asked_.size());
    std::atomic<Index> steps{0};
    // A dense row's steps are short, so they take only a third of the estimate.
    const auto is_too_dense = [&] {
      return cycles(problem_, queries, 1.0 * steps / problem_.rows.rows) > 3 * most_cycles;
    };
    team_.for_each(plans_.size(), [&](Index number, int) {
      if (is_too_dense()) return;
      plans_[number] = plan(number);
      steps += plans_[number].steps.size();
    });
    if (is_too_dense()) return false;
    std::vector<std::unique_ptr<QueryTile<T>>> tiles(team_.size());
    team_.for_each(divide_up(queries, Lanes::kCount), [&](Index number, int thread) {
      if (!tiles[thread])
        tiles[thread] =
            std::make_unique<QueryTile<T>>(tree_, frame_.centre(), problem_.rows.columns);
      const Range part = Range{0, queries}.part(number * Lanes::kCount, Lanes::kCount);
      answer({&asked_[part.start], part.size()}, *tiles[thread], thread);
    });
    return true;
  }

 private:
  static constexpr Index kPlannedRows = 128;

  Plans plan(Index number) const {
    const Range rows = Range{0, problem_.rows.rows}.part(number * kPlannedRows, kPlannedRows);
    Plans plans;
    std::vector<SumTree::Number> leaves;
    for (Index row = rows.start; row < rows.stop; ++row) {
      leaves.clear();
      for_differences(problem_.rows.row(row), frame_.centre(), problem_.rows.columns,
                      [&](Index column) { leaves.push_back(tree_.leaf(column)); });
      if (leaves.empty()) leaves.push_back(0);
      std::sort(leaves.begin(), leaves.end());
      plans.add(problem_.rows.row(row), leaves, tree_);
    }
    return plans;
  }

  // Rows come in rising order, so one that only ties with a query's k-th is not wanted.
  void answer(Span<const Index> asked, QueryTile<T>& tile, int thread) {
    tile.fill(problem_.queries, asked);
    Nearest* const lists = &nearest_[thread * Lanes::kCount];
    Lanes limits{};
    for (int lane = 0; lane < asked.size; ++lane) {
      nearest_.start(thread * Lanes::kCount + lane);
      limits.set(lane, NAN);
    }
    Index row = 0;
    for (const Plans& plans : plans_) {
      team_.poll_in_task(thread);
      tile.follow(plans, [&](const Lanes& squares) MANIFILL_INLINE_LAMBDA {
        std::uint64_t nearer = 0;
        for (int at = 0; at < Lanes::kParts; ++at) {
          nearer |= std::uint64_t{lane_bits(~(squares.parts[at] >= limits.parts[at]))}
                    << at * kLanes<double>;
        }
        if (nearer != 0) {
          Lanes stored;
          stored.copy(squares);
          offer(row, nearer, stored, asked, lists, limits);
        }
        ++row;
      });
    }
    for (int lane = 0; lane < asked.size; ++lane) lists[lane].write(found_, asked[lane]);
  }

  void offer(Index row, std::uint64_t lanes, const Lanes& squares, Span<const Index> asked,
             Nearest* lists, Lanes& limits) const {
    for (; lanes != 0; lanes &= lanes - 1) {
      const int lane = __builtin_ctzll(lanes);
      if (problem_.self && row == asked[lane]) continue;
      const double gap = distance_from_square(squares[lane], problem_.queries.row(asked[lane]),
                                              problem_.rows.row(row), problem_.rows.columns);
      if (lists[lane].offer({gap, row})) limits.set(lane, least_square_for(lists[lane].radius()));
    }
  }

  const Problem<T>& problem_;
  const Positions& asked_;
  const Neighbors found_;
  Team& team_;
  const Frame<T> frame_;
  const SumTree tree_;
  std::vector<Plans> plans_;
  NearestLists nearest_;
};

}  // namespace
}  // namespace manifill
