include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(config_folder ${CMAKE_INSTALL_LIBDIR}/cmake/cavity)
install(TARGETS cavity EXPORT cavity INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY src/cavity TYPE INCLUDE FILES_MATCHING PATTERN *.h PATTERN *.test.h EXCLUDE PATTERN *-inl.h EXCLUDE)
install(EXPORT cavity NAMESPACE cavity:: FILE cavity-targets.cmake DESTINATION ${config_folder})
write_basic_package_version_file(cavity-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/cavity-config.cmake cmake/FindCaDiCaL.cmake cmake/FindMETIS.cmake
  ${PROJECT_BINARY_DIR}/cavity-config-version.cmake DESTINATION ${config_folder})
if(CAVITY_PROGRAM)
  install(TARGETS cavity_program)
endif()
