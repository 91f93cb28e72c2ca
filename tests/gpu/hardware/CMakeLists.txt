# Each program is built twice: for a real GPU, and as NAME_rehearsal for the scripted one.
set(example ${PROJECT_SOURCE_DIR}/examples/cuda)
set(benchmark ${PROJECT_SOURCE_DIR}/benchmarks/gpu)
if(NOT TARGET cuda_mlp OR NOT TARGET gpu_overhead)
  message(STATUS "The tests for a real GPU will be skipped: they need the CUDA example and the GPU benchmark")
  return()
endif()
include(${example}/EnableCuda.cmake)
include_directories(${example} ${benchmark})
include_directories(SYSTEM ${CUDAToolkit_INCLUDE_DIRS})

stepprof_test_program(cuda_loops cuda_loops.cpp)
target_link_libraries(cuda_loops PRIVATE gpu_spin)

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${example}/kernels.cu)
file(READ ${example}/kernels.cu kernels)
string(REGEX REPLACE "([a-z_]+)<<<([^>]*)>>>" "standin::on_cpu(\"\\1\", \\1, \\2)" kernels "${kernels}")
file(CONFIGURE OUTPUT kernels_on_cpu.cpp CONTENT "#include <gpu/hardware/cpu_runtime.hpp>\n@kernels@" @ONLY)

add_library(cpu_runtime OBJECT cpu_runtime.cpp)
# The matrix products are computed for real.
target_compile_options(cpu_runtime PRIVATE -O1)

stepprof_test_program(cuda_loops_rehearsal cuda_loops.cpp)
add_executable(cuda_mlp_rehearsal ${example}/main.cpp ${CMAKE_CURRENT_BINARY_DIR}/kernels_on_cpu.cpp)
add_executable(gpu_overhead_rehearsal ${benchmark}/overhead.cpp)
foreach(program cuda_loops_rehearsal cuda_mlp_rehearsal gpu_overhead_rehearsal)
  target_link_libraries(${program} PRIVATE stepprof::compiled cpu_runtime)
  set_target_properties(${program} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
endforeach()
