# stepprof_add_backend(NAME [STATIC|SHARED]): the back end as a library. Tests make variants of it, such as sanitized.
function(stepprof_add_backend name)
  add_library(${name} ${ARGN} ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/compiled.cpp)
  target_link_libraries(${name} PUBLIC stepprof)
  target_compile_definitions(${name} PUBLIC STEPPROF_COMPILED)
  set_target_properties(${name} PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden
                                           VISIBILITY_INLINES_HIDDEN ON)
endfunction()
