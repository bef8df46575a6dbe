#include "bindings/bindings.hpp"
#include "tables/blocks.hpp"
#include "tables/distinct.hpp"
#include "tables/moments.hpp"
#include "tables/scan.hpp"

namespace manifill {
namespace {

template <class T>
std::pair<bool, bool> missing_and_infinite(const Array<T>& values, Jobs n_jobs) {
  const NonFinite found = without_gil(n_jobs, [view = span(values)](Team& team) {
    return dispatch([&](auto set) { return find_non_finite<set>(view, team); });
  });
  return {found.missing, found.infinite};
}

template <class T>
Array<double> moments(const Array<T>& values, Index block_rows, Jobs n_jobs) {
  require(block_rows > 0, "block_rows must be positive.");
  const Matrix<const T> view = matrix(values);
  const Index blocks = divide_up(view.rows, block_rows);
  Array<double> result({blocks, kStatistics, view.columns});
  const Matrix<double> out{result.mutable_data(), blocks * kStatistics, view.columns};
  without_gil(n_jobs, [&](Team& team) {
    dispatch([&](auto set) { block_moments<set>(view, block_rows, out, team); });
  });
  return result;
}

Block block_of(const py::array& array) {
  require(array.ndim() == 1 || array.ndim() == 2, "Expected a column or a matrix.");
  const char kind = array.dtype().kind();
  const bool is_matrix = array.ndim() == 2;
  return {static_cast<char*>(const_cast<void*>(array.data())),
          array.shape(0),
          is_matrix ? array.shape(1) : 1,
          array.strides(0),
          is_matrix ? array.strides(1) : array.itemsize(),
          kind == 'b' ? 'u' : kind,
          array.itemsize()};
}

// Numeric arrays of one height, and their number of columns.
std::pair<Blocks, Index> blocks_of(const std::vector<py::array>& arrays) {
  Blocks blocks;
  Index columns = 0;
  for (const py::array& array : arrays) {
    const Block block = block_of(array);
    const bool is_float = block.kind == 'f' && (block.cell_bytes == 4 || block.cell_bytes == 8);
    require(
        (is_float || block.kind == 'i' || block.kind == 'u') && array.dtype().byteorder() != '>',
        "Expected native integers, bools, float32 or float64.");
    require(block.rows == arrays[0].shape(0), "The arrays must have one height.");
    if (block.columns > 0) blocks.push_back(block);
    columns += block.columns;
  }
  return {blocks, columns};
}

void copy_into(const std::vector<py::array>& sources, const std::vector<py::array>& targets,
               const std::optional<Array<Index>>& positions, Index start, Jobs n_jobs) {
  const auto [from, columns] = blocks_of(sources);
  const auto [to, target_columns] = blocks_of(targets);
  require(columns == target_columns, "The sources and the targets need the same columns.");
  if (columns == 0) return;
  for (const py::array& target : targets) require(target.writeable(), "A target is read-only.");
  const Span<const Index> chosen = positions ? span(*positions) : Span<const Index>{};
  const Index available = from[0].rows - start;
  const auto exists = [&](Index row) { return 0 <= row && row < available; };
  require(start >= 0 && (positions ? chosen.size == to[0].rows : to[0].rows <= available) &&
              std::all_of(chosen.begin(), chosen.end(), exists),
          "The rows to copy are out of range.");
  without_gil(n_jobs, [&, &from = from, &to = to](Team& team) {
    copy_rows(from, chosen, start, to, team);
  });
}

std::pair<bool, bool> scan(const std::vector<py::array>& arrays, Jobs n_jobs) {
  const NonFinite found = without_gil(
      n_jobs, [blocks = blocks_of(arrays).first](Team& team) { return scan_blocks(blocks, team); });
  return {found.missing, found.infinite};
}

bool any_huge(const std::vector<py::array>& arrays, Jobs n_jobs) {
  return without_gil(n_jobs, [blocks = blocks_of(arrays).first](Team& team) {
    return has_huge_integers(blocks, team);
  });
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

template <class T>
void bind_for(py::module_& module) {
  module.def("missing_and_infinite", &missing_and_infinite<T>, "values"_a.noconvert(), "n_jobs"_a);
  module.def("block_moments", &moments<T>, "values"_a.noconvert(), "block_rows"_a, "n_jobs"_a);
}

const Bindings bindings([](py::module_& module) {
  module.def("copy_rows", &copy_into, "sources"_a, "targets"_a, "positions"_a, "start"_a,
             "n_jobs"_a);
  module.def("scan_blocks", &scan, "arrays"_a, "n_jobs"_a);
  module.def("has_huge_integers", &any_huge, "arrays"_a, "n_jobs"_a);
  module.def("distinct", &distinct, "values"_a);
  bind_for<double>(module);
  bind_for<float>(module);
});

}  // namespace
}  // namespace manifill
