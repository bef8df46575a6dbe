#include "bindings/blocks.hpp"
#include "bindings/steps.hpp"
#include "synthesis/interleave.hpp"
#include "synthesis/interpolate.hpp"
#include "synthesis/rounding.hpp"
#include "synthesis/shuffle.hpp"

namespace manifill {
namespace {

Array<double> uniforms(Key key, Index start, Index rows, Index columns, Jobs n_jobs) {
  Array<double> result({rows, columns});
  without_gil(n_jobs, [&, out = output_matrix(result)](Team& team) {
    team.for_ranges(rows, 2 * columns, [&](Index from, Index to) {
      for (Index row = from; row < to; ++row) {
        const Key row_key = derive(key, start + row);
        for (Index column = 0; column < columns; ++column) {
          out.row(row)[column] = unit_interval(derive(row_key, column));
        }
      }
    });
  });
  return result;
}

Array<Index> shuffled(Key key, Index size, Index start, Index count, Jobs n_jobs) {
  require(size > 0 && start >= 0, "size must be positive and start not negative.");
  Array<Index> result(count);
  without_gil(n_jobs, [&, out = output_span(result)](Team& team) {
    shuffled_cycles(key, size, start, out, team);
  });
  return result;
}

std::pair<Array<Index>, Array<Index>> dealt(const Array<Index>& slots, Index share, Index total,
                                            Index remainder) {
  require(
      0 <= share && share <= total && 0 <= remainder && remainder < total && total < Index{1} << 62,
      "share and remainder must be parts of total.");
  const auto owed = static_cast<unsigned __int128>(slots.size()) * share + remainder;
  Array<Index> own(static_cast<Index>(owed / total)), others(slots.size() - own.size());
  deal_slots(span(slots), share, total, remainder, own.mutable_data(), others.mutable_data());
  return {own, others};
}

template <class T>
Rounding<T> rounding_of(const Array<T>& limits, Key key, Index columns) {
  const Matrix<const T> bounds = matrix(limits);
  require(bounds.rows == 3 && bounds.columns == columns, "limits must be 3 x columns.");
  return {bounds, key};
}

template <class T>
void interpolate_into(const Array<T>& rows, const Array<Index>& seeds, const Array<Index>& partners,
                      const Array<Index>& spans, const std::optional<Array<double>>& reach, Key key,
                      Index start, const std::optional<std::pair<Array<T>, Key>>& limits,
                      const Arrays& targets, Jobs n_jobs) {
  const Steps steps = steps_of(seeds, partners, spans, reach, key, start);
  const Matrix<const T> source = matrix(rows);
  const SideBySide out = output_columns(targets);
  require(out.count == source.columns, "The targets must have the columns of rows.");
  if (out.count == 0) return;
  require(out.blocks[0].rows == steps.seeds.size, "The targets must have a row for each seed.");
  std::optional<Rounding<T>> rounding;
  if (limits) rounding = rounding_of(limits->first, limits->second, out.count);
  without_gil(n_jobs, [&](Team& team) {
    dispatch([&](auto set) { interpolate<set>(source, steps, rounding, out.blocks, team); });
  });
}

template <class T>
void round_in_place(Array<T>& values, const Array<T>& limits, Key key, Index start, Jobs n_jobs) {
  const Matrix<T> target = output_matrix(values);
  const Rounding<T> rounding = rounding_of(limits, key, target.columns);
  without_gil(n_jobs, [&](Team& team) {
    team.for_ranges(target.rows, target.columns, [&](Index from, Index to) {
      dispatch(
          [&](auto set) { round_and_limit<set>(target.slice(from, to), rounding, start + from); });
    });
  });
}

template <class T>
void bind_for(py::module_& module) {
  module.def("interpolate", &interpolate_into<T>, "rows"_a.noconvert(), "seeds"_a, "partners"_a,
             "spans"_a, "reach"_a, "key"_a, "start"_a, "rounding"_a, "targets"_a, "n_jobs"_a);
  module.def("round_and_limit", &round_in_place<T>, "values"_a.noconvert(), "limits"_a.noconvert(),
             "key"_a, "start"_a, "n_jobs"_a);
}

const Bindings bindings([](py::module_& module) {
  module.def("derive", &derive, "key"_a, "counter"_a);
  module.def("uniforms", &uniforms, "key"_a, "start"_a, "rows"_a, "columns"_a, "n_jobs"_a);
  module.def("shuffled_cycles", &shuffled, "key"_a, "size"_a, "start"_a, "count"_a, "n_jobs"_a);
  module.def("deal_slots", &dealt, "slots"_a, "share"_a, "total"_a, "remainder"_a);
  bind_for<double>(module);
  bind_for<float>(module);
});

}  // namespace
}  // namespace manifill
