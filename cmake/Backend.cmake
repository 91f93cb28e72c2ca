# The back end as a library of one source file. The installed package includes this too, in the user's project.

# The libraries that a C++ compiler links by itself, and a C compiler does not.
function(_stepprof_cxx_libraries result)
  set(libraries ${CMAKE_CXX_IMPLICIT_LINK_LIBRARIES})
  list(FILTER libraries INCLUDE REGEX "^(stdc\\+\\+|c\\+\\+|m)$")
  set(${result} ${libraries} PARENT_SCOPE)
endfunction()

# Further arguments go to add_library().
function(_stepprof_add_library name)
  add_library(${name} ${ARGN} ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/compiled.cpp)
  set_target_properties(${name} PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden
                                           VISIBILITY_INLINES_HIDDEN "${UNIX}")
  # A folder that knows only C links without C++'s libraries, and must still be able to check cxx_std_17.
  _stepprof_cxx_libraries(libraries)
  target_link_libraries(${name} INTERFACE "$<$<LINK_LANGUAGE:C>:${libraries}>")
  set(CMAKE_CXX_COMPILE_FEATURES "${CMAKE_CXX_COMPILE_FEATURES}" CACHE INTERNAL "")
endfunction()

# The library behind stepprof::stepprof. It is built once, with the flags of the current folder, if a target links it.
function(_stepprof_add_users_backend name)
  _stepprof_add_library(${name} STATIC EXCLUDE_FROM_ALL)
  target_compile_definitions(${name} PRIVATE STEPPROF_COMPILED STEPPROF_DETAIL_HIDDEN_ENTRIES
                                     INTERFACE STEPPROF_DETAIL_LINKED)
  # With link-time optimisation, each edit of the user's would compile the back end again. Nor is it theirs to lint.
  target_compile_options(${name} PRIVATE -fno-lto)
  # glibc never unloads a library that has one of g++'s unique symbols.
  if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_EXECUTABLE_FORMAT STREQUAL ELF)
    target_compile_options(${name} PRIVATE -fno-gnu-unique)
  endif()
  set_target_properties(${name} PROPERTIES OUTPUT_NAME stepprof_backend CXX_CLANG_TIDY "" CXX_CPPCHECK ""
                                           CXX_CPPLINT "" CXX_INCLUDE_WHAT_YOU_USE "")

  # All folders share this library, so only STEPPROF_DISABLE for the whole project may leave it empty.
  get_directory_property(project_definitions DIRECTORY ${CMAKE_SOURCE_DIR} COMPILE_DEFINITIONS)
  get_directory_property(project_flags DIRECTORY ${CMAKE_SOURCE_DIR} DEFINITION CMAKE_CXX_FLAGS)
  if(NOT CMAKE_CURRENT_SOURCE_DIR STREQUAL CMAKE_SOURCE_DIR
     AND NOT "${project_definitions} ${project_flags}" MATCHES "STEPPROF_DISABLE")
    target_compile_options(${name} PRIVATE -USTEPPROF_DISABLE)
  endif()
endfunction()
