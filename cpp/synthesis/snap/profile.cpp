#include "synthesis/snap/profile.hpp"

#include <cmath>
#include <cstring>
#include <limits>

namespace manifill {
namespace {

constexpr Index kFewestCells = 20;
constexpr Index kMostValues = 128;     // that are counted
constexpr Index kMostUnrepeated = 48;  // a column of few values would have repeated one by then
constexpr int kMostDecimals = 6;
constexpr double kMostSteps = 1024;  // finer steps are as good as none

struct Value {
  double value;
  Index count;
  bool is_in_class;
};

// A column's distinct values, until there are too many. Its hash table is of a fixed size, on the
// stack: with infra's, which grows, the rules of a wide table take a third longer to learn.
class Tally {
 public:
  Tally(const Evidence& evidence, Index column, double low, double high) {
    // The first value is 0, which the evidence leaves out.
    Index n_values = 0, n_own = 1, n_seen = 0, gaps = 0;
    add(0, n_values);
    evidence.for_cells(column, evidence.n_rows, [&](Index row, double value) {
      if (value != value) return ++gaps, true;
      const Index place = add(value, n_values), distinct = n_values - 1;
      ++values_[place].count;
      ++n_seen;
      n_own = row < evidence.n_in_class ? n_values : n_own;  // the class's rows come first
      return distinct < kMostUnrepeated || (distinct <= kMostValues && distinct < n_seen);
    });
    const Index distinct = n_values - 1;
    has_repeats = distinct < n_seen;
    is_complete = distinct < kMostUnrepeated || (distinct <= kMostValues && has_repeats);
    values_[0].count = is_complete ? evidence.n_rows - gaps - n_seen : 0;
    size = n_values, total = n_seen + values_[0].count;
    for (Index at = 0; at < n_own; ++at) values_[at].is_in_class = true;
    const bool has_zero = values_[0].count > 0 || low == 0 || high == 0;
    for (const double end : {low, high}) {
      if (std::isfinite(end)) values_[add(end, size)].is_in_class = true;
    }
    if (!has_zero) values_[0] = values_[--size];
  }

  Value* begin() { return values_; }
  Value* end() { return values_ + size; }

  Index size = 0, total = 0;
  bool is_complete, has_repeats;

 private:
  // Returns the value's place. The count is the caller's, so that it can stay in a register.
  Index add(double value, Index& n_values) {
    value += 0.0;  // turns -0.0 into 0.0
    std::uint64_t bits;
    std::memcpy(&bits, &value, sizeof bits);
    Index slot = ((bits ^ (bits >> 32)) * 0x9e3779b97f4a7c15) >> (64 - kSlotBits);
    for (; slots_[slot] != Slot{}; slot = (slot + 1) % kSlots) {
      if (const Index place = Index(slots_[slot]) - 1; values_[place].value == value) return place;
    }
    values_[n_values] = {value, 0, false};
    slots_[slot] = Slot(n_values + 1);
    return n_values++;
  }

  // 1 + a place in values_. A write to a plain byte might, to the compiler, change anything.
  enum class Slot : std::uint8_t {};
  static constexpr int kSlotBits = 11, kSlots = 1 << kSlotBits;
  Slot slots_[kSlots] = {};
  Value values_[kMostValues + 5];
};

// A table of doubles may have been read from columns of floats.
double epsilon_of(Tally& tally) {
  const bool are_floats = std::all_of(tally.begin(), tally.end(), [](const Value& each) {
    return std::abs(each.value) <= std::numeric_limits<float>::max() &&
           static_cast<float>(each.value) == each.value;
  });
  return are_floats ? std::numeric_limits<float>::epsilon()
                    : std::numeric_limits<double>::epsilon();
}

bool has_decimals(Tally& tally, double scale, double epsilon) {
  double chance = 1;  // that arbitrary floats would pass
  for (const Value& each : tally) {
    const double rounded = std::rint(each.value * scale) / scale;
    const double error = std::abs(each.value) * scale * epsilon;
    if (error >= 0.5) continue;  // too large to have these decimals or any others
    if (rounded != each.value && (epsilon < 1e-9 || static_cast<float>(rounded) != each.value)) {
      return false;
    }
    if (error > 0) chance *= error;
  }
  return scale == 1 || chance < 1e-6;
}

// Whether more rows would show no further values. By Good and Turing's estimate, the chance that
// a cell is a new value is the share of values seen once. The commonest is left out, or every
// column that is mostly zeros would pass.
bool is_closed(Tally& tally) {
  if (!tally.is_complete) return false;
  const Value& commonest = *std::max_element(
      tally.begin(), tally.end(), [](const Value& a, const Value& b) { return a.count < b.count; });
  const Index others = tally.total - commonest.count;
  if (tally.size == 2) {
    const double sum = tally.begin()[0].value + tally.begin()[1].value;
    if (commonest.value != 0 || sum == 1) return true;  // a flag, however rare
  }
  const Index once =
      std::count_if(tally.begin(), tally.end(), [](const Value& each) { return each.count == 1; });
  return others >= 3 * (tally.size - 1) && 20 * once <= others;
}

// How many equal steps lead through all the sorted values, as for counts after scaling; or 0.
double count_steps(Tally& tally, double epsilon) {
  const double first = tally.begin()->value, last = tally.end()[-1].value;
  double shortest = last - first;
  for (const Value* at = tally.begin() + 1; at < tally.end(); ++at) {
    shortest = std::min(shortest, at->value - at[-1].value);
  }
  const double steps = std::rint((last - first) / shortest);
  const double error = 8 * epsilon * std::max(std::abs(first), std::abs(last)) / shortest;
  if (!(steps <= kMostSteps && error < 0.01)) return 0;
  for (const Value& each : tally) {
    const double place = (each.value - first) / (last - first) * steps;
    if (std::abs(place - std::rint(place)) > error) return 0;
  }
  return steps;
}

// Picks the quickest way to keep to some sorted values.
void keep_to(std::vector<double> values, double epsilon, Profile& profile) {
  if (values.size() < 2) return;
  const double gap = values.back() - values.front();
  if (std::rint(gap * profile.scale) + 1 == values.size()) return;  // no decimal is left out
  // The step is a little too long, so that the limit at `high` gives that value exactly.
  if (values.size() == 2 && gap > 1e-30 && gap < 1e30) {
    profile.scale = (1 - 4 * epsilon) / gap;
    profile.origin = values[0];
    profile.precision = 8 * epsilon;
  } else {
    profile.scale = 0;
    profile.listed = std::move(values);
  }
}

}  // namespace

Profile profile_of(const Evidence& evidence, Index column, double low, double high) {
  Profile profile;
  const Index* starts = evidence.starts;
  if (starts && starts[column] == starts[column + 1] && low == high) return profile;
  Tally tally(evidence, column, low, high);
  if (tally.total < kFewestCells || tally.size < 2) return profile;
  const double epsilon = epsilon_of(tally);
  double scale = 1;
  for (int decimals = 0; decimals <= kMostDecimals; ++decimals, scale *= 10) {
    if (!has_decimals(tally, scale, epsilon)) continue;
    profile.decimals = decimals;
    profile.scale = scale;
    profile.precision = decimals ? 1.25 * epsilon : 0;
    break;
  }
  const bool closed = is_closed(tally);
  if (!closed && (profile.scale || !tally.has_repeats)) return profile;

  const auto is_less = [](const Value& a, const Value& b) { return a.value < b.value; };
  const auto [least, greatest] = std::minmax_element(tally.begin(), tally.end(), is_less);
  const double span = greatest->value - least->value;
  if (tally.size <= kFewValues && std::rint(span * profile.scale) + 1 == tally.size) {
    profile.n_values = tally.size;
    profile.greatest = greatest->value;
    profile.is_dense = true;
    return profile;
  }
  std::sort(tally.begin(), tally.end(), is_less);
  const double steps = count_steps(tally, epsilon);
  const bool is_few = closed && tally.size <= kFewValues;
  if (!is_few && profile.scale && span * profile.scale < 2 * tally.size) return profile;
  // Values that fill even steps tell nothing about any one row.
  const bool lists_all = is_few || (closed && steps && steps < 2 * tally.size);
  if (lists_all || (closed && profile.scale)) {
    std::vector<double> values;
    for (const auto [value, count, is_in_class] : tally) {
      if ((lists_all || is_in_class) && low <= value && value <= high) values.push_back(value);
    }
    profile.n_values = tally.size;
    profile.greatest = tally.end()[-1].value;
    keep_to(std::move(values), evidence.epsilon(), profile);
  } else if (steps && tally.size >= 5 && std::isfinite(low) && span > 1e-30 && span < 1e30) {
    const double to_zero = low / span * steps;
    profile.scale = steps / span;
    profile.origin = std::abs(to_zero - std::rint(to_zero)) < 1e-4 && low <= 0 ? 0 : low;
    profile.precision = 8 * epsilon;
  }
  return profile;
}

}  // namespace manifill
