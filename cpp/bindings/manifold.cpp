#include "bindings/snapping.hpp"
#include "synthesis/manifold/draw.hpp"
#include "synthesis/manifold/fitting.hpp"
#include "synthesis/manifold/forest.hpp"

namespace manifill {
namespace {

using Doubles = Array<double>;

DiagonalGaussians diagonal_gaussians(Fields& model) {
  return {model.rows("centres"), model.columns("deviations")};
}

Gaussians gaussians(Fields& model) { return {model.rows("centres"), model.rows("factor")}; }

LocalModel local_model(Fields& model) {
  return {model.rows("rows"),
          model.rows("neighbor_means"),
          model.lists("own"),
          model.lists("borrowed"),
          model.get<Doubles>("safety").data(),
          model.columns("lean"),
          model.columns("borrowed_noise"),
          model.columns("limit"),
          model.get<double>("longest_step"),
          model.get<double>("own_noise")};
}

template <auto read_model, class T>
void draw_model(const py::object& fitted, const py::object& asked, const std::optional<Snap>& snap,
                Array<T>& target) {
  const Matrix<T> out = output_matrix(target);
  Fields fields(fitted, out.columns), unit(fitted.attr("units"), out.columns), request(asked, 0);
  const auto model = read_model(fields);
  PowerTransform transform{};
  const auto power = unit.get<py::object>("transform");
  Fields of_power(power, out.columns);
  if (!power.is_none()) {
    transform = {of_power.columns("centre"), of_power.columns("width"), of_power.columns("gain")};
  }
  const StandardUnits units{unit.columns("origin"),       unit.columns("scale"),
                            unit.columns("low"),          unit.columns("high"),
                            unit.columns("standard_low"), unit.columns("standard_high"),
                            unit.columns("approach"),     transform};
  const Draw draw{request.indices("seeds"), request.get<Key>("key"), request.get<Index>("start")};
  require(out.rows == draw.seeds.size, "out must have a row for each seed.");
  const HeldSnapping<T> snapping(snap, out.rows, out.columns, false);
  without_gil(request.get<Jobs>("n_jobs"), [&](Team& team) {
    dispatch([&](auto set) { draw_rows<set>(model, draw, units, snapping.get(), out, team); });
  });
}

template <class T>
Doubles standardised(const Array<T>& values, const Doubles& origins, const Doubles& scales,
                     Jobs n_jobs, double largest) {
  const Matrix<const T> rows = matrix(values);
  const double *origin = Fields::by_column(origins, rows.columns),
               *scale = Fields::by_column(scales, rows.columns);
  Doubles result({rows.rows, rows.columns});
  without_gil(n_jobs, [&, out = output_matrix(result)](Team& team) {
    dispatch([&](auto set) { standardise<set>(rows, origin, scale, largest, out, team); });
  });
  return result;
}

Doubles normals(Key key, Index start, Index rows, Index columns, Jobs n_jobs) {
  Doubles result({rows, columns});
  without_gil(n_jobs, [&, out = output_matrix(result)](Team& team) {
    dispatch([&](auto set) { fill_normal<set>(key, start, out, team); });
  });
  return result;
}

Doubles means_of_lists(const Doubles& values, const Array<Index>& positions, Jobs n_jobs,
                       bool rises_only) {
  const Matrix<const double> rows = matrix(values);
  const Matrix<const Index> lists = matrix(positions);
  require(!rises_only || lists.rows <= rows.rows, "Expected a row for each list.");
  Doubles result({lists.rows, rows.columns});
  without_gil(n_jobs, [&, out = output_matrix(result)](Team& team) {
    dispatch([&](auto set) { list_means<set>(rows, lists, rises_only, out, team); });
  });
  return result;
}

Array<float> sums_after_clipping(const Array<float>& values, const Array<float>& maps) {
  const Matrix<const float> rows = matrix(values);
  require(matrix(maps).rows == 4 && matrix(maps).columns == rows.columns,
          "maps must be 4 x columns.");
  Array<float> result({Index{3}, rows.columns});
  dispatch([&](auto set) { clipped_sums<set>(rows, matrix(maps), output_matrix(result)); });
  return result;
}

Array<float> shares_of_leaves(const Array<float>& own, const Array<float>& others,
                              const Array<float>& candidates, Index trees, Key key, Jobs n_jobs) {
  const ForestRows rows{matrix(own), matrix(others), matrix(candidates)};
  const Index columns = rows.own.columns;
  require(rows.own.rows && columns && columns % kForestColumnStep == 0 &&
              rows.others.columns == columns && rows.candidates.columns == columns,
          "Expected own rows, and all rows padded to the same width.");
  Array<float> result({trees, rows.candidates.rows});
  without_gil(n_jobs, [&, out = output_matrix(result)](Team& team) {
    dispatch([&](auto set) { leaf_shares<set>(rows, key, out, team); });
  });
  return result;
}

template <class T>
void add_manifold_draws(py::module_& module) {
  const auto bind_draw = [&](const char* name, auto function) {
    module.def(name, function, "model"_a, "draw"_a, "snap"_a, "out"_a.noconvert());
  };
  bind_draw("draw_diagonal_gaussians", &draw_model<diagonal_gaussians, T>);
  bind_draw("draw_gaussians", &draw_model<gaussians, T>);
  bind_draw("draw_local", &draw_model<local_model, T>);
  module.def("standardised", &standardised<T>, "values"_a.noconvert(), "origin"_a, "scale"_a,
             "n_jobs"_a, "largest"_a = HUGE_VAL);
}

const Bindings manifold_bindings([](py::module_& module) {
  module.def("clipped_sums", &sums_after_clipping, "rows"_a, "maps"_a);
  module.attr("FOREST_COLUMN_STEP") = kForestColumnStep;
  module.def("leaf_shares", &shares_of_leaves, "own"_a, "others"_a, "candidates"_a, "trees"_a,
             "key"_a, "n_jobs"_a);
  module.def("list_means", &means_of_lists, "rows"_a, "lists"_a, "n_jobs"_a,
             "rises_only"_a = false);
  module.def("normals", &normals, "key"_a, "start"_a, "rows"_a, "columns"_a, "n_jobs"_a);
  add_manifold_draws<double>(module);
  add_manifold_draws<float>(module);
});

}  // namespace
}  // namespace manifill
