// Finds the values that input checks care about, in one pass.
#pragma once

#include "infra/simd/dispatch.hpp"
#include "infra/views.hpp"

namespace manifill {

// A set of these flags.
using ScanFlags = unsigned;

constexpr ScanFlags kMissing = 1, kInfinite = 2;

// Scans adjacent floats, which need not be aligned. If there is a `copy`, it writes them there too.
template <InstructionSet, class T>
ScanFlags scan_line(const char* cells, Index count, char* copy);

}  // namespace manifill
