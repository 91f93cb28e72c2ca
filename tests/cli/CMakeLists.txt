stepprof_test_program(cli_loops loops.cpp)

add_library(cli_machine SHARED machine.cpp)
set_target_properties(cli_machine PROPERTIES OUTPUT_NAME cuda SOVERSION 1
                                             LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin/cli_machine)

if(STEPPROF_BUILD_TOOLS)
  add_executable(gate_simulation gate_simulation.cpp ${PROJECT_SOURCE_DIR}/tools/diff/change.cpp)
  target_include_directories(gate_simulation PRIVATE ${PROJECT_SOURCE_DIR}/tools)
  target_link_libraries(gate_simulation PRIVATE stepprof::headers)
  # Its tables must not depend on whether the processor fuses a multiplication with an addition.
  target_compile_options(gate_simulation PRIVATE -ffp-contract=off)
endif()
