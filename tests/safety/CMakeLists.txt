stepprof_test_program(surface macros.cpp ranges.cpp control.cpp)
stepprof_test_program(surface_disabled macros.cpp ranges.cpp control.cpp BACKEND stepprof::headers)
target_compile_definitions(surface_disabled PRIVATE STEPPROF_DISABLE)
set_target_properties(surface_disabled PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

# These replace malloc, which the sanitizers do too.
stepprof_test_program(hot_path hot_path.cpp)
if(NOT CMAKE_CROSSCOMPILING)
  stepprof_test_program(untimely_forks untimely_forks.cpp)
  stepprof_test_program(process_state process_state.cpp)
  # Nor can the sanitizers follow a switch of stacks.
  stepprof_test_program(fibres fibres.cpp)
endif()

# One program with and without stepprof. It replaces malloc too.
if(NOT CMAKE_CROSSCOMPILING)
  add_executable(ordinary_job ordinary_job.cpp)
  target_link_libraries(ordinary_job PRIVATE stepprof::compiled)
  add_executable(ordinary_job_disabled ordinary_job.cpp)
  target_link_libraries(ordinary_job_disabled PRIVATE stepprof::headers)
  target_compile_definitions(ordinary_job_disabled PRIVATE STEPPROF_DISABLE)
  set_target_properties(ordinary_job_disabled PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
endif()

# add_hazards(NAME BACKEND [FLAGS...]): the program, a library that it links, and one that it loads.
function(add_hazards name backend)
  stepprof_test_program(${name} endings.cpp every_source.cpp forks.cpp floods.cpp libraries.cpp manners.cpp
                        queues.cpp random_program.cpp slips.cpp threads.cpp write_gate.cpp BACKEND ${backend})
  add_library(${name}_linked SHARED linked_library.cpp)
  add_library(${name}_plugin MODULE plugin.cpp)
  target_link_libraries(${name} PRIVATE ${name}_linked)
  add_dependencies(${name} ${name}_plugin)
  foreach(target ${name} ${name}_linked ${name}_plugin)
    target_link_libraries(${target} PRIVATE stepprof::headers)
    target_compile_options(${target} PRIVATE ${ARGN})
    target_link_options(${target} PRIVATE ${ARGN})
    set_target_properties(${target} PROPERTIES CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
    if(ARGN)
      # clang-tidy reads these sources in the plain build.
      set_target_properties(${target} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
    endif()
  endforeach()
endfunction()

function(add_sanitized_hazards name)
  stepprof_add_backend(${name}_backend STATIC)
  target_compile_options(${name}_backend PRIVATE ${ARGN})
  set_target_properties(${name}_backend PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  add_hazards(${name} ${name}_backend ${ARGN})
  string(REPLACE hazards ordinary_job job ${name})
  add_executable(${job} ordinary_job.cpp)
  target_link_libraries(${job} PRIVATE ${name}_backend)
  target_compile_definitions(${job} PRIVATE SANITIZED)
  target_compile_options(${job} PRIVATE ${ARGN})
  target_link_options(${job} PRIVATE ${ARGN})
  set_target_properties(${job} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
endfunction()

add_hazards(hazards stepprof::compiled)
# The sanitizers' shadow memory does not work under an emulator.
if(NOT CMAKE_CROSSCOMPILING)
  add_sanitized_hazards(hazards_asan -fsanitize=address,undefined -fno-sanitize-recover=all)
  add_sanitized_hazards(hazards_tsan -fsanitize=thread)
endif()
