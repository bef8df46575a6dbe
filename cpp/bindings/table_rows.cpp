// Searches among rows that are not plain dense numbers.
#include "bindings/bindings.hpp"
#include "tables/nearest.hpp"
#include "tables/sparse.hpp"

namespace manifill {
namespace {

using Codes = Array<std::int32_t>;
using Found = std::pair<Array<double>, Array<Index>>;

// A canonical CSR matrix's data, indices and indptr, and its number of columns.
template <class T>
using Csr = std::tuple<Array<T>, Array<Index>, Array<Index>, Index>;

template <class T>
SparseRows<T> sparse_rows(const Csr<T>& parts) {
  const auto& [values, columns, starts, width] = parts;
  require(starts.size() > 0 && starts.data()[starts.size() - 1] <= values.size() &&
              values.size() == columns.size(),
          "Expected the arrays of a CSR matrix.");
  return {starts.data(), columns.data(), values.data(), starts.size() - 1, width};
}

template <class Numbers, class Find>
Found search(const CodedProblem<Numbers>& problem, Index k, Jobs n_jobs, const Find& find) {
  require(problem.row_codes.rows == problem.rows.rows &&
              problem.query_codes.rows == problem.queries.rows &&
              problem.row_codes.columns == problem.query_codes.columns,
          "The codes do not match the numbers.");
  require(k >= 1 && k <= problem.rows.rows - problem.self, "k is out of range.");
  require(problem.rows.rows <= INT32_MAX, "A search takes fewer than 2**31 rows.");
  Array<double> distances({problem.queries.rows, k});
  Array<Index> indices({problem.queries.rows, k});
  const Neighbors found{output_matrix(distances), output_matrix(indices)};
  without_gil(n_jobs, [&](Team& team) { dispatch([&](auto set) { find(set, found, team); }); });
  return {distances, indices};
}

template <class T>
Found nearest_mixed(const Array<T>& rows, const Codes& row_codes, const Array<T>& queries,
                    const Codes& query_codes, double mismatch, bool self, Index k,
                    const Array<Index>& shortlisted, const Array<double>& floors,
                    Index unseen_codes, Jobs n_jobs) {
  const CodedProblem<Matrix<const T>> problem{
      matrix(rows), matrix(queries), matrix(row_codes), matrix(query_codes), mismatch, self};
  const Shortlist shortlist{matrix(shortlisted), span(floors), unseen_codes};
  require(problem.rows.columns == problem.queries.columns &&
              problem.rows.columns + problem.row_codes.columns > 0,
          "The rows and the queries need the same columns.");
  require(shortlist.rows.rows == problem.queries.rows && floors.size() == problem.queries.rows &&
              unseen_codes <= problem.row_codes.columns,
          "The shortlist does not match the queries.");
  return search(problem, k, n_jobs, [&](auto set, Neighbors found, Team& team) {
    find_mixed_neighbors<set>(problem, shortlist, found, team);
  });
}

Found nearest_sparse(const Csr<double>& rows, const Codes& row_codes,
                     const std::optional<Csr<double>>& queries, const Codes& query_codes,
                     double mismatch, Index k, Jobs n_jobs) {
  const CodedProblem<SparseRows<double>> problem{
      sparse_rows(rows), sparse_rows(queries ? *queries : rows),
      matrix(row_codes), matrix(query_codes),
      mismatch,          !queries};
  require(problem.rows.width == problem.queries.width,
          "The rows and the queries need the same columns.");
  return search(problem, k, n_jobs, [&](auto set, Neighbors found, Team& team) {
    find_sparse_neighbors<set>(problem, found, team);
  });
}

template <class T>
void bind_for(py::module_& module) {
  module.def("nearest_mixed", &nearest_mixed<T>, "rows"_a.noconvert(), "row_codes"_a,
             "queries"_a.noconvert(), "query_codes"_a, "mismatch"_a, "is_self"_a, "k"_a,
             "shortlisted"_a, "floors"_a, "unseen_codes"_a, "n_jobs"_a);
}

const Bindings bindings([](py::module_& module) {
  module.def("nearest_sparse", &nearest_sparse, "rows"_a, "row_codes"_a, "queries"_a,
             "query_codes"_a, "mismatch"_a, "k"_a, "n_jobs"_a);
  bind_for<double>(module);
  bind_for<float>(module);
});

}  // namespace
}  // namespace manifill
