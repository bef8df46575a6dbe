#include "bindings/snapping.hpp"

#include <limits>

#include "synthesis/snap/learn.hpp"

namespace manifill {
namespace {

template <class T>
Array<T> array_of(const std::vector<T>& values) {
  return Array<T>(values.size(), values.data());
}

// As Lists reads them.
template <class T, class Items, class Select>
py::tuple joined(const Items& items, const Select& list_of) {
  std::vector<Index> starts{0};
  std::vector<T> values;
  for (const auto& item : items) {
    values.insert(values.end(), list_of(item).begin(), list_of(item).end());
    starts.push_back(values.size());
  }
  return py::make_tuple(array_of(starts), array_of(values));
}

// `of_dtypes` has the first three limits, as far as the columns' dtypes set them.
template <class T>
Array<T> limits_of(const Rules& rules, const ColumnRanges& ranges,
                   const std::optional<py::array_t<T>>& of_dtypes) {
  constexpr T kAny[] = {-std::numeric_limits<T>::infinity(), std::numeric_limits<T>::infinity(), 0};
  Array<T> result({Index{kLimits}, static_cast<Index>(rules.profiles.size())});
  const Matrix<T> limits = output_matrix(result);
  for (Index at = 0; at < limits.columns; ++at) {
    const auto limit = [&](int which) -> T& { return limits.row(which)[at]; };
    for (const int which : {kLow, kHigh, kScale})
      limit(which) = of_dtypes ? *of_dtypes->data(which, at) : kAny[which];
    const Profile& profile = rules.profiles[at];
    if (rules.is_bounded[at]) limit(kLow) = ranges.low[at], limit(kHigh) = ranges.high[at];
    if (profile.has_rule()) limit(kScale) = rules.kinds[at] == kConstant ? 0 : profile.scale;
    limit(kOrigin) = profile.origin;
    limit(kPrecision) = profile.precision;
  }
  return result;
}

// The fields of a Snapping record.
template <class T>
py::dict fields_of(const Rules& rules, const ColumnRanges& ranges,
                   const std::optional<py::array_t<T>>& of_dtypes) {
  Columns listed, runs;
  for (std::size_t at = 0; at < rules.profiles.size(); ++at) {
    if (!rules.profiles[at].listed.empty()) listed.push_back(at);
  }
  for (const Range run : rules.unit_runs) runs.insert(runs.end(), {run.start, run.stop});
  return py::dict(
      "limits"_a = limits_of(rules, ranges, of_dtypes), "listed"_a = array_of(listed),
      "values"_a = joined<T>(listed, [&](Index at) -> auto& { return rules.profiles[at].listed; }),
      "one_hot"_a = joined<Index>(rules.one_hot, [](auto& group) -> auto& { return group; }),
      "defaults"_a = array_of(rules.defaults), "unit_runs"_a = array_of(runs),
      "tied"_a = array_of(rules.tied), "parent_of"_a = array_of(rules.parent_of),
      "sums"_a = joined<Index>(rules.sums, [](auto& sum) -> auto& { return sum.columns; }),
      "coefficients"_a =
          joined<double>(rules.sums, [](auto& sum) -> auto& { return sum.coefficients; }));
}

// The fields, or None if there are no rules; each column's Kind; and the relations.
using Learnt = std::tuple<std::optional<py::dict>, Array<std::int8_t>, decltype(Rules::relations)>;

using Sparse = std::tuple<py::array, Array<Index>, Array<Index>>;  // a CSC matrix's arrays
// The class's rows, those of them to read, and the other classes' rows.
using Dense = std::tuple<py::array, Array<Index>, py::array>;

template <class T>
Learnt learn(const std::optional<Dense>& dense, const std::optional<Sparse>& sparse,
             const Array<std::int32_t>& codes, Index n_in_class, const Array<T>& ends,
             const Array<bool>& is_constant, bool leaves_class,
             const std::optional<py::array_t<T>>& of_dtypes, Jobs n_jobs) {
  const Matrix<const std::int32_t> categories = matrix(codes);
  const Index width = is_constant.size();
  Evidence evidence{categories.rows, width, n_in_class, nullptr, sizeof(T) == 4};
  require(width > 0 && ends.size() == 2 * width && (dense || sparse), "Expected rows and ranges.");
  const Array<T> own(dense ? std::get<0>(*dense) : std::get<0>(*sparse));
  const Array<T> others(dense ? std::get<2>(*dense) : py::array(own));
  std::vector<const T*> rows;
  if (dense) {
    for (const Index rank : span(std::get<1>(*dense))) rows.push_back(own.data(rank));
    for (Index at = 0; at < matrix(others).rows; ++at) rows.push_back(others.data(at));
    require(static_cast<Index>(rows.size()) == evidence.n_rows, "Each row needs its codes.");
    evidence.values = rows.data();
  } else {
    evidence.values = own.data();
    evidence.rows = std::get<1>(*sparse).data();
    evidence.starts = std::get<2>(*sparse).data();
  }
  const std::vector<double> limits(ends.data(), ends.data() + ends.size());
  const ColumnRanges ranges{limits.data(), limits.data() + width, is_constant.data(), leaves_class};
  const Rules rules = without_gil(
      n_jobs, [&](Team& team) { return learn_rules(evidence, categories, ranges, team); });
  const auto is_ruled = [&](auto kind) {
    return kind != kAnything && (kind != kConstant || leaves_class);
  };
  std::optional<py::dict> fields;
  if (!rules.relations.empty() || std::any_of(rules.kinds.begin(), rules.kinds.end(), is_ruled)) {
    fields = fields_of(rules, ranges, of_dtypes);
  }
  return {fields, array_of(rules.kinds), rules.relations};
}

template <class T>
void snap_in_place(Array<T>& values, const Snap& snap, Index start, Jobs n_jobs) {
  const Matrix<T> rows = output_matrix(values);
  const HeldSnapping<T> snapping(snap, rows.rows, rows.columns, false);
  without_gil(n_jobs, [&](Team& team) {
    team.for_ranges(rows.rows, rows.columns, [&](Index from, Index to) {
      dispatch(
          [&](auto set) { snap_rows<set>(rows.slice(from, to), *snapping.get(), start, from); });
    });
  });
}

template <class T>
void add_snapping(py::module_& module) {
  module.def("learn_snapping", &learn<T>, "dense"_a, "sparse"_a, "codes"_a, "n_in_class"_a,
             "ends"_a.noconvert(), "is_constant"_a, "leaves_class"_a, "of_dtypes"_a, "n_jobs"_a);
  module.def("snap_rows", &snap_in_place<T>, "values"_a.noconvert(), "snap"_a, "start"_a,
             "n_jobs"_a);
}

const Bindings snapping_bindings([](py::module_& module) {
  add_snapping<double>(module);
  add_snapping<float>(module);
});

}  // namespace
}  // namespace manifill
