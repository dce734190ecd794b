# The libFuzzer program, which dev/fuzz runs. It takes only the folders that the readers call, for one vector target,
# so the functions there that no reader reaches may call what is missing.
set(fuzzed_sources ${library_sources})
list(FILTER fuzzed_sources INCLUDE REGEX
  "/src/cavity/(base/|codes/|factors/|gaussian/symmetric_matrix|glm/(dense_view|matrix)|graph/|io/|parity/|simulate/experiment|survey/(formula|graph)\\.|syndrome/(error_model|mechanism_merger))")
list(FILTER fuzzed_sources EXCLUDE REGEX "/codes/(analysis/|.*/(checks|trellis_sweeps|turbo_pass|turbo_transfer)\\.simd)")
cavity_sources(fuzz_sources fuzz LIBRARY)
add_executable(fuzz_readers ${fuzz_sources} ${fuzzed_sources})
set_target_properties(fuzz_readers PROPERTIES UNITY_BUILD_MODE GROUP)
target_include_directories(fuzz_readers PRIVATE src)
target_compile_definitions(fuzz_readers PRIVATE HWY_COMPILE_ONLY_STATIC FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
  _GLIBCXX_ASSERTIONS CAVITY_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
set(sanitizers -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all)
target_compile_options(fuzz_readers PRIVATE ${sanitizers} -O1 -g1 -ffunction-sections -Wno-deprecated-declarations
  -Wno-ignored-optimization-argument)
target_link_options(fuzz_readers PRIVATE ${sanitizers} -no-pie -Wl,--unresolved-symbols=ignore-all)
target_link_libraries(fuzz_readers PRIVATE cavity_internal pugixml::pugixml TBB::tbb ZLIB::ZLIB)
