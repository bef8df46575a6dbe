// Columns of any numeric type and layout: copying between them, and scanning them.
#pragma once

#include <vector>

#include "tables/scan.hpp"
#include "threads.hpp"

namespace manifill {

// Adjacent columns of one type. Cells need not be aligned.
struct Block {
  char* data;
  Index rows, columns;
  Index row_step, column_step;  // in bytes
  char kind;                    // NumPy's: 'f', 'i' or 'u'
  Index cell_bytes;

  char* cell(Index row, Index column) const { return data + row * row_step + column * column_step; }
};

// Blocks side by side.
using Blocks = std::vector<Block>;

// Fills the targets with the sources' rows `positions`, or if there are none, with their rows from
// `start` on. A column's type may change if either side is a float, or between int32 and int64;
// values must fit, except that NaN becomes the integer 0.
void copy_rows(const Blocks& sources, Span<const Index> positions, Index start,
               const Blocks& targets, Team& team);

NonFinite scan_blocks(const Blocks& blocks, Team& team);

// Whether any integer is too large for a float64 to tell from the next.
bool has_huge_integers(const Blocks& blocks, Team& team);

}  // namespace manifill
