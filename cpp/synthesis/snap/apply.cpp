#include "synthesis/snap/apply.hpp"

#include <cstring>
#include <limits>

namespace manifill {
namespace {

template <class T>
Need need_of(const Limits<T>& limits) {
  constexpr T kLargest = std::numeric_limits<T>::max();
  const auto [low, high, scale, origin, precision] = limits;
  if (scale == 0) return low > -kLargest || high < kLargest ? kBounds : kNothing;
  if (scale == 1 && origin == 0) return kWhole;
  const bool is_one_step = origin == low && (high - low) * scale < 1 && low + 1 / scale >= high;
  return is_one_step ? kTwoValues : kAnySteps;
}

template <class T>
void prepare_dense(Snapping<T>& snapping) {
  const Index width = snapping.width;
  snapping.dense.assign(snapping.limits.data, snapping.limits.row(kLimits));
  for (Index at = 0; at < width; ++at) snapping.needs.push_back(need_of(snapping.limits_of(at)));
  for (const Index at : snapping.one_hot.all()) {
    snapping.dense[kHigh * width + at] = snapping.dense[kLow * width + at];
    snapping.dense[kScale * width + at] = 0;
    snapping.needs[at] = kBounds;
  }
}

template <class T>
void prepare_sparse(Snapping<T>& snapping, Span<const Index> stored) {
  const Index width = snapping.width;
  snapping.group_of.assign(snapping.one_hot.size() ? width : 0, -1);
  for (Index group = 0; group < snapping.one_hot.size(); ++group) {
    for (const Index column : snapping.one_hot[group]) snapping.group_of[column] = group;
  }
  std::vector<Index>& required = snapping.required;
  for (const auto columns : {snapping.tied, snapping.sums.all(), snapping.defaults}) {
    std::copy_if(columns.begin(), columns.end(), std::back_inserter(required),
                 [](Index column) { return column >= 0; });
  }
  std::sort(required.begin(), required.end());
  required.erase(std::unique(required.begin(), required.end()), required.end());

  const auto differs = [&](Index column) {
    const Limits<T> own = snapping.limits_of(column);
    return std::memcmp(&own, &snapping.usual, sizeof own) != 0;
  };
  snapping.usual = snapping.limits_of(0);
  const bool are_alike = snapping.limits.columns == 1;
  // Boyer and Moore's majority vote.
  for (Index at = 0, lead = 0; !are_alike && at < std::min<Index>(stored.size, 1000); ++at) {
    if (lead == 0) snapping.usual = snapping.limits_of(stored[at]);
    lead += differs(stored[at]) ? -1 : 1;
  }
  snapping.usual_need = need_of(snapping.usual);
  if (are_alike && !snapping.listed.size) return;
  for (Index at = 0; at < width; ++at) {
    snapping.rule_of.push_back(differs(at) ? snapping.kOwnLimits : snapping.kUsual);
  }
  for (Index list = 0; list < snapping.listed.size; ++list) {
    snapping.rule_of[snapping.listed[list]] = list;
  }
}

}  // namespace

template <class T>
Ladder<T>::Ladder(Span<const T> values) : rungs(values) {
  const T half = rungs[rungs.size - 1] / 2 - rungs[0] / 2;
  buckets_per_half = std::min(kBuckets / half, std::numeric_limits<T>::max());
  for (int rung = 0, from = 0; rung + 1 < rungs.size; ++rung) {
    const int to = rung + 2 < rungs.size ? bucket(rungs[rung + 1]) + 1 : kBuckets;
    std::fill(lowest + from, lowest + to, rung);
    from = to;
  }
}

template <class T>
void Snapping<T>::prepare(bool is_sparse, Span<const Index> stored) {
  ladders.reserve(listed.size);
  for (Index list = 0; list < listed.size; ++list) ladders.emplace_back(values[list]);
  is_sparse ? prepare_sparse(*this, stored) : prepare_dense(*this);
}

template struct Snapping<float>;
template struct Snapping<double>;

}  // namespace manifill
