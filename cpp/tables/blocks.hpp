// Columns of any numeric type and layout: copying between them, and scanning them.
#pragma once

#include <vector>

#include "infra/threads.hpp"
#include "tables/scan.hpp"

namespace manifill {

// Adjacent columns of one type. Cells need not be aligned.
struct Block {
  char* data;
  Index rows, columns;
  Index row_step, column_step;  // in bytes
  char kind;                    // NumPy's: 'b', 'f', 'i' or 'u'
  Index cell_bytes;

  char* cell(Index row, Index column) const { return data + row * row_step + column * column_step; }

  Block part(Index row, Index height, Index column, Index width) const {
    return {cell(row, column), height, width, row_step, column_step, kind, cell_bytes};
  }

  bool is_row_major() const {
    return (columns == 1 || column_step == cell_bytes) && row_step == columns * cell_bytes;
  }
};

// Blocks side by side.
using Blocks = std::vector<Block>;

template <class T>
Block block_of(Matrix<const T> floats) {
  constexpr Index bytes = sizeof(T);
  char* data = reinterpret_cast<char*>(const_cast<T*>(floats.data));
  return {data, floats.rows, floats.columns, floats.columns * bytes, bytes, 'f', bytes};
}

// Columns that are copied from one block to one other. A column's type may change if either side is
// a float, or between int32 and int64; values must fit, except that NaN becomes the integer 0.
struct Strip {
  Block source, target;
  // Fills a part of the target with rows `positions` of a part of the source, or with its first.
  void (*copy)(Block source, const Index* positions, Block target);
};

// The sources and the targets must have as many columns.
std::vector<Strip> strips_of(const Blocks& sources, const Blocks& targets);

// How many rows to copy to or from these blocks at a time, so that they stay in the cache.
Index tile_rows(const Blocks& blocks);

// Fills the targets with the sources' rows `positions`, or if there are none, with all of them.
// With `scan`, it also scans what it writes, while that is in the cache.
ScanFlags copy_rows(const Blocks& sources, Span<const Index> positions, const Blocks& targets,
                    bool scan, Team& team);

// Copies the source's rows `positions`, or if there are none its first rows, to the target's rows
// `slots`. Both are row-major, and the cells are of any one type.
void place_rows(const Block& source, Span<const Index> positions, const Block& target,
                Span<const Index> slots, Team& team);

ScanFlags scan_blocks(const Blocks& blocks, Team& team);

}  // namespace manifill
