#include "bindings/blocks.hpp"
#include "bindings/snapping.hpp"
#include "synthesis/interleave.hpp"
#include "synthesis/interpolate.hpp"
#include "synthesis/interpolate_sparse.hpp"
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

// The indices inside the arrays are trusted: they come from our own searches.
Steps steps_of(const Array<Index>& seeds, const Array<Index>& partners, const Array<Index>& spans,
               const std::optional<Array<double>>& reach, Key key, Index start) {
  require(matrix(spans).columns == 2, "spans must have two columns.");
  require(!reach || reach->size() == partners.size(), "Each partner needs a reach.");
  const Span<const double> reaches = reach ? span(*reach) : Span<const double>{};
  return {span(seeds), span(partners), matrix(spans), reaches, key, start};
}

template <class T>
void interpolate_into(const Array<T>& rows, const Array<Index>& seeds, const Array<Index>& partners,
                      const Array<Index>& spans, const std::optional<Array<double>>& reach, Key key,
                      Index start, const std::optional<Snap>& snap, const Arrays& targets,
                      Jobs n_jobs) {
  const Steps steps = steps_of(seeds, partners, spans, reach, key, start);
  const Matrix<const T> source = matrix(rows);
  const SideBySide out = output_columns(targets);
  require(out.count == source.columns, "The targets must have the columns of rows.");
  if (out.count == 0) return;
  require(out.blocks[0].rows == steps.seeds.size, "The targets must have a row for each seed.");
  const HeldSnapping<T> snapping(snap, steps.seeds.size, out.count, false);
  without_gil(n_jobs, [&](Team& team) {
    dispatch([&](auto set) { interpolate<set>(source, steps, snapping.get(), out.blocks, team); });
  });
}

// Returns data, indices and indptr. The first two may have room to spare.
template <class T>
std::tuple<Array<T>, Array<Index>, Array<Index>> interpolated_sparse(
    const Csr<T>& parts, const Array<Index>& seeds, const Array<Index>& partners,
    const Array<Index>& spans, const std::optional<Array<double>>& reach, Key key, Index start,
    const std::optional<Snap>& snap, Jobs n_jobs) {
  const SparseRows<T> rows = sparse_rows(parts);
  const Steps steps = steps_of(seeds, partners, spans, reach, key, start);
  const HeldSnapping<T> snapping(snap, steps.seeds.size, rows.width, true,
                                 {rows.columns, rows.stored()});
  Array<Index> starts(seeds.size() + 1);
  reserve_new_rows(rows, steps, snapping.get(), starts.mutable_data());
  Array<Index> columns(starts.data()[seeds.size()]);
  Array<T> values(columns.size());
  const SparseOutput<T> out{starts.mutable_data(), columns.mutable_data(), values.mutable_data()};
  without_gil(n_jobs, [&](Team& team) {
    dispatch([&](auto set) { interpolate_sparse<set>(rows, steps, snapping.get(), out, team); });
  });
  return {values, columns, starts};
}

template <class T>
void bind_for(py::module_& module) {
  module.def("interpolate", &interpolate_into<T>, "rows"_a.noconvert(), "seeds"_a, "partners"_a,
             "spans"_a, "reach"_a, "key"_a, "start"_a, "snap"_a, "targets"_a, "n_jobs"_a);
  module.def("interpolate_sparse", &interpolated_sparse<T>, "rows"_a.noconvert(), "seeds"_a,
             "partners"_a, "spans"_a, "reach"_a, "key"_a, "start"_a, "snap"_a, "n_jobs"_a);
}

const Bindings synthesis_bindings([](py::module_& module) {
  module.def("derive", &derive, "key"_a, "counter"_a);
  module.def("uniforms", &uniforms, "key"_a, "start"_a, "rows"_a, "columns"_a, "n_jobs"_a);
  module.def("shuffled_cycles", &shuffled, "key"_a, "size"_a, "start"_a, "count"_a, "n_jobs"_a);
  module.def("deal_slots", &dealt, "slots"_a, "share"_a, "total"_a, "remainder"_a);
  bind_for<double>(module);
  bind_for<float>(module);
});

}  // namespace
}  // namespace manifill
