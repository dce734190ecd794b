# The GPU back end: kernels (x.cu) and the host code that needs the CUDA runtime (x.cuda.cc).
# The runtime is linked statically, so the result starts on a machine with no toolkit and no driver.
if(CAVITY_CUDA STREQUAL AUTO)
  find_package(CUDAToolkit 12.0 QUIET)
else()
  find_package(CUDAToolkit 12.0 REQUIRED)
endif()
if(NOT CUDAToolkit_FOUND)
  return()
endif()

if(NOT CMAKE_CUDA_COMPILER)
  set(CMAKE_CUDA_COMPILER ${CUDAToolkit_NVCC_EXECUTABLE})
endif()
if(NOT CMAKE_CUDA_HOST_COMPILER)
  set(CMAKE_CUDA_HOST_COMPILER ${CMAKE_CXX_COMPILER})
endif()
if(NOT CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  set(CMAKE_CUDA_ARCHITECTURES 80-virtual 90-real) # For other cards than Hopper, the driver compiles the former.
endif()
enable_language(CUDA)
set(cavity_has_cuda ON)

cavity_sources(cuda_host_sources src/cavity CUDA)
file(GLOB_RECURSE kernels CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/cavity/*.cu)
# The kernels are a target apart, since CMake 3.25.0 and 3.25.1 cannot ask nvcc for C++20 themselves.
add_library(cavity_kernels OBJECT ${kernels})
set_target_properties(cavity_kernels PROPERTIES CUDA_VISIBILITY_PRESET hidden UNITY_BUILD OFF)
# Diagnostic 1675 is about the pragmas that headers address to g++.
target_compile_options(cavity_kernels PRIVATE -std=c++20 --expt-relaxed-constexpr -diag-suppress=1675)
target_include_directories(cavity_kernels PRIVATE ${PROJECT_SOURCE_DIR}/src)

target_sources(cavity PRIVATE ${cuda_host_sources} $<TARGET_OBJECTS:cavity_kernels>)
target_link_libraries(cavity PRIVATE CUDA::cudart_static)
target_compile_definitions(cavity_internal INTERFACE CAVITY_CUDA)
