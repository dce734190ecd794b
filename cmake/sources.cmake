# Lists the sources under `folder` that have a role: LIBRARY (x.cc), CUDA (x.cuda.cc), TEST (x.test.cc) or
# PERF (x.perf.cc).
#
# A unity build joins each folder's sources, which keeps the sanitizer build and the linter quick.
# Files named x.simd.cc include themselves once per vector target, so they stay apart.
function(cavity_sources result folder role)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${folder}/*.cc)
  if(role STREQUAL LIBRARY)
    list(FILTER sources EXCLUDE REGEX "\\.(cuda|test|perf)\\.cc$")
  else()
    string(TOLOWER ${role} suffix)
    list(FILTER sources INCLUDE REGEX "\\.${suffix}\\.cc$")
  endif()
  foreach(source IN LISTS sources)
    if(NOT source MATCHES "\\.simd\\.")
      cmake_path(GET source PARENT_PATH parent)
      cmake_path(GET parent FILENAME group)
      set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
    endif()
  endforeach()
  set(${result} ${sources} PARENT_SCOPE)
endfunction()
