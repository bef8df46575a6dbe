#include <cstdlib>
#include <vector>

#include "bindings/bindings.hpp"
#include "infra/simd/dispatch.hpp"
#include "infra/thread_count.hpp"

namespace manifill {
namespace {

std::vector<void (*)(py::module_&)>& parts() {
  static std::vector<void (*)(py::module_&)> registered;
  return registered;
}

}  // namespace

Bindings::Bindings(void (*add_to)(py::module_&)) { parts().push_back(add_to); }

PYBIND11_MODULE(_core, module) {
  release_threads_before_fork();
  const char* requested = std::getenv("MANIFILL_SIMD");
  use_instruction_set(requested && *requested ? requested : supported_instruction_sets().back());

  module.def("supported_instruction_sets", &supported_instruction_sets);
  module.def("use_instruction_set", &use_instruction_set, "name"_a);
  module.def("active_instruction_set", [] {
    return supported_instruction_sets()[static_cast<int>(active_instruction_set())];
  });
  module.def("thread_count", [](Jobs n_jobs) { return Team(n_jobs).size(); }, "n_jobs"_a);
  module.def("limit_default_threads", &limit_default_threads, "cores"_a);
#ifndef _OPENMP
  py::module_::import("manifill._threadpoolctl");
#endif
  for (const auto add_to : parts()) add_to(module);
}

}  // namespace manifill
