#include "infra/simd/dispatch.hpp"

#include <algorithm>
#include <atomic>
#include <stdexcept>

namespace manifill {
namespace {

std::atomic<InstructionSet> active{InstructionSet::baseline};

}  // namespace

std::vector<std::string> supported_instruction_sets() {
  std::vector<std::string> names{"baseline"};
#ifdef __x86_64__
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") ||
      !__builtin_cpu_supports("bmi") || !__builtin_cpu_supports("bmi2")) {
    return names;
  }
  names.push_back("avx2");
  if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
      __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl") &&
      __builtin_cpu_supports("avx512vnni")) {
    names.push_back("avx512");
  }
#endif
  return names;
}

void use_instruction_set(const std::string& name) {
  const std::vector<std::string> names = supported_instruction_sets();
  const auto found = std::find(names.begin(), names.end(), name);
  if (found == names.end()) {
    std::string message = "MANIFILL_SIMD is '" + name + "', but this processor runs only:";
    for (const std::string& supported : names) message += " " + supported;
    throw std::invalid_argument(message);
  }
  active = static_cast<InstructionSet>(found - names.begin());
}

InstructionSet active_instruction_set() { return active; }

}  // namespace manifill
