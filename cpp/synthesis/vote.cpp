#include "synthesis/vote.hpp"

#include <vector>

namespace manifill {
namespace {

// Levels that tie have equally many voters, so a random one of those voters has a random level.
Index winner(const std::vector<std::int32_t>& levels, std::vector<Index>& tied, Key bits) {
  const Index voters = static_cast<Index>(levels.size());
  Index most = 1, count = 0;
  for (Index voter = 0; voter < voters; ++voter) {
    if (levels[voter] < 0) continue;
    const Index votes = std::count(levels.begin(), levels.end(), levels[voter]);
    if (2 * votes > voters) return voter;
    count = votes > most ? 0 : count;
    most = std::max(most, votes);
    tied[count] = voter;
    count += votes == most;
  }
  return count ? tied[below(count, bits)] : -1;
}

}  // namespace

void vote(const Ballots& ballots, Matrix<Index> donors, Team& team) {
  const Index k = ballots.voters.columns;
  team.for_ranges(donors.rows, donors.columns * k * k, [&](Index start, Index stop) {
    std::vector<std::int32_t> levels(k);
    std::vector<Index> tied(k);
    for (Index row = start; row < stop; ++row) {
      const Index seed = ballots.seeds[row];
      const Index* voters = ballots.voters.row(seed);
      const Key row_key = derive(ballots.key, ballots.start + row);
      for (Index column = 0; column < donors.columns; ++column) {
        for (Index at = 0; at < k; ++at) levels[at] = ballots.codes.row(voters[at])[column];
        const bool is_missing = ballots.codes.row(seed)[column] < 0;
        const Index chosen = is_missing ? -1 : winner(levels, tied, derive(row_key, column));
        donors.row(row)[column] = chosen < 0 ? seed : voters[chosen];
      }
    }
  });
}

}  // namespace manifill
