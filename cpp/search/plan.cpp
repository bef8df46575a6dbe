#include "search/plan.hpp"

#include <functional>
#include <numeric>

#include "search/costs.hpp"

namespace manifill {
namespace {

// Even where the data suit it, a walk opens about so many nodes and leaves for each axis.
constexpr double kFewestStepsPerAxis = 1.2;
// A tree over many columns suits few tables other than flags and counts, so it is tried only for
// this share of the time.
constexpr double kShareForLongShot = 1.0 / 20;

// Whether two rows agree in most of their numbers, to judge by a few pairs.
bool is_discrete(const Rows& rows) {
  constexpr Index kPairs = 8;
  const Index columns = std::min(rows.columns, kMostNumberAxes);
  Index equal = 0;
  for (Index pair = 0; pair < kPairs; ++pair) {
    const auto row = [&](Index draw) { return rows.row(sampled_position(draw, rows.count)); };
    equal += row(2 * pair).read([&](auto a) {
      const auto b = static_cast<decltype(a)>(row(2 * pair + 1).numbers);
      return std::inner_product(a, a + columns, b, 0, std::plus<>(), std::equal_to<>());
    });
  }
  return 2 * equal > kPairs * columns;
}

// A screen must measure all rows that tie, which about doubles its time on flags and counts.
double all_pairs_time(const Problem& problem, double queries) {
  return std::min(cost::direct(problem, queries),
                  cost::screen(problem, queries) * (is_discrete(problem.rows()) ? 2 : 1));
}

// The columns that show at most two values and no gap, unless they are too few to save time.
RowList find_flags(const Rows& rows) {
  constexpr Index kSampleRows = 128;
  RowList flags(rows.columns <= kMostFlagColumns ? rows.columns : 0);
  std::iota(flags.begin(), flags.end(), 0);
  rows.row(0).read([&](auto first) {
    std::vector<double> seconds(first, first + flags.size());
    const Index draws = rows.has_gaps ? rows.count : kSampleRows;
    for (Index draw = 0; draw < draws && flags.size() >= kFewAxes; ++draw) {
      const auto row =
          first + (rows.has_gaps ? draw : sampled_position(draw, rows.count)) * rows.columns;
      const auto is_third = [&](Index at) {
        if (seconds[at] == first[at]) seconds[at] = row[at];
        return (row[at] != first[at]) & (row[at] != seconds[at]);
      };
      flags.erase(std::remove_if(flags.begin(), flags.end(), is_third), flags.end());
    }
  });
  return flags.size() >= kFewAxes ? flags : RowList{};
}

// The few columns of codes in which the most rows have rare levels, if many do.
RowList find_rare_codes(const Rows& rows) {
  constexpr Index kSample = 1024, kRare = kSample / 100, kMany = kSample / 8;
  // Each takes a tree to build and to walk, which only a large table repays.
  constexpr Index kFewestRows = 1 << 15;
  constexpr std::size_t kMostColumns = 2;
  if (rows.count < kFewestRows) return {};
  RowList columns, rare(std::min(rows.codes.columns, kMostCodeAxes));
  for (Index column = 0; column < Index(rare.size()); ++column) {
    Index counts[kSample] = {};  // Levels that share a count are taken for one.
    for (Index draw = 0; draw < kSample; ++draw)
      ++counts[rows.codes.row(sampled_position(draw, rows.count))[column] & (kSample - 1)];
    for (const Index count : counts) rare[column] += count <= kRare ? count : 0;
    if (rare[column] > kMany) columns.push_back(column);
  }
  std::sort(columns.begin(), columns.end(), [&](Index a, Index b) { return rare[a] > rare[b]; });
  columns.resize(std::min(columns.size(), kMostColumns));
  return columns;
}

// Builds the best tree that takes less than `budget`, if a walk can beat rival_time.
void consider_tree(const Problem& problem, double budget, double rival_time, Prepared& prepared,
                   Team& team) {
  const Rows& rows = problem.rows();
  const double axes = std::min<double>(cost::width(rows), kFewAxes);
  const double step =
      cost::kOpenNode(axes / cost::lanes()) + cost::kMeasureAnywhere(rows.columns) / 4;
  if (prepared.engine || rival_time < kFewestStepsPerAxis * axes * step) return;
  if (budget < rows.count * cost::kBuildTree(axes)) return;
  const RowList flags = find_flags(rows), rare_codes = find_rare_codes(rows);
  budget /= 1 + rare_codes.size();
  const auto build = [&](const TreeLayout& layout) {
    prepared.engine = dispatch(
        [&](auto set) { return build_tree<set>(rows, problem.distance.mismatch, layout, team); });
  };
  const Index numbers = rows.columns - flags.size();
  // A projection leaves out the columns in which the rows have gaps, and no others.
  const bool may_project =
      rows.has_gaps || !flags.empty() ? numbers > 2 * kFewAxes : rows.columns > kFewAxes;
  if (may_project && (rows.has_gaps || !problem.has_gaps()) &&
      !prepared.has_no_principal_directions &&
      budget > cost::kFindDirections(rows.columns) +
                   rows.count * (cost::kProject(rows.columns) + cost::kBuildTree(axes))) {
    build({Axes::principal_directions, {}, rare_codes});
    prepared.has_no_principal_directions = !prepared.engine;
  }
  const double share = numbers > 2 * kFewAxes && !is_discrete(rows) ? kShareForLongShot : 1;
  if (!prepared.engine && (numbers <= kMostNumberAxes || rival_time == HUGE_VAL) &&
      budget * share > rows.count * cost::kBuildTree(cost::width(rows))) {
    build({Axes::columns, flags, rare_codes});
  }
}

void build_inverted(const Problem& problem, Prepared& prepared, Team& team) {
  if (prepared.engine) return;
  prepared.engine =
      dispatch([&](auto set) { return build_inverted_index<set>(problem.rows(), team); });
}

}  // namespace

void prepare(const Problem& problem, Prepared& prepared, Team& team) {
  if (problem.rows().is_sparse()) return build_inverted(problem, prepared, team);
  consider_tree(problem, HUGE_VAL, problem.is_rough ? HUGE_VAL : cost::direct(problem, 1), prepared,
                team);
}

std::vector<std::pair<Engine, Index>> search(const Problem& problem, Prepared& prepared,
                                             std::optional<Engine> first, Team& team) {
  RowList asked(problem.queries().count);
  std::iota(asked.begin(), asked.end(), 0);
  std::vector<std::pair<Engine, Index>> answered;
  const auto run = [&](Engine engine, bool is_worthwhile, const auto& answer) {
    const Index count = asked.size();
    if (count == 0 || !(first ? engine == first || engine == Engine::direct : is_worthwhile))
      return;
    asked = dispatch(answer);
    if (count > Index(asked.size())) answered.emplace_back(engine, count - asked.size());
  };

  if (problem.rows().is_sparse()) {
    run(Engine::inverted_index, true, [&](auto) {
      build_inverted(problem, prepared, team);
      return prepared.engine->search(problem, asked, HUGE_VAL, team);
    });
  } else {
    run(Engine::tree, true, [&](auto) {
      const double time = first || (problem.is_rough && !problem.radii)
                              ? HUGE_VAL
                              : all_pairs_time(problem, asked.size());
      // As with renting or buying, the time to build is once going without has cost as much.
      // A tree measures the neighbours too.
      prepared.time_without_tree += std::max(
          0.0, time - asked.size() * problem.k() * cost::kMeasureAnywhere(problem.rows().columns));
      consider_tree(problem, prepared.time_without_tree, time / asked.size(), prepared, team);
      return prepared.engine ? prepared.engine->search(problem, asked, time / asked.size(), team)
                             : asked;
    });
    run(Engine::byte_screen, true,
        [&](auto set) { return screen_on_bytes<set>(problem, asked, first.has_value(), team); });
    run(Engine::screen, cost::screen(problem, asked.size()) < cost::direct(problem, asked.size()),
        [&](auto set) { return screen<set>(problem, asked, team); });
  }
  run(Engine::direct, true, [&](auto set) {
    search_directly<set>(problem, asked, team);
    return RowList{};
  });
  return answered;
}

}  // namespace manifill
