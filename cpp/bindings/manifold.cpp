#include "bindings/bindings.hpp"
#include "manifold/draw.hpp"
#include "manifold/products.hpp"
#include "manifold/rows.hpp"

namespace manifill {
namespace {

using Doubles = Array<double>;

// Seeds and neighbours are trusted to be in range: they come from our own streams and searches.
template <class T>
struct Drawing {
  Request request;
  Units units;
  Matrix<T> out;
  Jobs n_jobs;

  Drawing(const Array<Index>& seeds, Key key, Index start, const Doubles& unit_rows,
          Array<T>& target, Jobs jobs)
      : request{span(seeds), key, start}, out(output_matrix(target)), n_jobs(jobs) {
    const Matrix<const double> table = rows(unit_rows);
    require(table.rows == 6, "units must have six rows.");
    require(out.rows == seeds.size(), "out must have a row for each seed.");
    units = {table.row(0), table.row(1), table.row(2), table.row(3), table.row(4), table.row(5)};
  }

  Matrix<const double> rows(const Doubles& array) const {
    const Matrix<const double> view = matrix(array);
    require(view.rows > 0 && view.columns == out.columns, "Expected rows as wide as out.");
    return view;
  }

  const double* by_column(const Doubles& array) const {
    require(array.size() == out.columns, "Expected a value for each column of out.");
    return array.data();
  }

  template <class Source>
  void run(const Source& source) const {
    without_gil(n_jobs, [&](Team& team) {
      dispatch([&](auto set) { draw_rows<set>(source, request, units, out, team); });
    });
  }
};

// Binds a function of Drawing's arguments and then those that make(drawing, ...) takes.
template <class T, class... Arguments, class Make, class... Names>
void bind_source(py::module_& module, const char* name, Make make, Names... names) {
  const auto draw = [make](const Array<Index>& seeds, Key key, Index start, const Doubles& units,
                           Array<T>& out, Jobs n_jobs, const Arguments&... arguments) {
    const Drawing<T> drawing(seeds, key, start, units, out, n_jobs);
    drawing.run(make(drawing, arguments...));
  };
  module.def(name, draw, "seeds"_a, "key"_a, "start"_a, "units"_a, "out"_a.noconvert(), "n_jobs"_a,
             names...);
}

template <class T>
Doubles standardised(const Array<T>& values, const Doubles& origin, const Doubles& scale,
                     Jobs n_jobs, double largest, std::optional<Doubles> target,
                     const std::optional<Array<Index>>& positions) {
  const Matrix<const T> rows = matrix(values);
  require(origin.size() == rows.columns && scale.size() == rows.columns,
          "Expected an origin and a scale for each column.");
  const Index count = positions ? positions->size() : rows.rows;
  Doubles result = target ? *target : Doubles({count, rows.columns});
  require(matrix(result).rows == count && matrix(result).columns == rows.columns,
          "out must have the shape of the rows.");
  without_gil(n_jobs, [&, out = output_matrix(result)](Team& team) {
    dispatch([&](auto set) {
      standardise<set>(rows, positions ? positions->data() : nullptr, origin.data(), scale.data(),
                       largest, out, team);
    });
  });
  return result;
}

template <class T>
void bind_for(py::module_& module) {
  module.def("standardised", &standardised<T>, "values"_a.noconvert(), "origin"_a, "scale"_a,
             "n_jobs"_a, "largest"_a = HUGE_VAL, "out"_a.noconvert() = py::none(),
             "positions"_a = py::none());
  bind_source<T, Doubles, Doubles>(
      module, "draw_by_column",
      [](const Drawing<T>& drawing, const Doubles& centres, const Doubles& deviations) {
        return ColumnNoise{drawing.rows(centres), drawing.by_column(deviations)};
      },
      "centres"_a, "deviations"_a);
  bind_source<T, Doubles, Doubles>(
      module, "draw_along",
      [](const Drawing<T>& drawing, const Doubles& centres, const Doubles& directions) {
        return DirectionNoise{drawing.rows(centres), drawing.rows(directions)};
      },
      "centres"_a, "directions"_a);
  using Lists = Array<Index>;
  bind_source<T, Doubles, Doubles, Lists, Lists, Doubles, Doubles, Doubles, double, double, double,
              double>(
      module, "draw_locally",
      [](const Drawing<T>& drawing, const Doubles& rows, const Doubles& means, const Lists& own,
         const Lists& borrowed, const Doubles& upward, const Doubles& downward, const Doubles& lean,
         auto... amounts) {
        return Neighborhoods{drawing.rows(rows),
                             drawing.rows(means),
                             matrix(own),
                             matrix(borrowed),
                             drawing.by_column(upward),
                             drawing.by_column(downward),
                             drawing.by_column(lean),
                             amounts...};
      },
      "rows"_a, "means"_a, "own"_a, "borrowed"_a, "upward"_a, "downward"_a, "lean"_a,
      "borrowed_share"_a, "own_noise"_a, "borrowed_noise"_a, "boundary_noise"_a);
}

Doubles normals(Key key, Index start, Index rows, Index columns, Jobs n_jobs) {
  Doubles result({rows, columns});
  without_gil(n_jobs, [&, out = output_matrix(result)](Team& team) {
    dispatch([&](auto set) { fill_normal<set>(key, start, out, team); });
  });
  return result;
}

Bounds bounds_of(const Doubles& array, Index columns) {
  const Matrix<const double> ends = matrix(array);
  require(ends.rows == 2 && ends.columns == columns, "bounds must be 2 x columns.");
  return {ends.row(0), ends.row(1)};
}

void settle_rows(Doubles& values, const Doubles& ends, const std::optional<Doubles>& shift,
                 Jobs n_jobs) {
  const Matrix<double> rows = output_matrix(values);
  const Bounds bounds = bounds_of(ends, rows.columns);
  require(!shift || shift->size() == rows.columns, "Expected a shift for each column.");
  without_gil(n_jobs, [&](Team& team) {
    dispatch([&](auto set) { settle<set>(rows, bounds, shift ? shift->data() : nullptr, team); });
  });
}

Array<bool> columns_at_bounds(const Doubles& values, const Doubles& ends, Jobs n_jobs) {
  const Matrix<const double> rows = matrix(values);
  const Bounds bounds = bounds_of(ends, rows.columns);
  Array<bool> result(rows.columns);
  without_gil(n_jobs, [&, out = result.mutable_data()](Team& team) {
    dispatch([&](auto set) { mostly_at_bounds<set>(rows, bounds, out, team); });
  });
  return result;
}

Doubles means_of_lists(const Doubles& values, const Array<Index>& positions,
                       const std::optional<Doubles>& floors, Jobs n_jobs) {
  const Matrix<const double> rows = matrix(values);
  const Matrix<const Index> lists = matrix(positions);
  Doubles result({lists.rows, rows.columns});
  require(!floors || floors->size() == result.size(), "floors must have a row for each list.");
  without_gil(n_jobs, [&, out = output_matrix(result)](Team& team) {
    const double* lowest = floors ? floors->data() : nullptr;
    dispatch([&](auto set) { list_means<set>(rows, lists, lowest, out, team); });
  });
  return result;
}

Doubles squares_of_lists(const Doubles& values, const Array<Index>& positions,
                         const Doubles& centres, Jobs n_jobs) {
  const Matrix<const double> rows = matrix(values), means = matrix(centres);
  const Matrix<const Index> lists = matrix(positions);
  require(means.rows == lists.rows && means.rows <= rows.rows && means.columns == rows.columns,
          "Expected a row and a mean for each list.");
  Doubles result({Index{3}, rows.columns});
  without_gil(n_jobs, [&, out = output_matrix(result)](Team& team) {
    dispatch([&](auto set) { list_squares<set>(rows, lists, means, out, team); });
  });
  return result;
}

Doubles products_of_rows(const Doubles& values, Jobs n_jobs) {
  const Matrix<const double> rows = matrix(values);
  Doubles result({rows.rows, rows.rows});
  without_gil(n_jobs, [&, out = output_matrix(result)](Team& team) {
    dispatch([&](auto set) { row_products<set>(rows, out, team); });
  });
  return result;
}

Doubles projected_rows(Doubles& values, const Doubles& mixtures, const Doubles& loadings,
                       double factor, const Doubles& ends, Jobs n_jobs) {
  const Matrix<double> rows = output_matrix(values);
  const Mixing mixing{matrix(mixtures), matrix(loadings), factor};
  const Bounds bounds = bounds_of(ends, rows.columns);
  require(values.size() > 0 && mixing.mixtures.columns == rows.rows &&
              mixing.loadings.rows == rows.rows && mixing.loadings.columns == mixing.mixtures.rows,
          "Expected the shapes of two matrix products.");
  Doubles result({mixing.mixtures.rows, rows.columns});
  without_gil(n_jobs, [&, out = output_matrix(result)](Team& team) {
    dispatch([&](auto set) { project_rows<set>(mixing, bounds, rows, out, team); });
  });
  return result;
}

py::tuple ranked_rows(const Doubles& values, Index n_seeds, Index n_own, Index n_others,
                      Jobs n_jobs) {
  const Matrix<const double> rows = matrix(values);
  require(0 <= n_own && n_own < n_seeds && 0 <= n_others && n_others <= rows.rows - n_seeds,
          "Too few rows for such lists.");
  Array<Index> own({n_seeds, n_own}), others({n_seeds, n_others});
  without_gil(n_jobs, [&, first = output_matrix(own), second = output_matrix(others)](Team& team) {
    dispatch([&](auto set) { rank_rows<set>(rows, first, second, team); });
  });
  return py::make_tuple(own, others);
}

Array<float> sums_after_clipping(const Array<float>& values, const Array<float>& maps) {
  const Matrix<const float> rows = matrix(values);
  require(matrix(maps).rows == 4 && matrix(maps).columns == rows.columns,
          "maps must be 4 x columns.");
  Array<float> result({Index{3}, rows.columns});
  dispatch([&](auto set) { clipped_sums<set>(rows, matrix(maps), output_matrix(result)); });
  return result;
}

const Bindings bindings([](py::module_& module) {
  module.def("clipped_sums", &sums_after_clipping, "rows"_a, "maps"_a);
  module.def("list_means", &means_of_lists, "rows"_a, "lists"_a, "floors"_a, "n_jobs"_a);
  module.def("list_squares", &squares_of_lists, "rows"_a, "lists"_a, "means"_a, "n_jobs"_a);
  module.def("row_products", &products_of_rows, "rows"_a, "n_jobs"_a);
  module.def("project_rows", &projected_rows, "rows"_a.noconvert(), "mixtures"_a, "loadings"_a,
             "factor"_a, "bounds"_a, "n_jobs"_a);
  module.def("rank_rows", &ranked_rows, "rows"_a, "n_seeds"_a, "n_own"_a, "n_others"_a, "n_jobs"_a);
  module.def("mostly_at_bounds", &columns_at_bounds, "rows"_a, "bounds"_a, "n_jobs"_a);
  module.def("settle", &settle_rows, "rows"_a.noconvert(), "bounds"_a, "shift"_a, "n_jobs"_a);
  module.def("normals", &normals, "key"_a, "start"_a, "rows"_a, "columns"_a, "n_jobs"_a);
  bind_for<double>(module);
  bind_for<float>(module);
});

}  // namespace
}  // namespace manifill
