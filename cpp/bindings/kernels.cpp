#include <pybind11/native_enum.h>

#include "bindings/bindings.hpp"
#include "kernels/gram.hpp"

namespace manifill {
namespace {

template <class T, class Input>
void kernel_matrix(const Array<Input>& X, const std::optional<Array<Input>>& Y, Kernel kernel,
                   Array<T>& out, Jobs n_jobs) {
  const Matrix<const Input> left = matrix(X), right = matrix(Y ? *Y : X);
  const Matrix<T> values = output_matrix(out);
  require(X.size() > 0 && right.rows > 0 && left.columns == right.columns, "X and Y do not match.");
  require(values.rows == left.rows && values.columns == right.rows, "out has the wrong shape.");
  without_gil(n_jobs, [&](Team& team) {
    const auto gram =
        dispatch([&](auto set) { return make_gram<set, T>(left, right, kernel, team); });
    const auto rows = positions_in({0, left.rows}), columns = positions_in({0, right.rows});
    fill_matrix(*gram, span_of(rows), span_of(columns), !Y, values, team);
  });
}

template <class T, class Input>
void add_kernel_matrix(py::module_& module) {
  module.def("kernel_matrix", &kernel_matrix<T, Input>, "X"_a.noconvert(), "Y"_a.noconvert(),
             "kernel"_a, "out"_a.noconvert(), "n_jobs"_a);
}

const Bindings kernels_bindings([](py::module_& module) {
  py::native_enum<Shape>(module, "Shape", "enum.Enum")
      .value("linear", Shape::linear)
      .value("poly", Shape::polynomial)
      .value("sigmoid", Shape::sigmoid)
      .value("rbf", Shape::rbf)
      .value("squared_distance", Shape::squared_distance)
      .finalize();
  py::class_<Kernel>(module, "Kernel")
      .def(py::init<Shape, double, double, int>(), "shape"_a, "gamma"_a = 1.0, "offset"_a = 0.0,
           "degree"_a = 1);
  add_kernel_matrix<double, double>(module);
  add_kernel_matrix<float, float>(module);
  add_kernel_matrix<float, double>(module);
});

}  // namespace
}  // namespace manifill
