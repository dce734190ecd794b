cmake_minimum_required(VERSION 3.25)
project(cavity VERSION 0.3.0 LANGUAGES CXX)

option(CAVITY_PROGRAM "Build the command-line program" ${PROJECT_IS_TOP_LEVEL})
option(CAVITY_TESTS "Build the C++ tests and benchmarks" OFF)
option(CAVITY_PYTHON "Build the Python extension" OFF)
option(CAVITY_SANITIZE "Build with AddressSanitizer and UBSan" OFF)
option(CAVITY_FUZZ "Build the readers' fuzzer, which needs clang" OFF)
set(CAVITY_CUDA AUTO CACHE STRING "Build the GPU back end: ON, OFF, or AUTO for wherever the CUDA toolkit is found")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_options(
  "$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wno-missing-field-initializers;-Wno-psabi;-fno-math-errno>")
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-Wno-restrict>) # g++ 12 misreports std::string concatenation.
endif()
if(CAVITY_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -Og -g1 -D_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=address,undefined)
endif()

include(cmake/dependencies.cmake)
include(cmake/sources.cmake)

# What the project's own sources are compiled with; none of it appears in a public header.
add_library(cavity_internal INTERFACE)
target_link_libraries(cavity_internal INTERFACE Boost::headers Eigen3::Eigen fmt::fmt hwy::hwy nlohmann_json::nlohmann_json)
# SSSE3 gains little over the baseline, and sizeless SVE and RVV vectors cannot be held in arrays.
set(disabled_targets "HWY_SSSE3|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128|HWY_RVV")
if(CAVITY_SANITIZE) # Instrumented kernels are slow to compile; the plain build tests every target.
  string(APPEND disabled_targets "|HWY_SSE4|HWY_AVX3")
endif()
target_compile_definitions(cavity_internal INTERFACE "HWY_DISABLED_TARGETS=(${disabled_targets})")

cavity_sources(library_sources src/cavity LIBRARY)
add_library(cavity STATIC ${library_sources})
add_library(cavity::cavity ALIAS cavity)
set_target_properties(cavity PROPERTIES UNITY_BUILD_MODE GROUP)
# These write a few numbers one by one and read them back at once. A vector load would wait for those stores.
set_source_files_properties(src/cavity/exact/forest.cc src/cavity/factors/single_factor.cc PROPERTIES
  COMPILE_OPTIONS "-fno-tree-vectorize;-fno-builtin-memset" SKIP_UNITY_BUILD_INCLUSION ON)
# A call of memset costs more than a short message. Without -mprfchw, a prefetch for writing is one for reading.
set_source_files_properties(src/cavity/loopy/sweep.simd.cc PROPERTIES
  COMPILE_OPTIONS "-fno-builtin-memset;$<$<STREQUAL:${CMAKE_SYSTEM_PROCESSOR},x86_64>:-mprfchw>")
# Compensated sums need each product and each sum rounded by itself.
set_source_files_properties(src/cavity/gaussian/precise_residual.simd.cc PROPERTIES COMPILE_OPTIONS -ffp-contract=off)
# Eigen's dense factorisations take longer to compile than the rest of their folder.
set_source_files_properties(src/cavity/glm/normal_factor.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_compile_features(cavity PUBLIC cxx_std_20)
target_include_directories(cavity PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/src>)
target_link_libraries(cavity PRIVATE
  $<BUILD_INTERFACE:cavity_internal> CaDiCaL::CaDiCaL fmt::fmt hwy::hwy Iconv::Iconv METIS::METIS pugixml::pugixml
  TBB::tbb ZLIB::ZLIB)
if(CAVITY_CUDA AND NOT CAVITY_SANITIZE AND NOT CAVITY_FUZZ)
  include(cmake/cuda.cmake)
endif()

if(CAVITY_PROGRAM)
  cavity_sources(program_sources src/cli LIBRARY)
  add_executable(cavity_program ${program_sources})
  set_target_properties(cavity_program PROPERTIES OUTPUT_NAME cavity UNITY_BUILD_MODE GROUP)
  target_compile_definitions(cavity_program PRIVATE CAVITY_VERSION="${PROJECT_VERSION}")
  target_link_libraries(cavity_program PRIVATE cavity cavity_internal CLI11::CLI11)
endif()

if(CAVITY_TESTS)
  enable_testing()
  include(cmake/tests.cmake)
  include(cmake/gaussian_bench.cmake)
endif()
if(CAVITY_PYTHON)
  include(cmake/python.cmake)
endif()
if(CAVITY_FUZZ)
  include(cmake/fuzz.cmake)
endif()
if(PROJECT_IS_TOP_LEVEL)
  include(cmake/install.cmake)
endif()
