// Reading arrays and lists of Python objects.
#include <cstring>
#include <unordered_map>
#include <utility>

#include "bindings/blocks.hpp"

namespace manifill {
namespace {

// As in containers/objects.py.
enum Kind : std::uint8_t { kNull = 1, kBool = 2, kInteger = 4, kNan = 8, kFloat = 16, kOther = 32 };

// Remembers what a Python function says of each type.
class KindsOfTypes {
 public:
  explicit KindsOfTypes(const py::function& kind_of) : kind_of_(kind_of) {}

  Kind of(PyTypeObject* type) {
    if (type == &PyFloat_Type) return kFloat;
    if (type == &PyLong_Type) return kInteger;
    if (type != last_.first) {
      const auto [entry, is_new] = known_.try_emplace(type);
      const py::handle handle(reinterpret_cast<PyObject*>(type));
      if (is_new) entry->second = Kind{kind_of_(handle).cast<std::uint8_t>()};
      last_ = *entry;
    }
    return last_.second;
  }

 private:
  py::function kind_of_;
  std::unordered_map<PyTypeObject*, Kind> known_;
  std::pair<PyTypeObject*, Kind> last_{};
};

// Stores an integer or the bits of a double, and returns the kind that the value turns out to have.
Kind read_number(PyObject* value, Kind kind, Index& word) {
  if (kind == kFloat) {
    const double number =
        PyFloat_CheckExact(value) ? PyFloat_AS_DOUBLE(value) : PyFloat_AsDouble(value);
    std::memcpy(&word, &number, sizeof word);
    return number == number ? kFloat : kNan;
  }
  int overflow = 0;
  word = kind == kInteger ? PyLong_AsLongLongAndOverflow(value, &overflow)
                          : kind == kBool && PyObject_IsTrue(value);
  return overflow ? kOther : kind;
}

// The kind of each value, and its number.
std::pair<Array<std::uint8_t>, Array<Index>> read_objects(const py::array& values,
                                                          const py::function& kind_of) {
  require(values.dtype().kind() == 'O', "Expected an array of objects.");
  const Block block = block_of(values);
  Array<std::uint8_t> all_kinds({block.rows, block.columns});
  Array<Index> all_words({block.rows, block.columns});
  KindsOfTypes of_types(kind_of);
  std::uint8_t* kinds = all_kinds.mutable_data();
  Index* words = all_words.mutable_data();
  for (Index row = 0; row < block.rows; ++row) {
    for (Index column = 0; column < block.columns; ++column) {
      PyObject* value;
      std::memcpy(&value, block.cell(row, column), sizeof value);
      value = value ? value : Py_None;  // as NumPy reads it
      *kinds++ = read_number(value, of_types.of(Py_TYPE(value)), *words++);
    }
  }
  if (PyErr_Occurred()) throw py::error_already_set();
  return {all_kinds, all_words};
}

bool unbox(PyObject* value, double& out) {
  if (!PyFloat_CheckExact(value)) return false;
  out = PyFloat_AS_DOUBLE(value);
  return true;
}

bool unbox(PyObject* value, Index& out) {
  if (!PyLong_CheckExact(value)) return false;
  int overflow;
  out = PyLong_AsLongLongAndOverflow(value, &overflow);
  return !overflow;
}

template <class T>
py::object unboxed_as(const py::sequence& rows, Index width) {
  Array<T> result({static_cast<Index>(rows.size()), width});
  const Matrix<T> out = output_matrix(result);
  for (Index at = 0; at < out.rows; ++at) {
    const py::object row = rows[at];
    const bool is_plain = PyList_Check(row.ptr()) || PyTuple_Check(row.ptr());
    if (!is_plain || PySequence_Fast_GET_SIZE(row.ptr()) != width) return py::none();
    PyObject** values = PySequence_Fast_ITEMS(row.ptr());
    for (Index column = 0; column < width; ++column) {
      if (!unbox(values[column], out.row(at)[column])) return py::none();
    }
  }
  return result;
}

// The matrix of lists or tuples of `width` floats, or of as many integers that fit; else None.
py::object unboxed(const py::sequence& rows, Index width) {
  const py::object floats = unboxed_as<double>(rows, width);
  return floats.is_none() ? unboxed_as<Index>(rows, width) : floats;
}

const Bindings objects_bindings([](py::module_& module) {
  module.def("read_objects", &read_objects, "values"_a, "kind_of"_a);
  module.def("unboxed", &unboxed, "rows"_a, "width"_a);
});

}  // namespace
}  // namespace manifill
