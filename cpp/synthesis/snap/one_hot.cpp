#include <algorithm>
#include <numeric>
#include <utility>

#include "synthesis/snap/relations.hpp"

namespace manifill {
namespace {

constexpr double kFewestAvoided = 12;  // rows with two set, that independent flags would have had
constexpr std::size_t kMostScattered = 256;  // flags, to look for groups that are not side by side

// Flags are known by their places in the list of them.
class Grouping {
 public:
  Grouping(const Evidence& evidence, const std::vector<Flag>& flags)
      : flags_(flags), n_rows_(evidence.n_rows), gaps_(flags.size()), is_taken_(flags.size()) {
    std::vector<std::int32_t> found(n_rows_ + 1);
    std::vector<Index> latest(n_rows_, -1);
    for (Index flag = 0, first = 0; flag < size(); ++flag) {
      Index count = 0, gaps = 0;
      evidence.for_cells(flags[flag].column, n_rows_,
                         [&, set = flags[flag].set_value](Index row, double value) {
                           found[count] = row;
                           count += value == set;
                           gaps += value != value;
                         });
      rows_.insert(rows_.end(), found.begin(), found.begin() + count);
      starts_.push_back(rows_.size());
      gaps_[flag] = gaps;
      for (const Index row : rows_of(flag))
        first = std::max(first, std::exchange(latest[row], flag) + 1);
      firsts_.push_back(first);
    }
  }

  void take_adjacent_covers() {
    for (Index last = 0, free = 0; last < size(); ++last) {
      const Index first = std::max(free, firsts_[last]);
      if (first < last && starts_[last + 1] - starts_[first] + gaps_[last] == n_rows_) {
        take(Range{first, last + 1});
        free = last + 1;
      }
    }
  }

  // The commonest flags are tried first, as they are the least likely to fit by chance.
  void take_scattered_covers() {
    Columns left;
    for (Index flag = 0; flag < size(); ++flag) {
      if (!is_taken_[flag] && rows_of(flag).size) left.push_back(flag);
    }
    if (left.size() > kMostScattered) return;
    std::stable_sort(left.begin(), left.end(),
                     [&](Index a, Index b) { return rows_of(a).size > rows_of(b).size; });
    std::vector<Index> covered_in(n_rows_, -1);
    for (auto lead = left.begin(); lead != left.end(); ++lead) {
      if (is_taken_[*lead]) continue;
      const auto is_covered = [&](Index row) { return covered_in[row] == *lead; };
      Columns members;
      Index n_covered = gaps_[*lead];
      for (auto flag = lead; flag != left.end(); ++flag) {
        const auto rows = rows_of(*flag);
        if (is_taken_[*flag] || std::any_of(rows.begin(), rows.end(), is_covered)) continue;
        for (const Index row : rows) covered_in[row] = *lead;
        n_covered += rows.size;
        members.push_back(*flag);
      }
      if (n_covered == n_rows_ && members.size() > 1) take(members);
    }
  }

  // Such as a group without its first level. The clearest cases go first.
  void take_adjacent_rivals() {
    std::vector<std::pair<double, Range>> runs;
    std::vector<double> squares{0};
    for (Index last = 0, free = 0; last < size(); ++last) {
      squares.push_back(squares.back() + 1.0 * rows_of(last).size * rows_of(last).size);
      if (is_taken_[last]) free = last + 1;
      const Index first = std::max(free, firsts_[last]);
      const double n_set = starts_[last + 1] - starts_[first];
      const double avoided = (n_set * n_set - squares[last + 1] + squares[first]) / (2 * n_rows_);
      if (avoided >= kFewestAvoided) runs.push_back({avoided, {first, last + 1}});
    }
    std::stable_sort(runs.begin(), runs.end(), [](auto& a, auto& b) { return a.first > b.first; });
    for (const auto& [avoided, run] : runs) {
      const auto first = is_taken_.begin() + run.start, stop = is_taken_.begin() + run.stop;
      if (std::find(first, stop, true) == stop) take(run);
    }
  }

  std::vector<OneHot> groups;

 private:
  Index size() const { return flags_.size(); }

  Span<const std::int32_t> rows_of(Index flag) const {
    return {rows_.data() + starts_[flag], starts_[flag + 1] - starts_[flag]};
  }

  void take(Range run) {
    Columns members(run.size());
    std::iota(members.begin(), members.end(), run.start);
    take(members);
  }

  void take(Columns members) {
    std::sort(members.begin(), members.end());
    OneHot group{{}, false, std::vector<Index>(n_rows_, -1)};
    Index n_covered = gaps_[members[0]];
    for (const Index flag : members) {
      is_taken_[flag] = true;
      group.columns.push_back(flags_[flag].column);
      for (const Index row : rows_of(flag)) group.levels[row] = flags_[flag].column;
      n_covered += rows_of(flag).size;
    }
    group.is_complete = n_covered == n_rows_;
    groups.push_back(std::move(group));
  }

  const std::vector<Flag>& flags_;
  Index n_rows_;
  std::vector<std::int32_t> rows_;  // in which each flag is set,
  std::vector<Index> starts_{0};    // from here on
  std::vector<Index> gaps_;
  std::vector<Index> firsts_;  // of the longest run up to each flag in which no row has two set
  std::vector<bool> is_taken_;
};

}  // namespace

std::vector<OneHot> one_hot_groups(const Evidence& evidence, const std::vector<Flag>& flags) {
  if (flags.size() < 2) return {};
  Grouping grouping(evidence, flags);
  grouping.take_adjacent_covers();
  grouping.take_scattered_covers();
  grouping.take_adjacent_rivals();
  return std::move(grouping.groups);
}

}  // namespace manifill
