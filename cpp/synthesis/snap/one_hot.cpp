#include <algorithm>
#include <numeric>

#include "synthesis/snap/relations.hpp"

namespace manifill {
namespace {

constexpr double kFewestAvoided = 12;  // rows with two set, that independent flags would have had
constexpr std::size_t kMostScattered = 256;  // flags, to look for groups that are not side by side

using Word = std::uint64_t;
using RowSet = std::vector<Word>;  // a bit for each row

// Flags are known by their places in the list of them.
class Grouping {
 public:
  Grouping(const Evidence& evidence, const std::vector<Flag>& flags, Team& team)
      : flags_(flags),
        n_rows_(evidence.n_rows),
        n_words_(divide_up(n_rows_, 64)),
        rows_(size() * n_words_),
        before_(size() + 1),
        gaps_(size()),
        is_taken_(size()) {
    team.for_ranges(size(), evidence.cells_per_column(), [&](Index from, Index to) {
      for (Index flag = from; flag < to; ++flag) read(evidence, flag);
    });
    std::partial_sum(before_.begin(), before_.end(), before_.begin());
    RowSet covered(n_words_);
    for (Index flag = 0, first = 0; flag < size(); ++flag) {
      while (meets(covered, flag)) toggle(covered, first++);
      toggle(covered, flag);
      firsts_.push_back(first);
    }
  }

  void take_adjacent_covers() {
    for (Index last = 0, free = 0; last < size(); ++last) {
      const Index first = std::max(free, firsts_[last]);
      if (first < last && before_[last + 1] - before_[first] + gaps_[last] == n_rows_) {
        take(Range{first, last + 1});
        free = last + 1;
      }
    }
  }

  // The commonest flags are tried first, as they are the least likely to fit by chance.
  void take_scattered_covers() {
    Columns left;
    for (Index flag = 0; flag < size(); ++flag) {
      if (!is_taken_[flag] && n_set(flag)) left.push_back(flag);
    }
    if (left.size() > kMostScattered) return;
    std::stable_sort(left.begin(), left.end(),
                     [&](Index a, Index b) { return n_set(a) > n_set(b); });
    for (auto lead = left.begin(); lead != left.end(); ++lead) {
      if (is_taken_[*lead]) continue;
      RowSet covered(n_words_);
      Columns members;
      Index n_covered = gaps_[*lead];
      for (auto flag = lead; flag != left.end(); ++flag) {
        if (is_taken_[*flag] || meets(covered, *flag)) continue;
        toggle(covered, *flag);
        n_covered += n_set(*flag);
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
      squares.push_back(squares.back() + 1.0 * n_set(last) * n_set(last));
      if (is_taken_[last]) free = last + 1;
      const Index first = std::max(free, firsts_[last]);
      const double in_run = before_[last + 1] - before_[first];
      const double avoided = (in_run * in_run - squares[last + 1] + squares[first]) / (2 * n_rows_);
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

  Index n_set(Index flag) const { return before_[flag + 1] - before_[flag]; }

  void read(const Evidence& evidence, Index flag) {
    Index count = 0, gaps = 0;
    evidence.for_cells(
        flags_[flag].column, n_rows_,
        [&, rows = &rows_[flag * n_words_], set = flags_[flag].set_value](Word row, double value) {
          rows[row / 64] |= Word{value == set} << row % 64;
          count += value == set;
          gaps += value != value;
        });
    before_[flag + 1] = count, gaps_[flag] = gaps;
  }

  bool meets(const RowSet& rows, Index flag) const {
    Word common = 0;
    for (Index at = 0; at < n_words_; ++at) common |= rows[at] & rows_[flag * n_words_ + at];
    return common;
  }

  void toggle(RowSet& rows, Index flag) const {
    for (std::size_t at = 0; at < rows.size(); ++at) rows[at] ^= rows_[flag * n_words_ + at];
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
      for (Index at = 0; at < n_words_; ++at) {
        for (Word left = rows_[flag * n_words_ + at]; left; left &= left - 1) {
          group.levels[64 * at + __builtin_ctzll(left)] = flags_[flag].column;
        }
      }
      n_covered += n_set(flag);
    }
    group.is_complete = n_covered == n_rows_;
    groups.push_back(std::move(group));
  }

  const std::vector<Flag>& flags_;
  Index n_rows_, n_words_;
  std::vector<Word> rows_;     // for each flag, the RowSet in which it is set
  std::vector<Index> before_;  // how many cells the flags before each set
  std::vector<Index> gaps_;
  std::vector<Index> firsts_;  // of the longest run up to each flag in which no row has two set
  std::vector<bool> is_taken_;
};

}  // namespace

std::vector<OneHot> one_hot_groups(const Evidence& evidence, const std::vector<Flag>& flags,
                                   Team& team) {
  if (flags.size() < 2) return {};
  Grouping grouping(evidence, flags, team);
  grouping.take_adjacent_covers();
  grouping.take_scattered_covers();
  grouping.take_adjacent_rivals();
  return std::move(grouping.groups);
}

}  // namespace manifill
