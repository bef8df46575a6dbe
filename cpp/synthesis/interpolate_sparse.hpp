// The SMOTE family's interpolation, between rows in compressed sparse form.
#pragma once

#include "infra/sparse.hpp"
#include "synthesis/interpolate.hpp"

namespace manifill {

template <class T>
struct SparseOutput {
  Index* starts;
  Index* columns;
  T* values;
};

// Writes where each new row would start if its parents had no column in common.
template <class T>
void reserve_new_rows(const SparseRows<T>& rows, const Steps& steps, const Snapping<T>* snapping,
                      Index* starts) {
  const Index required = snapping ? snapping->required.size() : 0;
  starts[0] = 0;
  for (Index row = 0; row < steps.seeds.size; ++row) {
    const Step step = steps[row];
    starts[row + 1] = starts[row] + rows.length(step.seed) + rows.length(step.partner) + required;
  }
}

// Writes the values that the dense interpolation and snapping give, except zeros. out.starts comes
// from reserve_new_rows, and ends up as the true starts.
template <InstructionSet, class T>
void interpolate_sparse(const SparseRows<T>& rows, const Steps& steps, const Snapping<T>* snapping,
                        SparseOutput<T> out, Team& team);

}  // namespace manifill
