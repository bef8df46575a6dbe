// Finds the values that input checks care about, in one pass.
#pragma once

#include "infra/simd/dispatch.hpp"
#include "infra/views.hpp"

namespace manifill {

// A set of these flags.
using Findings = unsigned;

constexpr Findings kMissing = 1, kInfinite = 2;
constexpr Findings kHuge = 4;  // an integer too large for a float64 to tell from the next

// Scans adjacent floats or 64-bit integers, and copies them too unless `copy` is null. Neither side
// need be aligned.
template <InstructionSet, class T>
Findings scan_line(const char* cells, Index count, char* copy);

}  // namespace manifill
