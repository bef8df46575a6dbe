#include <cstring>

#include "bindings/bindings.hpp"
#include "tables/moments.hpp"
#include "tables/scan.hpp"

namespace manifill {
namespace {

template <class T>
std::pair<bool, bool> missing_and_infinite(const Array<T>& values, Jobs n_jobs) {
  const NonFinite found = without_gil(n_jobs, [view = span(values)](Team& team) {
    return dispatch([&](auto set) { return find_non_finite<set>(view, team); });
  });
  return {found.missing, found.infinite};
}

template <class T>
Array<double> moments(const Array<T>& values, Index block_rows, Jobs n_jobs) {
  require(block_rows > 0, "block_rows must be positive.");
  const Matrix<const T> view = matrix(values);
  const Index blocks = divide_up(view.rows, block_rows);
  Array<double> result({blocks, kStatistics, view.columns});
  const Matrix<double> out{result.mutable_data(), blocks * kStatistics, view.columns};
  without_gil(n_jobs, [&](Team& team) {
    dispatch([&](auto set) { block_moments<set>(view, block_rows, out, team); });
  });
  return result;
}

// Threads share the cost of touching fresh pages, which is most of a large copy.
void copy_bytes(const py::array& source, py::array& target, Jobs n_jobs) {
  require(
      source.nbytes() == target.nbytes() && source.flags() & target.flags() & py::array::c_style,
      "Both arrays must be contiguous and of one size.");
  const auto* from = static_cast<const char*>(source.data());
  auto* to = static_cast<char*>(target.mutable_data());
  without_gil(n_jobs, [&, bytes = source.nbytes()](Team& team) {
    team.for_ranges(divide_up(bytes, 8), 1, [&](Index start, Index stop) {
      std::memcpy(to + 8 * start, from + 8 * start, std::min<Index>(bytes, 8 * stop) - 8 * start);
    });
  });
}

template <class T>
void bind_for(py::module_& module) {
  module.def("missing_and_infinite", &missing_and_infinite<T>, "values"_a.noconvert(), "n_jobs"_a);
  module.def("block_moments", &moments<T>, "values"_a.noconvert(), "block_rows"_a, "n_jobs"_a);
}

const Bindings bindings([](py::module_& module) {
  module.def("copy_bytes", &copy_bytes, "source"_a, "target"_a, "n_jobs"_a);
  bind_for<double>(module);
  bind_for<float>(module);
});

}  // namespace
}  // namespace manifill
