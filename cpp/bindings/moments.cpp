#include "tables/moments.hpp"

#include "bindings/bindings.hpp"

namespace manifill {
namespace {

template <class T>
Array<double> moments(const Array<T>& values, Jobs n_jobs) {
  const Matrix<const T> view = matrix(values);
  Array<double> result({kStatistics, view.columns});
  without_gil(n_jobs, [&, out = output_matrix(result)](Team& team) {
    dispatch([&](auto set) { column_moments<set>(view, out, team); });
  });
  return result;
}

Array<double> of_sparse(const Csr<double>& parts) {
  const SparseRows<double> rows = sparse_rows(parts);
  Array<double> result({kStatistics, rows.width});
  without_gil(1, [&, out = output_matrix(result)](Team&) {
    dispatch([&](auto set) { sparse_moments<set>(rows, out); });
  });
  return result;
}

Array<double> merged(const Array<double>& values) {
  const Matrix<const double> blocks = matrix(values);
  require(blocks.rows > 0 && blocks.rows % kStatistics == 0, "Expected five rows for each block.");
  Array<double> result({kStatistics, blocks.columns});
  dispatch([&](auto set) { merge_moments<set>(blocks, output_matrix(result)); });
  return result;
}

const Bindings moments_bindings([](py::module_& module) {
  module.def("column_moments", &moments<double>, "values"_a.noconvert(), "n_jobs"_a);
  module.def("column_moments", &moments<float>, "values"_a.noconvert(), "n_jobs"_a);
  module.def("sparse_moments", &of_sparse, "rows"_a);
  module.def("merge_moments", &merged, "blocks"_a);
});

}  // namespace
}  // namespace manifill
