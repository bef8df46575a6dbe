#include <pybind11/native_enum.h>

#include "bindings/bindings.hpp"
#include "svm/one_vs_one.hpp"

namespace manifill {
namespace {

// A matrix alone in a tuple holds StoredPairs.
template <class Cell>
using Stored = std::tuple<Array<Cell>>;
using Rows = std::variant<Array<double>, Csr<double>, Stored<double>, Stored<float>>;

Table view(const Array<double>& rows) { return matrix(rows); }

template <class Cell>
Table view(const Stored<Cell>& stored) {
  const Matrix<const Cell> pairs = matrix(std::get<0>(stored));
  require(pairs.rows == pairs.columns, "A precomputed kernel must be square.");
  return StoredPairs<Cell>{pairs};
}

Table view(const Csr<double>& parts) { return sparse_rows(parts); }

Table table_of(const Rows& rows) {
  return std::visit([](const auto& kind) { return view(kind); }, rows);
}

std::pair<Index, Index> shape_of(const Table& table) {
  const auto shape = [](auto rows) {
    if constexpr (std::is_same_v<decltype(rows), SparseMatrix>) {
      return std::pair{rows.rows, rows.width};
    } else {
      return std::pair{rows.rows, rows.columns};
    }
  };
  return std::visit(shape, table);
}

std::vector<Outcome> train_svm(const Rows& rows, Kernel kernel, const Array<Index>& labels,
                               const Array<double>& penalties, double tolerance, Index most_steps,
                               Index cache_bytes, bool shrinking, Array<double>& weights,
                               Array<double>& slacks, Jobs n_jobs) {
  const Matrix<double> out = output_matrix(weights);
  const Training training{table_of(rows), kernel, out.rows + 1, span(labels), span(penalties)};
  const auto [count, width] = shape_of(training.table);

  require(count > 0 && width > 0, "The training data is empty.");
  require(labels.size() == count && penalties.size() == count && out.columns == count &&
              slacks.size() == weights.size() && all_below(training.labels, training.classes),
          "The labels, penalties or weights do not match the rows.");
  const Solution solution{out, {slacks.mutable_data(), out.rows, count}};
  return without_gil(n_jobs, [&](Team& team) {
    return train(training, {tolerance, most_steps, cache_bytes, shrinking}, solution, team);
  });
}

void add_svm_decisions(const Rows& support_vectors, const Array<Index>& counts,
                       const Array<double>& weights, const Rows& rows, Kernel kernel,
                       Array<double>& sums, Jobs n_jobs) {
  const Table vectors = table_of(support_vectors), queries = table_of(rows);
  const Span<const Index> sizes = span(counts);
  const Matrix<const double> coefficients = matrix(weights);
  const Matrix<double> out = output_matrix(sums);
  const auto [count, width] = shape_of(vectors);
  require(all_below(sizes, count + 1) &&
              std::accumulate(sizes.begin(), sizes.end(), Index{0}) == count &&
              coefficients.rows == sizes.size - 1 && coefficients.columns == count,
          "support_vectors_, n_support_ and dual_coef_ do not match.");
  require(width > 0 && shape_of(queries) == std::pair{out.columns, width} &&
              out.rows == sizes.size * (sizes.size - 1) / 2,
          "The rows do not match the model.");
  without_gil(n_jobs, [&](Team& team) {
    add_decisions(vectors, sizes, coefficients, queries, kernel, out, team);
  });
}

const Bindings svm_bindings([](py::module_& module) {
  py::native_enum<Status>(module, "Status", "enum.Enum")
      .value("solved", Status::solved)
      .value("imprecise", Status::imprecise)
      .value("out_of_steps", Status::out_of_steps)
      .value("inseparable", Status::inseparable)
      .value("overflow", Status::overflow)
      .finalize();
  py::class_<Outcome>(module, "Outcome")
      .def_readonly("status", &Outcome::status)
      .def_readonly("steps", &Outcome::steps)
      .def_readonly("intercept", &Outcome::intercept)
      .def_readonly("margin_width", &Outcome::margin_width)
      .def_readonly("largest_gap", &Outcome::largest_gap);
  module.def("train_svm", &train_svm, "rows"_a.noconvert(), "kernel"_a, "labels"_a.noconvert(),
             "penalties"_a.noconvert(), "tolerance"_a, "most_steps"_a, "cache_bytes"_a,
             "shrinking"_a, "weights"_a.noconvert(), "slacks"_a.noconvert(), "n_jobs"_a);
  module.def("add_svm_decisions", &add_svm_decisions, "support_vectors"_a.noconvert(),
             "counts"_a.noconvert(), "weights"_a.noconvert(), "rows"_a.noconvert(), "kernel"_a,
             "sums"_a.noconvert(), "n_jobs"_a);
});

}  // namespace
}  // namespace manifill
