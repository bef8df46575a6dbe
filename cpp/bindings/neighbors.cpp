#include "bindings/bindings.hpp"
#include "neighbors/search.hpp"

namespace manifill {
namespace {

template <class T>
std::pair<Array<double>, Array<Index>> nearest(const Array<T>& rows, Index k,
                                               const std::optional<Array<T>>& queries,
                                               Jobs n_jobs) {
  const Problem<T> problem{matrix(rows), matrix(queries ? *queries : rows), !queries};
  require(problem.rows.columns == problem.queries.columns && problem.rows.columns > 0,
          "The rows and the queries need the same columns.");
  require(k >= 1 && k <= problem.rows.rows - problem.self, "k is out of range.");
  require(std::max(problem.rows.rows, problem.queries.rows) <= 2'000'000'000,
          "A search takes at most 2,000,000,000 rows.");
  Array<double> distances({problem.queries.rows, k});
  Array<Index> indices({problem.queries.rows, k});
  const Neighbors found{output_matrix(distances), output_matrix(indices)};
  without_gil(n_jobs, [&](Team& team) {
    dispatch([&](auto set) { find_neighbors<set>(problem, found, team); });
  });
  return {distances, indices};
}

const Bindings bindings([](py::module_& module) {
  module.def("nearest", &nearest<double>, "rows"_a.noconvert(), "k"_a, "queries"_a.noconvert(),
             "n_jobs"_a);
  module.def("nearest", &nearest<float>, "rows"_a.noconvert(), "k"_a, "queries"_a.noconvert(),
             "n_jobs"_a);
});

}  // namespace
}  // namespace manifill
