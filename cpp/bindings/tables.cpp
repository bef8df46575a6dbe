#include <cstring>

#include "bindings/blocks.hpp"
#include "tables/distinct.hpp"

namespace manifill {
namespace {

// Whether any value is missing, and whether any is infinite.
using Flags = std::pair<bool, bool>;

Flags flags_of(ScanFlags found) { return {found & kMissing, found & kInfinite}; }

Flags copy_into(const Arrays& sources, const Arrays& targets,
                const std::optional<Array<Index>>& positions, Jobs n_jobs, bool scan) {
  const SideBySide from(sources), to = output_columns(targets);
  require(from.count == to.count, "The sources and the targets need the same columns.");
  if (to.count == 0) return {};
  const Span<const Index> chosen = positions ? span(*positions) : Span<const Index>{};
  const Index available = from.blocks[0].rows, wanted = to.blocks[0].rows;
  require((positions ? chosen.size : available) == wanted && all_below(chosen, available),
          "The rows to copy are out of range.");
  return flags_of(without_gil(
      n_jobs, [&](Team& team) { return copy_rows(from.blocks, chosen, to.blocks, scan, team); }));
}

void place(const py::array& source, const std::optional<Array<Index>>& positions,
           const py::array& target, const Array<Index>& slots, Jobs n_jobs) {
  const Block from = block_of(source), to = block_of(target);
  require(source.dtype().equal(target.dtype()) && std::strchr("biuf", from.kind) &&
              from.columns == to.columns && target.writeable() &&
              source.flags() & target.flags() & py::array::c_style,
          "Expected row-major arrays of one width and numeric type.");
  const Span<const Index> chosen = positions ? span(*positions) : Span<const Index>{};
  require((positions ? chosen.size : from.rows) == slots.size() && all_below(chosen, from.rows) &&
              all_below(span(slots), to.rows),
          "The rows to copy are out of range.");
  without_gil(n_jobs,
              [&, at = span(slots)](Team& team) { place_rows(from, chosen, to, at, team); });
}

Flags scan(const Arrays& arrays, Jobs n_jobs) {
  const SideBySide columns(arrays);
  return flags_of(
      without_gil(n_jobs, [&](Team& team) { return scan_blocks(columns.blocks, team); }));
}

std::pair<Array<std::int32_t>, Array<Index>> distinct(const py::array& values) {
  require(values.ndim() == 1 && values.size() <= INT32_MAX,
          "Expected a column of fewer than 2**31 values.");
  Array<std::int32_t> codes(values.size());
  const std::vector<Index> firsts =
      without_gil(1, [column = block_of(values), out = output_span(codes)](Team& team) {
        return number_distinct(column, out, team);
      });
  return {codes, Array<Index>(firsts.size(), firsts.data())};
}

const Bindings tables_bindings([](py::module_& module) {
  module.def("copy_rows", &copy_into, "sources"_a, "targets"_a, "positions"_a, "n_jobs"_a,
             "scan"_a = false);
  module.def("place_rows", &place, "source"_a, "positions"_a, "target"_a, "slots"_a, "n_jobs"_a);
  module.def("scan_blocks", &scan, "arrays"_a, "n_jobs"_a);
  module.def("distinct", &distinct, "values"_a);
});

}  // namespace
}  // namespace manifill
