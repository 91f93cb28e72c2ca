set(stepprof_cxx_libraries ${CMAKE_CXX_IMPLICIT_LINK_LIBRARIES})
list(FILTER stepprof_cxx_libraries INCLUDE REGEX "^(stdc\\+\\+|c\\+\\+|m)$")

# stepprof_add_backend(NAME [STATIC|SHARED]): the back end as a library. Tests make variants of it, such as sanitized.
function(stepprof_add_backend name)
  add_library(${name} ${ARGN} ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/compiled.cpp)
  target_link_libraries(${name} PUBLIC stepprof)
  target_compile_definitions(${name} PUBLIC STEPPROF_COMPILED)
  # A project that knows only C links without C++'s own libraries.
  target_link_libraries(${name} INTERFACE "$<$<LINK_LANGUAGE:C>:${stepprof_cxx_libraries}>")
  set_target_properties(${name} PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden
                                           VISIBILITY_INLINES_HIDDEN "${UNIX}")
endfunction()
