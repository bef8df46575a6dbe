// Visiting the cells of an array of Python objects.
#pragma once

#include <cstring>

#include "bindings/blocks.hpp"

namespace manifill {

inline PyObject* object_at(const char* cell) {
  PyObject* object;
  std::memcpy(&object, cell, sizeof object);
  return object ? object : Py_None;  // as NumPy reads it
}

// Calls visit(place, object), where place counts the cells row by row. Objects lie in memory as
// they were made, by row or by column, and going by small squares suits both.
template <class Visit>
void for_each_object(const Block block, const Visit& visit) {
  constexpr Index kSide = 32;
  for (Index top = 0; top < block.rows; top += kSide) {
    for (Index left = 0; left < block.columns; left += kSide) {
      const Index bottom = std::min(block.rows, top + kSide);
      const Index right = std::min(block.columns, left + kSide);
      for (Index row = top; row < bottom; ++row) {
        const Index ahead = std::min(row + 4, block.rows - 1);
        for (Index column = left; column < right; ++column) {
          __builtin_prefetch(object_at(block.cell(ahead, column)));
          visit(row * block.columns + column, object_at(block.cell(row, column)));
        }
      }
    }
  }
}

}  // namespace manifill
