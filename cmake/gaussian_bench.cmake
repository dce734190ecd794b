# The two libraries that bench/gaussian.py builds and loads. Only the peers' one links CHOLMOD, which is under the GPL.
add_library(bench_gaussian_own MODULE EXCLUDE_FROM_ALL bench/_gaussian_own.cc)
target_link_libraries(bench_gaussian_own PRIVATE cavity)

find_path(CHOLMOD_INCLUDE_DIR cholmod.h PATH_SUFFIXES suitesparse)
find_library(CHOLMOD_LIBRARY cholmod)
if(CHOLMOD_INCLUDE_DIR AND CHOLMOD_LIBRARY)
  add_library(bench_gaussian_peers MODULE EXCLUDE_FROM_ALL bench/_gaussian_peers.cc)
  target_compile_options(bench_gaussian_peers PRIVATE -march=native -Wno-maybe-uninitialized) # Eigen at its best.
  target_include_directories(bench_gaussian_peers SYSTEM PRIVATE ${CHOLMOD_INCLUDE_DIR})
  target_link_libraries(bench_gaussian_peers PRIVATE Eigen3::Eigen ${CHOLMOD_LIBRARY})
endif()
