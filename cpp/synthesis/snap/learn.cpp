#include "synthesis/snap/learn.hpp"

#include <cmath>
#include <numeric>

#include "synthesis/snap/apply.hpp"

namespace manifill {
namespace {

// More columns than these are a spectrum, an image or a text, in which none fixes another. Those
// that have rules of their own are still compared, up to twice as many.
constexpr std::size_t kMostRelated = 64;
constexpr Index kRowsToRelate = 1024;

class Learner {
 public:
  Learner(const Evidence& evidence, Matrix<const std::int32_t> codes, const ColumnRanges& ranges)
      : evidence_(evidence),
        codes_(codes),
        ranges_(ranges),
        width_(evidence.width),
        is_free_(width_),
        parent_of_(width_, kUntied) {}

  void profile_columns(Team& team) {
    rules.profiles.resize(width_);
    team.for_ranges(width_, evidence_.cells_per_column(), [&](Index from, Index to) {
      for (Index at = from; at < to; ++at) {
        rules.profiles[at] = profile_of(evidence_, at, ranges_.low[at], ranges_.high[at]);
      }
    });
    for (Index at = 0; at < width_; ++at) {
      const Profile& profile = rules.profiles[at];
      int kind = profile.scale > 0 && profile.decimals < 0 ? kSteps : profile.decimals;
      kind = ranges_.is_constant[at] ? kConstant : profile.n_values ? kFew : kind;
      rules.kinds.push_back(kind);
      // Interpolation within the class keeps constants by itself, and rounding keeps to the range.
      const bool is_plain = kind == kConstant || (profile.decimals >= 0 && profile.is_dense);
      const bool has_range = kind < kAnything || kind == 0;
      rules.is_bounded.push_back(ranges_.leaves_class ? has_range : kind < kAnything && !is_plain);
      is_free_[at] = varies(at);
    }
  }

  void find_unit_runs() {
    std::vector<bool> may_belong(width_);
    for (Index at = 0; at < width_; ++at) {
      const Profile& profile = rules.profiles[at];
      const bool is_whole = profile.decimals == 0 && (varies(at) || ranges_.low[at] != 0);
      may_belong[at] =
          -1 <= ranges_.low[at] && ranges_.high[at] <= 1 && !is_whole && !profile.is_flag();
    }
    for (const Range run : unit_runs(evidence_, may_belong)) {
      const auto first = rules.profiles.begin() + run.start, stop = first + run.size();
      if (std::all_of(first, stop,
                      [](auto& each) { return each.decimals == 0 || each.is_flag(); })) {
        continue;  // a one-hot group, say
      }
      rules.relations.push_back({"unit length", {run.start, run.stop - 1}});
      // Such as the sine and cosine of the hour, which keep their few values by being copied.
      const bool is_tied = run.size() <= Index{kMostRelated} &&
                           std::all_of(first, stop, [](auto& each) { return each.n_values > 0; });
      if (!is_tied) rules.unit_runs.push_back(run);
      for (Index at = run.start; at < run.stop; ++at) {
        is_free_[at] = false;
        if (is_tied) {
          parent_of_[at] = 0;
        } else if (rules.kinds[at] <= 0 &&
                   rules.kinds[at] != kConstant) {  // only decimals may stay
          rules.profiles[at] = {};
          rules.kinds[at] = kAnything;
          rules.is_bounded[at] = false;
        }
      }
    }
  }

  void find_one_hot_groups(Team& team) {
    std::vector<Flag> flags;
    for (Index at = 0; at < width_; ++at) {
      const Profile& profile = rules.profiles[at];
      if (profile.is_flag() && parent_of_[at] == kUntied) flags.push_back({at, profile.greatest});
    }
    groups_ = one_hot_groups(evidence_, flags, team);
    for (const OneHot& group : groups_) {
      rules.relations.push_back({"one-hot", group.columns});
      for (const Index at : group.columns) is_free_[at] = false;
    }
  }

  void find_ties_and_sums() {
    Columns chosen, ruled, keys;
    for (Index at = 0; at < width_; ++at) {
      if (is_free_[at]) chosen.push_back(at);
      if (is_free_[at] && rules.profiles[at].has_rule()) ruled.push_back(at);
    }
    if (chosen.size() > kMostRelated) chosen = ruled;
    // Interpolation keeps every sum by itself, as long as nothing is rounded.
    const bool seeks_sums = chosen.size() > 1 && chosen.size() <= 2 * kMostRelated &&
                            (ranges_.leaves_class || !ruled.empty());
    chosen.resize(std::min(chosen.size(), 2 * kMostRelated));
    const Index n_chosen = chosen.size(),
                n_keys = codes_.columns + std::min(groups_.size(), kMostRelated);
    for (Index key = 0; key < n_keys; ++key) keys.push_back(n_chosen + key);
    for (Index at = 0; at < n_chosen; ++at) {
      if (rules.profiles[chosen[at]].n_values > 2) keys.push_back(at);
    }
    if (chosen.empty() || (keys.empty() && !seeks_sums)) return;

    const std::vector<double> cells = side_by_side(chosen, n_keys);
    const Matrix<const double> rows{cells.data(), Index(cells.size()) / (n_chosen + n_keys),
                                    n_chosen + n_keys};
    for (const Index key : keys) {
      Columns fixed = fixed_by(rows, key, n_chosen);
      for (Index& at : fixed) at = chosen[at];
      if (fixed.empty()) continue;
      if (key < n_chosen) {
        tie({chosen[key]}, fixed);
      } else if (const Index group = key - n_chosen - codes_.columns; group < 0) {
        tie({width_ + key - n_chosen}, fixed);
      } else if (groups_[group].columns.size() <= 2 * kMostRelated) {
        tie(groups_[group].columns, fixed);
      }
    }
    if (seeks_sums) find_sums(rows, chosen);
  }

  void finish() {
    for (Index at = 0; at < width_; ++at) {
      if (parent_of_[at] == kUntied) continue;
      rules.tied.push_back(at);
      rules.parent_of.push_back(parent_of_[at]);
    }
    for (const OneHot& group : groups_) {
      Columns drawn;
      std::copy_if(group.columns.begin(), group.columns.end(), std::back_inserter(drawn),
                   [&](Index at) { return varies(at) && parent_of_[at] == kUntied; });
      if (drawn.size() < 2) continue;
      for (const Index at : drawn) rules.is_bounded[at] = true;
      rules.one_hot.push_back(drawn);
      rules.defaults.push_back(default_of(group, drawn));
    }
  }

  Rules rules;

 private:
  static constexpr Index kUntied = -1;

  bool varies(Index column) const { return ranges_.low[column] < ranges_.high[column]; }

  // Some rows of the chosen columns, then of the categories and the one-hot groups' levels.
  std::vector<double> side_by_side(const Columns& chosen, Index n_keys) const {
    const Index step = divide_up(evidence_.n_rows, kRowsToRelate), n_chosen = chosen.size();
    const Index count = divide_up(evidence_.n_rows, step), width = n_chosen + n_keys;
    std::vector<double> cells(count * width), column(evidence_.n_rows);
    for (Index at = 0; at < n_chosen; ++at) {
      std::fill(column.begin(), column.end(), 0);
      evidence_.for_cells(chosen[at], evidence_.n_rows,
                          [&](Index row, double value) { column[row] = value; });
      for (Index row = 0; row < count; ++row) cells[row * width + at] = column[row * step];
    }
    for (Index row = 0; row < count; ++row) {
      for (Index key = 0; key < n_keys; ++key) {
        const Index group = key - codes_.columns;
        const Index level =
            group < 0 ? codes_.row(row * step)[key] : groups_[group].levels[row * step];
        cells[row * width + n_chosen + key] = group < 0 && level < 0 ? NAN : level;
      }
    }
    return cells;
  }

  // The columns come from the same real row as the key that fixes them.
  void tie(const Columns& key, const Columns& fixed) {
    Columns news{key[0]};
    Index parent = std::max<Index>(0, key[0] - width_);
    for (const Index at : fixed) {
      if (parent_of_[at] == kUntied) news.push_back(at);
      if (key[0] < width_) parent = std::max({parent, parent_of_[at], parent_of_[key[0]]});
    }
    if (news.size() > 1) rules.relations.push_back({"fixed", news});
    for (const Columns* columns : {&key, &fixed}) {
      for (const Index at : *columns) {
        if (at < width_ && parent_of_[at] == kUntied) parent_of_[at] = parent;
      }
    }
  }

  void find_sums(Matrix<const double> rows, const Columns& chosen) {
    std::vector<double> steps;
    double epsilon = evidence_.epsilon();
    for (const Index at : chosen) {
      const Profile& profile = rules.profiles[at];
      steps.push_back(profile.decimals < 0 ? 0 : std::pow(10.0, -profile.decimals));
      epsilon = std::max(epsilon, profile.precision);
    }
    std::vector<bool> is_derived(width_);
    for (Sum sum : sums_in(rows, steps, epsilon)) {
      for (Index& at : sum.columns) at = chosen[at];
      rules.relations.push_back({"sum", sum.columns});
      if (const Index parent = parent_of_[sum.columns[0]]; parent != kUntied) {
        for (const Index at : sum.columns) parent_of_[at] = parent;
        continue;
      }
      // The first part takes up what the total's range cuts off, so it should have the most room.
      const auto room = [&](Index at) {
        return is_derived[at] || parent_of_[at] != kUntied ? 0 : ranges_.high[at] - ranges_.low[at];
      };
      const auto part = std::max_element(sum.columns.begin() + 1, sum.columns.end(),
                                         [&](Index a, Index b) { return room(a) < room(b); });
      std::swap(sum.coefficients[1], sum.coefficients[part - sum.columns.begin()]);
      std::swap(sum.columns[1], *part);
      for (const Index at : sum.columns) rules.is_bounded[at] = true;
      is_derived[sum.columns[0]] = true;
      rules.sums.push_back(std::move(sum));
    }
  }

  // Noise may leave no flag of a group above 0. The commonest level then stands in.
  Index default_of(const OneHot& group, const Columns& drawn) const {
    if (!group.is_complete) return kMayBeUnset;
    if (!ranges_.leaves_class) return kAlwaysDrawn;
    std::vector<Index> counts(group.columns.back() + 2);
    for (Index row = 0; row < evidence_.n_in_class; ++row) ++counts[group.levels[row] + 1];
    return *std::max_element(drawn.begin(), drawn.end(),
                             [&](Index a, Index b) { return counts[a + 1] < counts[b + 1]; });
  }

  const Evidence& evidence_;
  Matrix<const std::int32_t> codes_;
  const ColumnRanges& ranges_;
  Index width_;
  std::vector<bool> is_free_;  // whether a column may yet be found tied, or in a sum
  std::vector<Index> parent_of_;
  std::vector<OneHot> groups_;
};

}  // namespace

Rules learn_rules(const Evidence& evidence, Matrix<const std::int32_t> codes,
                  const ColumnRanges& ranges, Team& team) {
  Learner learner(evidence, codes, ranges);
  learner.profile_columns(team);
  learner.find_unit_runs();
  learner.find_one_hot_groups(team);
  learner.find_ties_and_sums();
  learner.finish();
  return std::move(learner.rules);
}

}  // namespace manifill
