cmake_minimum_required(VERSION 3.20)
project(manifill LANGUAGES CXX)

option(MANIFILL_WERROR "Treat compiler warnings as errors" OFF)
option(MANIFILL_SANITIZE "Build with AddressSanitizer and UBSan" OFF)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

# No implicit fused multiply-add: it would change bits between instruction sets.
add_compile_options(-Wall -Wextra -ffp-contract=off -fno-math-errno -fno-trapping-math)
if(MANIFILL_WERROR)
  add_compile_options(-Werror)
endif()
if(MANIFILL_SANITIZE)
  add_compile_options(-O1 -g1 -fsanitize=address,undefined -fno-sanitize-recover=all)
  add_link_options(-fsanitize=address,undefined)
endif()
include_directories(cpp)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS cpp/*.cpp)
file(GLOB_RECURSE simd_sources CONFIGURE_DEPENDS cpp/*.simd.cpp)
list(FILTER sources EXCLUDE REGEX "\\.simd\\.cpp$")

find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)
# NO_EXTRAS: link-time optimisation must not mix the instruction sets.
pybind11_add_module(_core NO_EXTRAS ${sources})

# Compiles every *.simd.cpp once more, for one instruction set.
function(add_instruction_set name)
  add_library(simd_${name} OBJECT ${simd_sources})
  string(TOUPPER ${name} upper_name)
  target_compile_definitions(simd_${name} PRIVATE MANIFILL_${upper_name})
  target_compile_options(simd_${name} PRIVATE ${ARGN})
  target_link_libraries(_core PRIVATE simd_${name})
endfunction()

# Plainest first: of an inline function emitted by several objects, the linker keeps the first.
add_instruction_set(baseline)
include(CheckCXXSymbolExists)
check_cxx_symbol_exists(__x86_64__ "" MANIFILL_X86)
if(MANIFILL_X86)
  set(avx2_flags -mavx2 -mfma -mbmi -mbmi2)
  add_instruction_set(avx2 ${avx2_flags})
  add_instruction_set(avx512 ${avx2_flags} -mavx512f -mavx512bw -mavx512dq -mavx512vl -mavx512vnni)
endif()

find_package(Threads REQUIRED)
target_link_libraries(_core PRIVATE Threads::Threads)
# OpenMP supplies only the limit on threads, which users and threadpoolctl set.
find_package(OpenMP COMPONENTS CXX)
if(OpenMP_CXX_FOUND)
  target_link_libraries(_core PRIVATE OpenMP::OpenMP_CXX)
else()
  message(WARNING "This compiler has no OpenMP: manifill's kernels will run on one thread.")
endif()

install(TARGETS _core DESTINATION manifill)
