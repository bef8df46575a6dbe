cmake_minimum_required(VERSION 3.20)
project(manifill LANGUAGES CXX)

if(MSVC)
  message(FATAL_ERROR "manifill needs gcc's vector extensions: put MinGW-w64's g++ on the PATH.")
endif()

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
if(MINGW AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  # On Windows gcc moves vectors to the stack as if it had aligned it for them (gcc bug 54412).
  add_compile_options(-Wa,-muse-unaligned-vector-move)
endif()
include_directories(cpp)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS cpp/*.cpp)
file(GLOB_RECURSE simd_sources CONFIGURE_DEPENDS cpp/*.simd.cpp)
file(GLOB binding_sources CONFIGURE_DEPENDS cpp/bindings/*.cpp)
list(REMOVE_ITEM sources ${simd_sources} ${binding_sources})

find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)
# NO_EXTRAS: link-time optimisation must not mix the instruction sets.
pybind11_add_module(_core NO_EXTRAS ${binding_sources})
# Most of a binding's time goes on pybind11's templates, which are the same in every file.
set_target_properties(_core PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_compile_options(_core PRIVATE -O1)

function(add_objects name)
  add_library(${name} OBJECT ${ARGN})
  target_link_libraries(_core PRIVATE ${name})
  # A compiler cache stores nothing that uses a precompiled header, and MinGW can crash on one.
  if(NOT CMAKE_CXX_COMPILER_LAUNCHER AND NOT MINGW)
    target_precompile_headers(${name} PRIVATE cpp/infra/precompiled.hpp)
  endif()
endfunction()

# Compiles every *.simd.cpp once more, for one instruction set.
function(add_instruction_set name)
  add_objects(simd_${name} ${simd_sources})
  string(TOUPPER ${name} upper_name)
  target_compile_definitions(simd_${name} PRIVATE MANIFILL_${upper_name})
  target_compile_options(simd_${name} PRIVATE ${ARGN})
endfunction()

add_objects(plain ${sources})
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
# OpenMP supplies only the limit on threads, which users and threadpoolctl set. Elsewhere than on
# Linux, a second OpenMP library can abort a process that has loaded scikit-learn's or torch's.
if(CMAKE_SYSTEM_NAME STREQUAL Linux)
  find_package(OpenMP COMPONENTS CXX)
endif()
if(OpenMP_CXX_FOUND)
  target_link_libraries(_core PRIVATE OpenMP::OpenMP_CXX)
  target_link_libraries(plain PRIVATE OpenMP::OpenMP_CXX)
endif()
if(MINGW)
  # Python does not look on the PATH for the compiler's libraries.
  target_link_options(_core PRIVATE -static)
endif()

install(TARGETS _core DESTINATION manifill)
