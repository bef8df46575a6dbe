#include "tables/scan.hpp"

#include "bindings/bindings.hpp"

namespace manifill {
namespace {

template <class T>
std::pair<bool, bool> missing_and_infinite(const Array<T>& values, Jobs n_jobs) {
  const NonFinite found = without_gil(n_jobs, [view = span(values)](Team& team) {
    return dispatch([&](auto set) { return find_non_finite<set>(view, team); });
  });
  return {found.missing, found.infinite};
}

const Bindings bindings([](py::module_& module) {
  module.def("missing_and_infinite", &missing_and_infinite<double>, "values"_a.noconvert(),
             "n_jobs"_a);
  module.def("missing_and_infinite", &missing_and_infinite<float>, "values"_a.noconvert(),
             "n_jobs"_a);
});

}  // namespace
}  // namespace manifill
