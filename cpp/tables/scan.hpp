// Finds the values that input checks care about, in one pass.
#pragma once

#include "infra/simd/dispatch.hpp"
#include "infra/views.hpp"

namespace manifill {

// A set of these flags.
using ScanFlags = unsigned;

constexpr ScanFlags kMissing = 1, kInfinite = 2;
constexpr ScanFlags kHuge = 4;  // an integer too large for a float64 to tell from the next

// Scans adjacent floats or 64-bit integers, which need not be aligned.
template <InstructionSet, class T>
ScanFlags scan_line(const char* cells, Index count);

}  // namespace manifill
