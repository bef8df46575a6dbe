#include <array>

#include "bindings/bindings.hpp"
#include "search/plan.hpp"
#include "search/repeats.hpp"

namespace manifill {
namespace {

// In the order of Engine.
const std::array<std::string, 5> kEngineNames{"direct", "screen", "byte_screen", "tree",
                                              "inverted_index"};

Engine engine_named(const std::string& name) {
  const auto found = std::find(kEngineNames.begin(), kEngineNames.end(), name);
  require(found != kEngineNames.end(), "There is no such engine.");
  return static_cast<Engine>(found - kEngineNames.begin());
}

// Keeps alive the arrays that it views, and what searches among them have prepared. The GIL guards
// the latter.
class SearchRows {
 public:
  template <class Numbers>
  SearchRows(const Numbers& numbers, const Array<Code>& codes, bool has_gaps, double mismatch)
      : arrays_(py::make_tuple(numbers, codes)), rows_(view(numbers)), mismatch_(mismatch) {
    rows_.codes = matrix(codes);
    rows_.has_gaps = has_gaps;
    require(rows_.codes.rows == rows_.count, "The codes do not match the numbers.");
    require(rows_.count > 0 && rows_.columns + rows_.codes.columns > 0,
            "A search needs rows and columns.");
    require(rows_.count <= 2'000'000'000, "A search takes at most 2,000,000,000 rows.");
  }

  double copies() const { return typical_copies(rows_); }

  std::pair<Array<Index>, Array<Index>> thin(Index most_copies, Jobs n_jobs) const {
    require(most_copies > 0, "At least one copy must stay.");
    Array<Index> stand_ins(rows_.count);
    const RowList kept = without_gil(n_jobs, [&, out = output_span(stand_ins)](Team& team) {
      return thin_repeats(rows_, most_copies, out, team);
    });
    return {Array<Index>(kept.size(), kept.data()), stand_ins};
  }

  void prepare_now(Jobs n_jobs) {
    const Problem problem = problem_for(rows_);
    Prepared prepared = prepared_;
    without_gil(n_jobs, [&](Team& team) { prepare(problem, prepared, team); });
    prepared_ = prepared;
  }

  // Without queries, each row is one, and is left out of its own list.
  std::tuple<Array<double>, Array<Index>, py::dict> find(
      const SearchRows* queries, Index k, const std::optional<Array<Index>>& own_rows,
      const std::optional<Array<Index>>& among, const std::optional<Array<double>>& radii,
      bool is_rough, const std::optional<std::string>& engine, Jobs n_jobs) {
    const Rows& asked = queries ? queries->rows_ : rows_;
    require(asked.columns == rows_.columns && asked.codes.columns == rows_.codes.columns &&
                asked.is_sparse() == rows_.is_sparse(),
            "The rows and the queries need the same columns.");
    require(k >= 1, "k is out of range.");
    require(queries || !(own_rows || among), "A search among the queries takes all rows.");
    require(!among || (among->size() > 0 && all_below(span(*among), rows_.count)),
            "The rows to search are out of range.");
    require(
        (!own_rows || own_rows->size() == asked.count) && (!radii || radii->size() == asked.count),
        "Each query needs its own row and its radius.");
    Array<double> distances({asked.count, k});
    Array<Index> indices({asked.count, k});
    Problem problem = problem_for(asked);
    if (among) problem.among = {among->size(), among->data()};
    problem.is_self = !queries;
    problem.own_rows = own_rows ? own_rows->data() : nullptr;
    problem.radii = radii ? radii->data() : nullptr;
    problem.is_rough = is_rough;
    problem.found = {output_matrix(distances), output_matrix(indices)};
    const auto first = engine ? std::optional(engine_named(*engine)) : std::nullopt;
    Prepared prepared = prepared_;
    const auto answered =
        without_gil(n_jobs, [&](Team& team) { return search(problem, prepared, first, team); });
    if (!prepared_.engine) prepared_ = prepared;
    py::dict counts;
    for (const auto& [used, count] : answered) counts[py::str(kEngineNames[int(used)])] = count;
    return {distances, indices, counts};
  }

 private:
  template <class T>
  static Rows view(const Array<T>& numbers) {
    const Matrix<const T> dense = matrix(numbers);
    const auto format = sizeof(T) == 4 ? Rows::Format::float32 : Rows::Format::float64;
    return {format, dense.rows, dense.columns, dense.data, {}, {}, false};
  }

  static Rows view(const Csr<double>& numbers) {
    const SparseRows<double> sparse = sparse_rows(numbers);
    return {Rows::Format::sparse, sparse.rows, sparse.width, nullptr, sparse, {}, false};
  }

  Problem problem_for(const Rows& queries) const {
    const Distance distance =
        dispatch([&](auto set) { return distance_between<set>(queries, rows_, mismatch_); });
    return {distance, {rows_.count}, false, nullptr, nullptr, false, {}};
  }

  py::tuple arrays_;
  Rows rows_;
  double mismatch_;
  Prepared prepared_;
};

template <class Numbers>
void add_constructor(py::class_<SearchRows>& rows, bool may_convert) {
  rows.def(py::init<const Numbers&, const Array<Code>&, bool, double>(),
           "numbers"_a.noconvert(!may_convert), "codes"_a, "has_gaps"_a, "mismatch"_a);
}

const Bindings search_bindings([](py::module_& module) {
  py::class_<SearchRows> rows(module, "SearchRows");
  add_constructor<Array<double>>(rows, false);
  add_constructor<Array<float>>(rows, false);
  add_constructor<Csr<double>>(rows, true);
  rows.def("typical_copies", &SearchRows::copies);
  rows.def("thin", &SearchRows::thin, "most_copies"_a, "n_jobs"_a);
  rows.def("prepare", &SearchRows::prepare_now, "n_jobs"_a);
  rows.def("search", &SearchRows::find, "queries"_a, "k"_a, "own_rows"_a = py::none(),
           "among"_a = py::none(), "radii"_a = py::none(), "is_rough"_a = false,
           "engine"_a = py::none(), "n_jobs"_a = py::none());
});

}  // namespace
}  // namespace manifill
