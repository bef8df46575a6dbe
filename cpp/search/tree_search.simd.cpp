// The search that skips most pairs: a tree over a sketch proposes rows, and distances decide.
//
// How well that works depends on the data, so each query counts its work. If a few trial queries
// take longer than all pairs would, the search is left to another engine. So is any one query that
// later proves far too slow.
#include "search/costs.hpp"
#include "search/nearest.hpp"
#include "search/sketch.hpp"
#include "search/tree.hpp"

namespace manifill {
namespace {

struct SharedByWalks {
  const Problem& problem;
  const Sketch& sketch;
  const std::vector<Buckets>& buckets;
  const Points& queries;
  std::vector<char> is_among;  // empty if all rows are
  float node_time, leaf_time, row_time;
};

// One query's way through the tree.
class Walk {
 public:
  Walk(const SharedByWalks& shared, Index query, double budget, Nearest& nearest)
      : wanted(shared.problem.k_with_own()),
        shared_(shared),
        nearest_(nearest),
        batch_(shared.problem.distance, query, nearest),
        codes_(shared.problem.queries().codes.row(query)),
        own_row_(shared.problem.own_row(query)),
        slope_(shared.sketch.slope() * share_of_distance_scored(shared.problem.queries(), query)),
        slack_(shared.sketch.slack(shared.queries[query])),
        budget_(budget) {}

  void enter_tree(std::size_t number) {
    tree_ = number;
    is_fresh_ = true;
    note_measured(0);
  }

  double time() const { return time_; }
  bool is_fresh() const { return is_fresh_ || !nearest_.is_full(); }

  void open_node() { spend(shared_.node_time); }
  void open_leaves(int count) { spend(shared_.node_time / 2 + count * shared_.leaf_time); }

  void leave_block() {
    is_fresh_ = false;
    if (!shared_.problem.is_rough) return;
    measure();
    if (!is_fresh()) limit = -1;
  }

  // Says whether the reach may have fallen.
  MANIFILL_INLINE bool meet(Index row) {
    if (!shared_.is_among.empty() && !shared_.is_among[row]) return false;
    shared_.problem.rows().prefetch(row);
    // The earlier trees have had their buckets searched.
    for (std::size_t earlier = 0; earlier < tree_; ++earlier) {
      const Buckets& met = shared_.buckets[earlier];
      if (met.of(codes_) == met.of(shared_.problem.rows().codes.row(row))) return false;
    }
    const Index measured = batch_.add(row, row != own_row_);
    if (measured > 0) note_measured(measured);
    return measured > 0;
  }

  void measure() {
    if (const Index measured = batch_.measure()) note_measured(measured);
  }

  const Index wanted;
  double reach;
  Score limit;

 private:
  void note_measured(Index rows) {
    // A subnormal distance may have been rounded down by far more than its share.
    reach = slope_ * (nearest_.radius() + std::numeric_limits<double>::denorm_min()) + slack_;
    limit = score_of(square_above(reach));
    spend(rows * shared_.row_time);
  }

  void spend(double time) {
    time_ += time;
    if (time_ > budget_) limit = -1;
  }

  const SharedByWalks& shared_;
  Nearest& nearest_;
  RowBatch batch_;
  const Code* codes_;
  const Index own_row_;
  const double slope_, slack_, budget_;
  double time_ = 0;
  std::size_t tree_ = 0;
  bool is_fresh_ = true;
};

class TreeEngine : public StoredEngine {
 public:
  TreeEngine(const Rows& rows, Sketch sketch, const RowList& rare_codes, Team& team)
      : sketch_(std::move(sketch)), points_(sketch_.draw_rows(rows, team)) {
    for (const Index column : rare_codes) buckets_.emplace_back(rows, column);
    std::uint32_t uncut_codes = 0;
    for (std::size_t number = 0; number <= buckets_.size(); ++number) {
      const Buckets* apart = number < buckets_.size() ? &buckets_[number] : nullptr;
      trees_.emplace_back(points_, order_.emplace(points_, rows.has_gaps, team, uncut_codes, apart),
                          team);
      if (apart) uncut_codes |= 1u << apart->column;
    }
  }

  Matrix<const std::int32_t> groups() const override { return trees_[0].leaves(); }

  // `asked` must be all of the queries, from 0 on.
  RowList search(const Problem& problem, RowList asked, double rival_time,
                 Team& team) const override {
    std::optional<Points> drawn;
    if (!problem.is_self) drawn = sketch_.draw_queries(problem.queries(), team);
    const SharedByWalks shared = share(problem, drawn ? *drawn : points_);
    NearestLists lists(team.size(), problem.k());
    std::vector<char> answered(asked.size());
    const double time = trial_time(shared, rival_time, lists, answered, team);
    if (time > rival_time) return asked;
    answer_rest(shared, time, 4 * rival_time, lists, answered, team);
    asked.erase(
        std::remove_if(asked.begin(), asked.end(), [&](Index query) { return answered[query]; }),
        asked.end());
    return asked;
  }

 private:
  SharedByWalks share(const Problem& problem, const Points& queries) const {
    std::vector<char> is_among(problem.among.is_all() ? 0 : points_.count);
    for (Index at = 0; !is_among.empty() && at < problem.among.size; ++at)
      is_among[problem.among[at]] = true;
    const double vectors = points_.space.width() / cost::lanes();
    return {problem,
            sketch_,
            buckets_,
            queries,
            std::move(is_among),
            static_cast<float>(cost::kOpenNode(vectors)),
            static_cast<float>(cost::kOpenLeaf(vectors)),
            static_cast<float>(cost::kMeasureAnywhere(cost::width(problem.rows())))};
  }

  // Returns the time spent, which is over the budget if it gave up.
  double answer(const SharedByWalks& shared, Index query, double budget, NearestLists& lists,
                int thread) const {
    Nearest& nearest = lists.start(thread, shared.problem.radius(query));
    Walk walk(shared, query, budget, nearest);
    walk_through_trees(shared.queries[query], shared.problem.queries().codes.row(query), walk);
    if (walk.time() <= budget) nearest.write(shared.problem.found, query);
    return walk.time();
  }

  void walk_through_trees(const float* point, const Code* codes, Walk& walk) const {
    float changed[kMostNumberAxes + kMostCodeAxes + kMostFlagWords];
    if (!buckets_.empty()) {
      std::copy_n(point, points_.space.axes(), changed);
      point = changed;
    }
    for (std::size_t number = 0; number < buckets_.size(); ++number) {
      const Buckets& buckets = buckets_[number];
      walk.enter_tree(number);
      trees_[number].search(point, buckets.places(buckets.of(codes)), walk);
      changed[points_.space.numbers + buckets.column] = kNoCode;
    }
    walk.enter_tree(buckets_.size());
    trees_.back().search(point, {0, points_.count}, walk);
  }

  // What a query takes. The trial ends as soon as that is clearly more or less than the rival's
  // time.
  double trial_time(const SharedByWalks& shared, double rival_time, NearestLists& lists,
                    std::vector<char>& answered, Team& team) const {
    const Index queries = shared.queries.count, most = std::min<Index>(32, divide_up(queries, 16));
    double spent = 0;
    Index trials = 0;
    do {
      const Index query = sampled_position(trials++, queries);
      const double time = answer(shared, query, 3 * rival_time, lists, 0);
      answered[query] = time <= 3 * rival_time;
      spent += time;
      team.poll();
    } while (trials < most && std::abs(spent - trials * rival_time) < 7 * rival_time);
    return spent / trials;
  }

  void answer_rest(const SharedByWalks& shared, double time, double budget, NearestLists& lists,
                   std::vector<char>& answered, Team& team) const {
    constexpr Index kCachedBytes = 1 << 19;
    constexpr double kTimeForThreads = 3e4, kTimePerTask = 5e6;
    const Problem& problem = shared.problem;
    const Index queries = shared.queries.count;
    // Queries in spatial order find their leaves and rows in the cache, as any do in a small table.
    std::optional<KdOrder> query_order;
    const KdOrder* order = problem.is_self ? &*order_ : nullptr;
    if (!order && queries > kLeafPoints &&
        points_.count * problem.rows().row_bytes() > kCachedBytes &&
        time > 3 * cost::kBuildTree(points_.space.axes()))
      order = &query_order.emplace(shared.queries, false, team);
    // Only failures are noted, or threads would fight over the flags' cache lines.
    const auto in_trial = std::exchange(answered, std::vector<char>(queries, true));
    const Index most = std::clamp<Index>(queries / (8 * team.size()), 1, 64);
    const Index step = static_cast<Index>(std::clamp<double>(kTimePerTask / time, 1, most));
    const auto task = [&](Index number, int thread) {
      for (Index place = number * step; place < std::min(queries, (number + 1) * step); ++place) {
        const Index query = order ? (*order)[place] : place;
        if (in_trial[query]) continue;
        if (order) prefetch(shared, (*order)[std::min(place + 4, queries - 1)]);
        if (answer(shared, query, budget, lists, thread) > budget) answered[query] = false;
      }
    };
    team.for_each(divide_up(queries, step), task, queries * time > kTimeForThreads);
  }

  // Spatial order scatters the queries over the input and the output.
  MANIFILL_INLINE static void prefetch(const SharedByWalks& shared, Index query) {
    const Neighbors found = shared.problem.found;
    shared.problem.queries().prefetch(query);
    shared.queries.prefetch(query);
    __builtin_prefetch(found.distances.row(query));
    __builtin_prefetch(found.distances.row(query + 1) - 1);
    __builtin_prefetch(found.indices.row(query));
    __builtin_prefetch(found.indices.row(query + 1) - 1);
  }

  Sketch sketch_;
  const Points points_;
  std::vector<Buckets> buckets_;
  std::vector<Tree> trees_;       // one for each of those, and a last one
  std::optional<KdOrder> order_;  // of the last
};

}  // namespace

template <InstructionSet>
std::shared_ptr<StoredEngine> build_tree(const Rows& rows, double mismatch,
                                         const TreeLayout& layout, Team& team) {
  constexpr double kLeastShareOfVariance = 0.8;
  Sketch sketch(rows, mismatch, layout.axes, layout.flags);
  if (!(sketch.share_of_variance() > kLeastShareOfVariance)) return nullptr;
  return std::make_shared<TreeEngine>(rows, std::move(sketch), layout.rare_codes, team);
}

template std::shared_ptr<StoredEngine> build_tree<kCompiledSet>(const Rows&, double,
                                                                const TreeLayout&, Team&);

}  // namespace manifill
