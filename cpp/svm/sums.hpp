// Weighted sums of rows, in double precision and in an order that ignores the thread count.
#pragma once

#include <variant>

#include "svm/dual.hpp"

namespace manifill {

using Table =
    std::variant<Matrix<const double>, SparseMatrix, StoredPairs<double>, StoredPairs<float>>;

// sums[i] += weights[r] * rows[r][first + i], over all r.
template <InstructionSet, class T>
void add_rows(const T* const* rows, Span<const double> weights, Index first, Span<double> sums);

// Updates the gradient under the linear kernel without any kernel value: the changes are summed
// into one vector, as the hyperplane's normal is, and each row is multiplied by that.
template <InstructionSet>
void apply_to_normal(Matrix<const double>, const Changes&, Dual&, Team&);

template <InstructionSet>
void apply_to_normal(SparseMatrix, const Changes&, Dual&, Team&);

}  // namespace manifill
