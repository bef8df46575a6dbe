#include <array>

#include "bindings/bindings.hpp"
#include "search/plan.hpp"
#include "search/repeats.hpp"
#include "search/shelter.hpp"

namespace manifill {
namespace {

using MaybeRows = std::optional<Array<Index>>;

template <class T>
const T* data_of(const std::optional<Array<T>>& array) {
  return array ? array->data() : nullptr;
}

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

  std::array<Array<Index>, 3> repeats(Jobs n_jobs) const {
    Array<Index> places(rows_.count), next_copies(rows_.count);
    const Span<Index> out[] = {output_span(places), output_span(next_copies)};
    const RowList firsts =
        without_gil(n_jobs, [&](Team& team) { return find_repeats(rows_, out[0], out[1], team); });
    return {Array<Index>(firsts.size(), firsts.data()), places, next_copies};
  }

  void prepare_now(Jobs n_jobs, bool is_rough) {
    Problem problem = problem_for(rows_);
    problem.is_rough = is_rough;
    Prepared prepared = prepared_;
    without_gil(n_jobs, [&](Team& team) { prepare(problem, prepared, team); });
    prepared_ = prepared;
  }

  py::tuple shelters(Index k, const SearchRows& others, Jobs n_jobs) {
    require(k >= 1 && !rows_.is_sparse() && !others.rows_.is_sparse(),
            "Shelters need k and dense rows.");
    prepare_now(n_jobs, true);
    const auto engine = prepared_.engine;
    const auto members = engine->groups();
    Array<Index> groups(rows_.count), centres(members.rows);
    Array<double> radii(rows_.count), offsets(rows_.count), reaches(members.rows);
    const Shelters out{output_span(groups), output_span(radii), output_span(offsets),
                       output_span(centres), output_span(reaches)};
    without_gil(n_jobs, [&](Team& team) {
      find_shelters(problem_for(rows_).distance, members, k, others.rows_, out, team);
    });
    return py::make_tuple(groups, radii, offsets, centres, reaches);
  }

  // Without queries, each row is one, and is left out of its own list.
  std::tuple<Array<double>, Array<Index>, py::dict> find(
      const SearchRows* queries, Index k, const MaybeRows& own_rows, const MaybeRows& among,
      const std::optional<Array<double>>& radii, bool is_rough,
      const std::optional<std::string>& engine, Jobs n_jobs) {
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
    problem.own_rows = data_of(own_rows);
    problem.radii = data_of(radii);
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

std::pair<Array<double>, Array<Index>> restore(const Array<double>& distances,
                                               const Array<Index>& indices, Index k,
                                               const MaybeRows& lists, const MaybeRows& next_copies,
                                               const MaybeRows& own_rows, Jobs n_jobs) {
  const Repeated given{matrix(distances), matrix(indices), data_of(lists), data_of(next_copies),
                       data_of(own_rows)};
  const Index count = lists ? lists->size() : given.indices.rows;
  const auto are_rows = [&](const Array<Index>& rows) {
    return std::all_of(rows.data(), rows.data() + rows.size(),
                       [stop = next_copies->size()](Index row) { return row < stop; });
  };
  require(k >= 1 && given.distances.rows == given.indices.rows &&
              distances.size() == indices.size() &&
              (!lists || all_below(span(*lists), given.indices.rows)) &&
              (!next_copies || (are_rows(indices) && are_rows(*next_copies))) &&
              (!own_rows || own_rows->size() == count),
          "The lists do not match the rows.");
  std::pair<Array<double>, Array<Index>> found{Array<double>({count, k}), Array<Index>({count, k})};
  const Neighbors out{output_matrix(found.first), output_matrix(found.second)};
  without_gil(n_jobs, [&](Team& team) { restore_repeats(given, out, team); });
  return found;
}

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
  rows.def("find_repeats", &SearchRows::repeats, "n_jobs"_a);
  rows.def("prepare", &SearchRows::prepare_now, "n_jobs"_a, "is_rough"_a = false);
  rows.def("find_shelters", &SearchRows::shelters, "k"_a, "others"_a, "n_jobs"_a);
  rows.def("search", &SearchRows::find, "queries"_a, "k"_a, "own_rows"_a = py::none(),
           "among"_a = py::none(), "radii"_a = py::none(), "is_rough"_a = false,
           "engine"_a = py::none(), "n_jobs"_a = py::none());
  module.def("restore_repeats", &restore, "distances"_a, "indices"_a, "k"_a, "lists"_a,
             "next_copies"_a, "own_rows"_a, "n_jobs"_a);
});

}  // namespace
}  // namespace manifill
