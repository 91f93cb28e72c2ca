# Prints the version that the macros give, and the one that find_package() found. A request for an older one is met.
cmake_minimum_required(VERSION 3.22)
project(version LANGUAGES C CXX)
find_package(stepprof 0.1 REQUIRED)

add_executable(version main.c)
target_link_libraries(version PRIVATE stepprof::headers)
target_compile_definitions(version PRIVATE FOUND_VERSION="${stepprof_VERSION}")
