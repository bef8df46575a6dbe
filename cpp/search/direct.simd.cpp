// The search that prepares nothing: for few queries, for few rows, and where no bound helps.
#include "search/nearest.hpp"

namespace manifill {
namespace {

// A batch of rows meets several queries while it is in the cache.
constexpr Index kBatchRows = 64, kQueriesTogether = 16, kCellsPerTask = 1 << 18;

void scan(const Problem& problem, Span<const Index> queries, Range places, Nearest* lists) {
  Index rows[kBatchRows];
  double distances[kBatchRows];
  for (Index start = places.start; start < places.stop; start += kBatchRows) {
    const Index count = places.part(start, kBatchRows).size();
    for (Index at = 0; at < count; ++at) rows[at] = problem.among[start + at];
    for (Index list = 0; list < queries.size; ++list) {
      problem.distance.measure(queries[list], {rows, count}, distances);
      const Index own = problem.own_row(queries[list]);
      for (Index at = 0; at < count; ++at) {
        if (rows[at] != own) lists[list].offer({distances[at], rows[at]});
      }
    }
  }
}

}  // namespace

template <InstructionSet>
void search_directly(const Problem& problem, const RowList& asked, Team& team) {
  const Rows& rows = problem.rows();
  const Index count = asked.size(), together = std::min(count, kQueriesTogether);
  const Index numbers = rows.is_sparse() ? 16 * rows.sparse.stored() / rows.count : rows.columns;
  const Index step = divide_up(kCellsPerTask, together * (numbers + rows.codes.columns + 32));
  const Range all{0, problem.among.size};
  NearestLists lists(team.size() * together, problem.k());
  const auto start_lists = [&](Index first, int thread) {
    const Span<const Index> queries{&asked[first], std::min(together, count - first)};
    for (Index at = 0; at < queries.size; ++at)
      lists.start(thread * together + at, problem.radius(queries[at]));
    return queries;
  };

  if (all.stop < 8 * step) {  // Threads share out the queries.
    const auto task = [&](Index number, int thread) {
      const Span<const Index> queries = start_lists(number * together, thread);
      scan(problem, queries, all, &lists[thread * together]);
      for (Index at = 0; at < queries.size; ++at)
        lists[thread * together + at].write(problem.found, queries[at]);
    };
    return team.for_each(divide_up(count, together), task, count * all.stop > together * step);
  }
  for (Index first = 0; first < count; first += together) {  // They share out the rows.
    Span<const Index> queries;
    for (int thread = 0; thread < team.size(); ++thread) queries = start_lists(first, thread);
    team.for_each(divide_up(all.stop, step), [&](Index task, int thread) {
      scan(problem, queries, all.part(task * step, step), &lists[thread * together]);
    });
    for (Index at = 0; at < queries.size; ++at) {
      for (int thread = 1; thread < team.size(); ++thread) {
        for (const Neighbor met : lists[thread * together + at].held()) lists[at].offer(met);
      }
      lists[at].write(problem.found, queries[at]);
      team.poll();
    }
  }
}

template void search_directly<kCompiledSet>(const Problem&, const RowList&, Team&);

}  // namespace manifill
