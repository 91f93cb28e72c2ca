# The relocatable package that find_package(stepprof) reads.
include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/stepprof)
install(DIRECTORY include/ TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)
install(TARGETS stepprof stepprof_compiled EXPORT stepprof)
install(EXPORT stepprof NAMESPACE stepprof:: FILE stepprofTargets.cmake DESTINATION ${package_dir})

# No release breaks a program written for an earlier one.
write_basic_package_version_file(stepprofConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/stepprofConfig.cmake ${PROJECT_BINARY_DIR}/stepprofConfigVersion.cmake DESTINATION ${package_dir})
