// Which values one column can hold. A rule that a continuous column could meet by chance is not
// learnt.
#pragma once

#include <vector>

#include "synthesis/snap/evidence.hpp"

namespace manifill {

constexpr Index kFewValues = 32;  // beyond which other classes' values may be personal

struct Profile {
  // Values are origin + k / scale, for whole k. A scale of 0 says nothing.
  double scale = 0, origin = 0;
  double precision = 0;        // the relative error in k, where the values are exact
  int decimals = -1;           // if they have few
  Index n_values = 0;          // if they are so few that all are known
  double greatest = 0;         // of those
  bool is_dense = false;       // whether they are all that the decimals allow in their range
  std::vector<double> listed;  // ascending, if the scale cannot express them

  bool has_rule() const { return scale > 0 || n_values > 0; }
  bool is_flag() const { return n_values == 2 && greatest != 0 && listed.empty(); }
};

// New values will lie from `low` to `high`, which are real values too.
Profile profile_of(const Evidence& evidence, Index column, double low, double high);

}  // namespace manifill
