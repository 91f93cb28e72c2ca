# Built only against the installation of Tracy's client that Tracy_ROOT names.
if(NOT Tracy_ROOT)
  return()
endif()

find_package(Tracy REQUIRED)
add_executable(tracy_benchmarks tracy.cpp ../recorder/capture.cpp ../recorder/to_file.cpp ../recorder/scopes.cpp)
target_link_libraries(tracy_benchmarks PRIVATE stepprof::compiled scope_timing Tracy::TracyClient)
