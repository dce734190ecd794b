# One test program per folder (test_graph, test_io, ...) and, on request, one benchmark program (perf_graph, ...).
find_package(GTest REQUIRED)
find_package(benchmark REQUIRED)

add_library(cavity_testing INTERFACE)
target_link_libraries(cavity_testing INTERFACE cavity cavity_internal ZLIB::ZLIB)
target_compile_definitions(cavity_testing INTERFACE CAVITY_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

add_custom_target(cavity_tests)
file(GLOB folders RELATIVE ${PROJECT_SOURCE_DIR}/src/cavity CONFIGURE_DEPENDS src/cavity/*)
foreach(folder IN LISTS folders)
  cavity_sources(tests src/cavity/${folder} TEST)
  if(tests)
    add_executable(test_${folder} ${tests})
    set_target_properties(test_${folder} PROPERTIES UNITY_BUILD_MODE GROUP)
    target_compile_options(test_${folder} PRIVATE -Og) # Quick to compile.
    add_dependencies(cavity_tests test_${folder})
    target_link_libraries(test_${folder} PRIVATE cavity_testing GTest::gmock GTest::gtest_main)
    add_test(NAME ${folder} COMMAND test_${folder} --gtest_brief=1)
  endif()
  cavity_sources(benchmarks src/cavity/${folder} PERF)
  if(benchmarks)
    add_executable(perf_${folder} EXCLUDE_FROM_ALL ${benchmarks})
    set_target_properties(perf_${folder} PROPERTIES UNITY_BUILD_MODE GROUP)
    target_link_libraries(perf_${folder} PRIVATE cavity_testing benchmark::benchmark_main)
  endif()
endforeach()

add_executable(example_denoise examples/denoise.cc)
target_link_libraries(example_denoise PRIVATE cavity)
add_dependencies(cavity_tests example_denoise)
add_test(NAME example_denoise COMMAND example_denoise)

# Only compiled, and so linted: `make fuzz` links and runs it.
cavity_sources(fuzz_sources fuzz LIBRARY)
add_library(fuzz_objects OBJECT ${fuzz_sources})
set_target_properties(fuzz_objects PROPERTIES UNITY_BUILD_MODE GROUP)
target_compile_options(fuzz_objects PRIVATE -O0)
target_link_libraries(fuzz_objects PRIVATE cavity_testing)
