# Programs with NVIDIA's own NVTX headers. Only nvtx_with_macros and every_way know of stepprof.
if(NOT TARGET stepprof_receiver OR NOT STEPPROF_NVTX_INCLUDE)
  message(STATUS "No stepprof command, or no NVTX headers: the tests of `stepprof run` will be skipped")
  return()
endif()
enable_language(C)
set(CMAKE_C_STANDARD 99)
include_directories(SYSTEM ${STEPPROF_NVTX_INCLUDE})
link_libraries(Threads::Threads ${CMAKE_DL_LIBS})

add_library(nvtx_plugin SHARED plugin.c)
add_executable(nvtx_c ranges.c)
target_link_libraries(nvtx_c PRIVATE nvtx_plugin)
add_executable(nvtx_script script.c)

stepprof_test_program(nvtx_cpp ranges.cpp abi_check.cpp BACKEND Threads::Threads)
target_include_directories(nvtx_cpp PRIVATE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/tools)

add_executable(nvtx_with_macros with_macros.cpp)
target_link_libraries(nvtx_with_macros PRIVATE stepprof::compiled)
stepprof_test_program(every_way every_way.cpp)
