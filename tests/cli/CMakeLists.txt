stepprof_test_program(cli_loops loops.cpp)

add_library(cli_machine SHARED machine.cpp)
set_target_properties(cli_machine PROPERTIES OUTPUT_NAME cuda SOVERSION 1
                                             LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin/cli_machine)
