// NumPy arrays of any numeric type and layout, as blocks.
#pragma once

#include "bindings/bindings.hpp"
#include "tables/blocks.hpp"

namespace manifill {

using Arrays = std::vector<py::array>;

inline Block block_of(const py::array& array) {
  require(array.ndim() == 1 || array.ndim() == 2, "Expected a column or a matrix.");
  const py::dtype type = array.dtype();
  const bool is_matrix = array.ndim() == 2;
  return {static_cast<char*>(const_cast<void*>(array.data())),
          array.shape(0),
          is_matrix ? array.shape(1) : 1,
          array.strides(0),
          is_matrix ? array.strides(1) : type.itemsize(),
          type.kind(),
          type.itemsize()};
}

// Numeric arrays of one height, side by side.
struct SideBySide {
  Blocks blocks;
  Index count = 0;

  explicit SideBySide(const Arrays& arrays) {
    blocks.reserve(arrays.size());
    for (const py::array& array : arrays) {
      const Block block = block_of(array);
      const bool is_float = block.kind == 'f' && (block.cell_bytes == 4 || block.cell_bytes == 8);
      const bool is_whole = block.kind == 'b' || block.kind == 'i' || block.kind == 'u';
      require((is_float || is_whole) && array.dtype().byteorder() != '>',
              "Expected native integers, bools, float32 or float64.");
      require(block.rows == arrays[0].shape(0), "The arrays must have one height.");
      if (block.columns > 0) blocks.push_back(block);
      count += block.columns;
    }
  }
};

inline SideBySide output_columns(const Arrays& arrays) {
  for (const py::array& array : arrays) require(array.writeable(), "A target is read-only.");
  return SideBySide(arrays);
}

}  // namespace manifill
