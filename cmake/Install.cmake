# The relocatable package, for find_package(stepprof) and for pkg-config.
include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/stepprof)
install(DIRECTORY include/ TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)
install(TARGETS stepprof stepprof_compiled EXPORT stepprof)
install(EXPORT stepprof NAMESPACE stepprof:: FILE stepprofTargets.cmake DESTINATION ${package_dir})

# No release breaks a program written for an earlier one.
write_basic_package_version_file(stepprofConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/stepprofConfig.cmake ${PROJECT_BINARY_DIR}/stepprofConfigVersion.cmake DESTINATION ${package_dir})

file(RELATIVE_PATH pc_to_prefix ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
file(RELATIVE_PATH pc_include_dir ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
string(JOIN " -l" pc_libraries ${stepprof_cxx_libraries} ${CMAKE_DL_LIBS})
configure_file(cmake/stepprof.pc.in stepprof.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/stepprof.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
