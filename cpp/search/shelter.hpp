// Bounds, for a whole group of rows at once, how near they are to each other and to other rows.
//
// Let a group's centre c have k more of the group within r, and let e = max(d(x, c), r) for a row x
// of the group. Then x has k of the group within its "radius", e + r. And it is nearer to no other
// row than c is by more than its "offset", which is e. The rows within r have the least of both.
//
// With gaps, x must have those of c, and the other row's gaps may stretch the offset.
#pragma once

#include "search/engines.hpp"

namespace manifill {

struct Shelters {
  // For each row. The last two are infinite if nothing can be shown.
  Span<Index> groups;
  Span<double> radii, offsets;
  // For each group: its centre, and a distance beyond which other rows are too far from that to be
  // within any finite radius.
  Span<Index> centres;
  Span<double> reaches;
};

// `groups` has a line for each, which is filled up with -1.
void find_shelters(const Distance& among_rows, Matrix<const std::int32_t> groups, Index k,
                   const Rows& others, Shelters, Team&);

}  // namespace manifill
