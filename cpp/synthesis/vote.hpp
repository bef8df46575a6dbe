// Categories by majority vote, for SMOTE-NC, SMOTE-N and MLSMOTE.
#pragma once

#include "infra/random.hpp"
#include "infra/threads.hpp"

namespace manifill {

struct Ballots {
  Matrix<const std::int32_t>
      codes;                   // a row's level in each categorical column; negative if missing
  Matrix<const Index> voters;  // for each row, the rows that vote when it is the seed
  Span<const Index> seeds;     // for each new row
  Key key;
  Index start;  // the number of the first new row in its stream
};

// For each new row and column, writes a voter that has the commonest level, with ties falling at
// random. It writes the seed if the seed's level is missing, or every voter's is.
void vote(const Ballots& ballots, Matrix<Index> donors, Team& team);

}  // namespace manifill
