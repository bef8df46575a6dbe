// The search that prepares nothing: for few queries, for few rows, and where no bound helps.
#include "search/costs.hpp"
#include "search/nearest.hpp"

namespace manifill {

template <InstructionSet>
void search_directly(const Problem& problem, const RowList& asked, Team& team) {
  // A batch of rows meets several queries while it is in the cache.
  constexpr Index kBatchRows = 64, kMostTogether = 16;
  constexpr double kTimeForThreads = 3e4;
  const Range all{0, static_cast<Index>(asked.size())}, places{0, problem.among.size};
  const Index together = std::min(kMostTogether, divide_up(all.stop, team.size()));
  NearestLists lists(team.size() * together, problem.k());
  const auto task = [&](Index number, int thread) {
    const Range some = all.part(number * together, together);
    const auto list = [&](Index at) { return thread * together + at - some.start; };
    for (Index at = some.start; at < some.stop; ++at)
      lists.start(list(at), problem.radius(asked[at]));
    Index rows[kBatchRows];
    double distances[kBatchRows];
    for (Index start = 0; start < places.stop; start += kBatchRows) {
      const Index count = places.part(start, kBatchRows).size();
      for (Index row = 0; row < count; ++row) rows[row] = problem.among[start + row];
      for (Index at = some.start; at < some.stop; ++at) {
        problem.distance.measure(asked[at], {rows, count}, distances);
        for (Index row = 0, own = problem.own_row(asked[at]); row < count; ++row) {
          if (rows[row] != own) lists[list(at)].offer({distances[row], rows[row]});
        }
      }
      if (start / kBatchRows % 8 == 7) team.poll_in_task(thread);
    }
    for (Index at = some.start; at < some.stop; ++at)
      lists[list(at)].write(problem.found, asked[at]);
  };
  team.for_each(divide_up(all.stop, together), task,
                cost::direct(problem, all.stop) > kTimeForThreads);
}

template void search_directly<kCompiledSet>(const Problem&, const RowList&, Team&);

}  // namespace manifill
