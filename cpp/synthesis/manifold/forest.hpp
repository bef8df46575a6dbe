// Extremely randomised trees (Geurts, Ernst and Wehenkel, 2006), which vet candidate rows.
//
// No tree is stored: the candidates go down it while it grows, and a branch that holds none is not
// grown. All columns' random cuts are scored at once, a vector of them at a time.
#pragma once

#include "infra/random.hpp"
#include "infra/simd/dispatch.hpp"
#include "infra/threads.hpp"

namespace manifill {

constexpr Index kForestColumnStep = 16;  // Rows are padded with zeros to a multiple of this.

struct ForestRows {
  Matrix<const float> own, others, candidates;
};

// For each tree and candidate, the share of own rows in the candidate's leaf.
template <InstructionSet>
void leaf_shares(const ForestRows& rows, Key key, Matrix<float> shares, Team& team);

}  // namespace manifill
