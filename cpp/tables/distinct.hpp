// Numbers the distinct values of a column.
#pragma once

#include <vector>

#include "tables/blocks.hpp"

namespace manifill {

// Cells are compared by their bytes, and numbered as they first appear. Writes each cell's number,
// and returns the row in which each number first appears.
std::vector<Index> number_distinct(const Block& column, Span<std::int32_t> codes, Team& team);

}  // namespace manifill
