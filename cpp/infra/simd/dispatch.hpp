// Chooses an instruction set at run time.
//
// A file named *.simd.cpp is compiled once per instruction set. Its header declares a function
// template over InstructionSet, the file defines it and instantiates it for kCompiledSet, and
// callers reach it through dispatch(), once for a whole kernel. All else in such a file stays in
// an anonymous namespace, so that no wide instruction reaches the baseline through the linker.
#pragma once

#include <string>
#include <type_traits>
#include <vector>

namespace manifill {

enum class InstructionSet { baseline, avx2, avx512 };

// The names of those that this processor runs, plainest first.
std::vector<std::string> supported_instruction_sets();
void use_instruction_set(const std::string& name);
InstructionSet active_instruction_set();

template <InstructionSet set>
using SetTag = std::integral_constant<InstructionSet, set>;

// Usage: dispatch([&](auto set) { return kernel<set>(arguments); });
template <class Call>
decltype(auto) dispatch(const Call& call) {
#ifdef __x86_64__
  const InstructionSet active = active_instruction_set();
  if (active == InstructionSet::avx512) return call(SetTag<InstructionSet::avx512>{});
  if (active == InstructionSet::avx2) return call(SetTag<InstructionSet::avx2>{});
#endif
  return call(SetTag<InstructionSet::baseline>{});
}

}  // namespace manifill
