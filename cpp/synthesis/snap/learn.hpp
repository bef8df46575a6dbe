// Learns from real rows the rules of apply.hpp, for the new rows of one class.
#pragma once

#include <string>

#include "infra/threads.hpp"
#include "synthesis/snap/profile.hpp"
#include "synthesis/snap/relations.hpp"

namespace manifill {

// What is known from all rows, by column.
struct ColumnRanges {
  const double *low, *high;  // real values, between which the new ones will lie
  const bool* is_constant;   // in the class
  bool leaves_class;         // whether new values may lie outside the range of the class's own
};

// What a column holds, if not a number of decimals from 0 up.
enum Kind : std::int8_t { kAnything = -1, kConstant = -2, kFew = -3, kSteps = -4 };

struct Rules {
  std::vector<Profile> profiles;
  std::vector<bool> is_bounded;  // by its range

  // As in Snapping.
  std::vector<Columns> one_hot;
  Columns defaults;
  std::vector<Range> unit_runs;
  Columns tied, parent_of;
  std::vector<Sum> sums;

  // To tell the user. Categorical groups are numbered after the numeric columns.
  std::vector<std::int8_t> kinds;
  std::vector<std::pair<std::string, Columns>> relations;
};

// `codes` are the categories of the same rows, where -1 is a gap.
Rules learn_rules(const Evidence& evidence, Matrix<const std::int32_t> codes,
                  const ColumnRanges& ranges, Team& team);

}  // namespace manifill
