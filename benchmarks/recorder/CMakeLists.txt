find_package(benchmark REQUIRED)

add_library(benchmark_library SHARED library.cpp)
target_link_libraries(benchmark_library PRIVATE stepprof::headers)

# What each program that times scopes.cpp needs.
add_library(scope_timing INTERFACE)
target_link_libraries(scope_timing INTERFACE stepprof_xplane_proto benchmark_library benchmark::benchmark_main)
# A loop of four instructions takes twice as long if it happens to straddle a cache line.
target_compile_options(scope_timing INTERFACE -falign-functions=64 -falign-loops=64)

add_executable(recorder_benchmarks capture.cpp scopes.cpp peers.cpp to_file.cpp writer.cpp floods.cpp)
target_link_libraries(recorder_benchmarks PRIVATE stepprof::compiled scope_timing)
set_target_properties(recorder_benchmarks PROPERTIES UNITY_BUILD ON)

# It compiles the back end once more, which a build for tests has no use for.
if(NOT STEPPROF_BUILD_TESTS)
  add_executable(header_only_benchmarks capture.cpp scopes.cpp to_file.cpp)
  target_link_libraries(header_only_benchmarks PRIVATE stepprof::headers scope_timing)
  set_target_properties(header_only_benchmarks PROPERTIES UNITY_BUILD ON)
  target_compile_options(header_only_benchmarks PRIVATE -O2)
endif()

find_package(CUDAToolkit QUIET)
if(CUDAToolkit_FOUND)
  target_include_directories(recorder_benchmarks SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
endif()
