#include "search/shelter.hpp"

#include <limits>
#include <mutex>

namespace manifill {
namespace {

Index count_gaps(const Rows& rows, Index row) {
  if (!rows.has_gaps) return 0;
  return rows.row(row).read([&](auto numbers) {
    return std::count_if(numbers, numbers + rows.columns, [](auto x) { return x != x; });
  });
}

Index most_gaps(const Rows& rows, Team& team) {
  Index most = 0;
  std::mutex lock;
  team.for_ranges(rows.has_gaps ? rows.count : 0, rows.columns, [&](Index start, Index stop) {
    Index found = 0;
    for (Index row = start; row < stop; ++row) found = std::max(found, count_gaps(rows, row));
    const std::lock_guard guard(lock);
    most = std::max(most, found);
  });
  return most;
}

bool have_same_gaps(const Rows& rows, Index a, Index b) {
  return !rows.has_gaps || rows.row(a).read([&](auto numbers) {
    return std::equal(numbers, numbers + rows.columns,
                      static_cast<decltype(numbers)>(rows.row(b).numbers),
                      [](auto x, auto y) { return (x == x) == (y == y); });
  });
}

// The row nearest to the mean. Columns with gaps have no say.
Index find_centre(const Rows& rows, const RowList& group, std::vector<double>& mean) {
  return rows.row(0).read([&](auto numbers) {
    mean.assign(rows.columns, 0);
    for (const Index row : group) {
      for (Index at = 0; at < rows.columns; ++at) mean[at] += numbers[row * rows.columns + at];
    }
    for (double& sum : mean) sum /= group.size();
    std::pair best{HUGE_VAL, group[0]};
    for (const Index row : group) {
      double square = 0;
      for (Index at = 0; at < rows.columns; ++at) {
        const double step = numbers[row * rows.columns + at] - mean[at];
        square += step * step > 0 ? step * step : 0;
      }
      if (square < best.first) best = {square, row};
    }
    return best.second;
  });
}

}  // namespace

void find_shelters(const Distance& distance, Matrix<const std::int32_t> groups, Index k,
                   const Rows& others, Shelters out, Team& team) {
  const Rows& rows = distance.rows;
  const Index others_gaps = most_gaps(others, team);
  const Index cells = 4 * groups.columns * (rows.columns + rows.codes.columns);
  team.for_ranges(groups.rows, cells, [&](Index start, Index stop) {
    RowList group;
    std::vector<double> mean, distances;
    for (Index number = start; number < stop; ++number) {
      group.assign(groups.row(number), std::find(groups.row(number), groups.row(number + 1), -1));
      for (Index at = 0; number + 1 < stop && at < groups.columns; ++at)
        rows.prefetch(std::max(groups.row(number + 1)[at], 0));
      const Index size = group.size(), centre = find_centre(rows, group, mean);
      distances.resize(2 * size);
      distance.measure(centre, {group.data(), size}, distances.data());
      double* const ranked = &distances[size];
      for (Index at = 0; at < size; ++at) {
        if (!have_same_gaps(rows, centre, group[at])) distances[at] = HUGE_VAL;
        ranked[at] = distances[at];
      }
      if (k < size) std::nth_element(ranked, ranked + k, ranked + size);
      const double radius = k < size ? ranked[k] : HUGE_VAL;
      const double present = std::max<Index>(1, rows.columns - count_gaps(rows, centre));
      const double stretch = std::sqrt(present / std::max(1.0, present - others_gaps));
      double reach = 0;
      for (Index at = 0; at < size; ++at) {
        const Index row = group[at];
        // The margins cover rounding and underflow.
        const double apart =
            1.000001 * std::max(distances[at], radius) + std::numeric_limits<double>::min();
        out.groups[row] = number;
        out.radii[row] = apart + radius;
        out.offsets[row] = stretch * apart;
        if (apart < HUGE_VAL) reach = std::max(reach, out.radii[row] + out.offsets[row]);
      }
      out.centres[number] = centre;
      out.reaches[number] = std::min(1.001 * reach, std::numeric_limits<double>::max());
    }
  });
}

}  // namespace manifill
