# A project of your own that uses cavity: an installed one, or with -DCAVITY_CHECKOUT=PATH its sources.
cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES CXX)

if(CAVITY_CHECKOUT)
  add_subdirectory(${CAVITY_CHECKOUT} cavity EXCLUDE_FROM_ALL)
else()
  find_package(cavity REQUIRED)
endif()

add_executable(denoise ../denoise.cc)
# Whole, so that this also checks that every library that cavity needs comes with it.
target_link_libraries(denoise PRIVATE $<LINK_LIBRARY:WHOLE_ARCHIVE,cavity::cavity>)
