// Reads a Python dataclass.
#pragma once

#include "bindings/bindings.hpp"

namespace manifill {

// Views of its fields, by name, which last as long as this does. Indices in them are trusted to be
// in range: they come from our own fits and searches.
class Fields {
 public:
  Fields(py::object owner, Index width) : owner_(std::move(owner)), width_(width) {}

  template <class T>
  T hold(py::handle object) {
    const T value = object.cast<T>();
    if constexpr (std::is_base_of_v<py::object, T>) held_.append(value);
    return value;
  }

  template <class T>
  T get(const char* name) {
    return hold<T>(owner_.attr(name));
  }

  Span<const Index> indices(const char* name) { return span(get<Array<Index>>(name)); }
  Matrix<const Index> lists(const char* name) { return matrix(get<Array<Index>>(name)); }
  const double* columns(const char* name) { return by_column(get<Array<double>>(name), width_); }

  Matrix<const double> rows(const char* name) {
    const Matrix<const double> view = matrix(get<Array<double>>(name));
    require(view.rows > 0 && view.columns == width_, "Expected rows as wide as out.");
    return view;
  }

  static const double* by_column(const Array<double>& values, Index width) {
    require(values.size() == width, "Expected a value for each column.");
    return values.data();
  }

 private:
  py::object owner_;
  Index width_;
  py::list held_;
};

}  // namespace manifill
