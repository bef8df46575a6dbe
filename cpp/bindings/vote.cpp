#include "synthesis/vote.hpp"

#include "bindings/bindings.hpp"

namespace manifill {
namespace {

Array<Index> voted_donors(const Array<std::int32_t>& codes, const Array<Index>& voters,
                          const Array<Index>& seeds, Key key, Index start, Jobs n_jobs) {
  const Ballots ballots{matrix(codes), matrix(voters), span(seeds), key, start};
  require(ballots.voters.rows == ballots.codes.rows, "voters must have a list for each row.");
  Array<Index> donors({ballots.seeds.size, ballots.codes.columns});
  without_gil(n_jobs, [&, out = output_matrix(donors)](Team& team) { vote(ballots, out, team); });
  return donors;
}

const Bindings vote_bindings([](py::module_& module) {
  module.def("vote", &voted_donors, "codes"_a, "voters"_a, "seeds"_a, "key"_a, "start"_a,
             "n_jobs"_a);
});

}  // namespace
}  // namespace manifill
