// Arrays and lists of Python objects.
#include <cstring>
#include <unordered_map>
#include <utility>

#include "bindings/blocks.hpp"

namespace manifill {
namespace {

// A code for the type of each value, and the types.
std::pair<Array<std::int32_t>, py::list> types_of(const py::array& values) {
  require(values.dtype().kind() == 'O', "Expected an array of objects.");
  const Block block = block_of(values);
  Array<std::int32_t> codes(std::vector<Index>(values.shape(), values.shape() + values.ndim()));
  std::int32_t* out = codes.mutable_data();
  std::unordered_map<PyTypeObject*, std::int32_t> known;
  py::list types;
  std::pair<PyTypeObject*, std::int32_t> last{};
  for (Index row = 0; row < block.rows; ++row) {
    for (Index column = 0; column < block.columns; ++column) {
      PyObject* value;
      std::memcpy(&value, block.cell(row, column), sizeof value);
      PyTypeObject* type = Py_TYPE(value ? value : Py_None);  // NumPy reads null as None
      if (type != last.first) {
        const auto [entry, is_new] =
            known.try_emplace(type, static_cast<std::int32_t>(known.size()));
        if (is_new) types.append(py::handle(reinterpret_cast<PyObject*>(type)));
        last = *entry;
      }
      *out++ = last.second;
    }
  }
  return {codes, types};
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

const Bindings bindings([](py::module_& module) {
  module.def("types_of", &types_of, "values"_a);
  module.def("unboxed", &unboxed, "rows"_a, "width"_a);
});

}  // namespace
}  // namespace manifill
