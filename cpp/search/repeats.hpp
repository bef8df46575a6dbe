// Finds rows that repeat. Ties go to the lower index, so only a row's first k + 1 copies can be
// anybody's neighbours, and a query's copies all have the same ones.
#pragma once

#include "infra/threads.hpp"
#include "search/rows.hpp"

namespace manifill {

// Estimates how many copies the average row has, from the equal pairs in a sample.
double typical_copies(const Rows&);

// Returns the positions of each distinct row's first `most_copies` copies, rising. For every row,
// writes the place in that list of itself, or else of its last copy there.
RowList thin_repeats(const Rows&, Index most_copies, Span<Index> stand_ins, Team&);

}  // namespace manifill
