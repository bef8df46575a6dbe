// What the binding files share. Nothing outside this folder sees Python.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <algorithm>
#include <optional>
#include <stdexcept>

#include "bindings/gil.hpp"
#include "infra/sparse.hpp"
#include "infra/threads.hpp"
#include "infra/views.hpp"

namespace manifill {

namespace py = pybind11;
using namespace py::literals;

// NPY_ARRAY_ALIGNED: an input is copied if it is not, as when Dask unpickles it in place.
constexpr int kAligned = 0x0100;

// Bind these with .noconvert(): a silent copy would lose output and choose the wrong overload.
template <class T>
using Array = py::array_t<T, py::array::c_style | kAligned>;

using Jobs = std::optional<int>;

inline void require(bool condition, const char* message) {
  if (!condition) throw std::invalid_argument(message);
}

inline bool all_below(Span<const Index> values, Index stop) {
  return std::all_of(values.begin(), values.end(),
                     [=](Index value) { return value >= 0 && value < stop; });
}

template <class T>
Span<const T> span(const Array<T>& array) {
  return {array.data(), array.size()};
}

template <class T>
Span<T> output_span(Array<T>& array) {
  return {array.mutable_data(), array.size()};
}

template <class T>
Matrix<const T> matrix(const Array<T>& array) {
  require(array.ndim() == 2, "Expected a 2-D array.");
  return {array.data(), array.shape(0), array.shape(1)};
}

template <class T>
Matrix<T> output_matrix(Array<T>& array) {
  require(array.ndim() == 2, "Expected a 2-D array.");
  return {array.mutable_data(), array.shape(0), array.shape(1)};
}

// A canonical CSR matrix's data, indices and indptr, and its number of columns. Python has checked
// the indices.
template <class T>
using Csr = std::tuple<Array<T>, Array<Index>, Array<Index>, Index>;

template <class T>
SparseRows<T> sparse_rows(const Csr<T>& parts) {
  const auto& [values, columns, starts, width] = parts;
  const Index n_rows = starts.size() - 1;
  require(n_rows >= 0 && starts.data()[n_rows] <= std::min(values.size(), columns.size()),
          "Expected the arrays of a CSR matrix.");
  return {starts.data(), columns.data(), values.data(), n_rows, width};
}

// Runs work(team) without the GIL. Ctrl-C stops it.
template <class Work>
decltype(auto) without_gil(Jobs n_jobs, const Work& work) {
  Team team(n_jobs, ReleasedGil::throw_if_interrupted);
  const ReleasedGil released;
  return work(team);
}

// Each binding file defines one of these, whose function adds that file's part of the module.
struct Bindings {
  explicit Bindings(void (*add_to)(py::module_&));
};

}  // namespace manifill
