#include "synthesis/snap/apply.hpp"

#include <limits>

namespace manifill {

template <class T>
Ladder<T>::Ladder(Span<const T> values) : rungs(values) {
  const T half = rungs[rungs.size - 1] / 2 - rungs[0] / 2;
  buckets_per_half = std::min(kBuckets / half, std::numeric_limits<T>::max());
  for (int at = 0, rung = 0; at < kBuckets; ++at) {
    while (rung + 2 < rungs.size && bucket(rungs[rung + 1]) < at) ++rung;
    lowest[at] = static_cast<std::uint8_t>(rung);
  }
}

template <class T>
void Snapping<T>::prepare(bool is_sparse, Span<const Index> stored) {
  for (Index list = 0; list < listed.size; ++list) ladders.emplace_back(values[list]);
  group_of.assign(one_hot.size() ? width : 0, -1);
  for (Index group = 0; group < one_hot.size(); ++group) {
    for (const Index column : one_hot[group]) group_of[column] = group;
  }
  if (!is_sparse) {
    for (Index at = 0; at < width; ++at) {
      const T scale = limits.row(kScale)[at], largest = std::numeric_limits<T>::max();
      has_steps |= (scale != 0 && scale != 1) || limits.row(kOrigin)[at] != 0;
      if (one_hot.size() && group_of[at] >= 0) continue;
      if (scale != 0 || limits.row(kLow)[at] > -largest || limits.row(kHigh)[at] < largest) {
        rounded.push_back(at);
      }
    }
    constexpr Index kCellsPerScalar = 6;  // that vectors round in the time of one alone
    if (kCellsPerScalar * static_cast<Index>(rounded.size()) < width) return;
    for (Index limit = 0; limit < kLimits; ++limit) {
      const T* row = limits.row(limit);
      cyclic.insert(cyclic.end(), row, row + width);
      for (Index at = 0; at < kOverlap; ++at) cyclic.push_back(row[at % width]);
    }
    return;
  }
  required.assign(tied.begin(), tied.end());
  required.insert(required.end(), sums.items, sums.items + sums.starts[sums.size()]);
  for (const Index column : defaults) {
    if (column >= 0) required.push_back(column);
  }
  std::sort(required.begin(), required.end());
  required.erase(std::unique(required.begin(), required.end()), required.end());

  const auto differ = [&](Index a, Index b) {
    bool differs = false;
    for (int limit = 0; limit < kLimits; ++limit)
      differs |= limits.row(limit)[a] != limits.row(limit)[b];
    return differs;
  };
  Index leader = 0, lead = 0;  // Boyer and Moore's majority vote
  for (Index at = 0; limits.columns > 1 && at < std::min<Index>(stored.size, 1000); ++at) {
    if (lead == 0) leader = stored[at];
    lead += differ(leader, stored[at]) ? -1 : 1;
  }
  for (int limit = 0; limit < kLimits; ++limit) usual[limit] = limits.row(limit)[leader];
  if (limits.columns == 1 && !listed.size) return;
  is_unusual.resize(width);
  for (Index at = 0; at < width; ++at) is_unusual[at] = differ(at, leader);
  for (const Index column : listed) is_unusual[column] = true;
}

template struct Snapping<float>;
template struct Snapping<double>;

}  // namespace manifill
