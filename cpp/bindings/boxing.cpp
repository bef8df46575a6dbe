// Making the Python objects of an output: a float for each number, a list for each row.
#include <cstring>

#include "bindings/objects.hpp"

namespace manifill {
namespace {

// The collector's repeated searches of many new lists would take longer than making them.
class PausedCollector {
 public:
  ~PausedCollector() {
    if (was_collecting_) PyGC_Enable();
  }

 private:
  bool was_collecting_ = PyGC_Disable();
};

template <class T>
T read(const char* cell) {
  T value;
  std::memcpy(&value, cell, sizeof value);
  return value;
}

PyObject* made(PyObject* object) {
  if (!object) throw py::error_already_set();
  return object;
}

// A new reference to the object in a cell, or to a new one that holds its number.
PyObject* object_of(const char* cell, char kind) {
  if (kind == 'f') return made(PyFloat_FromDouble(read<double>(cell)));
  if (kind == 'i') return made(PyLong_FromLongLong(read<Index>(cell)));
  if (kind == 'b') return Py_NewRef(*cell ? Py_True : Py_False);
  return Py_NewRef(object_at(cell));
}

// Matrices side by side, which hold objects, or numbers of the types that Python has.
struct Cells {
  Blocks blocks;
  Index rows, columns = 0;

  explicit Cells(const Arrays& arrays) : rows(arrays.at(0).shape(0)) {
    for (const py::array& array : arrays) {
      const Block block = blocks.emplace_back(block_of(array));
      const bool is_wide = (block.kind == 'f' || block.kind == 'i') && block.cell_bytes == 8;
      require((is_wide || block.kind == 'b' || block.kind == 'O') && block.rows == rows &&
                  array.dtype().byteorder() != '>',
              "Expected objects, bools, int64 or float64, of one height.");
      columns += block.columns;
    }
  }

  void write_row(Index row, PyObject** out) const {
    for (const Block block : blocks) {
      for (Index column = 0; column < block.columns; ++column) {
        *out++ = object_of(block.cell(row, column), block.kind);
      }
    }
  }
};

py::array stacked_objects(const py::array& top, const Arrays& bottom) {
  const Block kept = block_of(top);
  const Cells added(bottom);
  require(kept.kind == 'O' && kept.columns == added.columns,
          "Expected objects on top, in the same columns.");
  // Unlike numpy.empty, this leaves null pointers, which need no releasing.
  py::array result(py::dtype("O"), std::vector<Index>{kept.rows + added.rows, kept.columns});
  const Matrix<PyObject*> out{static_cast<PyObject**>(result.mutable_data()), result.shape(0),
                              kept.columns};
  for_each_object(kept, [out](Index at, PyObject* object) { out.data[at] = Py_NewRef(object); });
  for (Index row = 0; row < added.rows; ++row) added.write_row(row, out.row(kept.rows + row));
  return result;
}

py::list listed_rows(const py::array& matrix, bool as_tuples) {
  const Cells cells({matrix});
  py::list rows(cells.rows);
  const PausedCollector paused;
  for (Index at = 0; at < cells.rows; ++at) {
    PyObject* row = made(as_tuples ? PyTuple_New(cells.columns) : PyList_New(cells.columns));
    PyList_SET_ITEM(rows.ptr(), at, row);
    cells.write_row(at, PySequence_Fast_ITEMS(row));
  }
  return rows;
}

// The same rows, but those that are lists are copies.
py::list with_lists_copied(const py::list& rows) {
  py::list result(rows.size());
  const PausedCollector paused;
  for (std::size_t at = 0; at < rows.size(); ++at) {
    PyObject* row = PyList_GET_ITEM(rows.ptr(), at);
    row = PyList_Check(row) ? made(PyList_GetSlice(row, 0, PY_SSIZE_T_MAX)) : Py_NewRef(row);
    PyList_SET_ITEM(result.ptr(), at, row);
  }
  return result;
}

const Bindings bindings([](py::module_& module) {
  module.def("stacked_objects", &stacked_objects, "top"_a, "bottom"_a);
  module.def("listed_rows", &listed_rows, "matrix"_a, "as_tuples"_a);
  module.def("with_lists_copied", &with_lists_copied, "rows"_a);
});

}  // namespace
}  // namespace manifill
