# The three targets that a user links. None depends on another, so a parent project can export any one of them alone.
find_package(Threads REQUIRED)
include(${CMAKE_CURRENT_LIST_DIR}/Backend.cmake)

function(stepprof_use_headers target scope)
  target_include_directories(${target} ${scope} $<BUILD_INTERFACE:${stepprof_SOURCE_DIR}/include>
                                                $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  target_compile_features(${target} ${scope} cxx_std_17)
  target_link_libraries(${target} ${scope} Threads::Threads ${CMAKE_DL_LIBS})
endfunction()

# stepprof_add_backend(NAME [STATIC|SHARED]): stepprof::compiled, or a variant of it for tests, such as a sanitized one.
function(stepprof_add_backend name)
  _stepprof_add_library(${name} ${ARGN})
  stepprof_use_headers(${name} PUBLIC)
  target_compile_definitions(${name} PUBLIC STEPPROF_COMPILED)
endfunction()

add_library(stepprof_headers INTERFACE)
add_library(stepprof::headers ALIAS stepprof_headers)
stepprof_use_headers(stepprof_headers INTERFACE)
set_target_properties(stepprof_headers PROPERTIES EXPORT_NAME headers)

_stepprof_add_users_backend(stepprof)
add_library(stepprof::stepprof ALIAS stepprof)
stepprof_use_headers(stepprof PUBLIC)

stepprof_add_backend(stepprof_compiled)
add_library(stepprof::compiled ALIAS stepprof_compiled)
set_target_properties(stepprof_compiled PROPERTIES OUTPUT_NAME stepprof EXPORT_NAME compiled)
# A program inlines the hot path of the release that it was built with, and that can change in each minor release.
set_target_properties(stepprof_compiled PROPERTIES VERSION ${PROJECT_VERSION}
                                                   SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
if(NOT PROJECT_IS_TOP_LEVEL)
  set_target_properties(stepprof_compiled PROPERTIES EXCLUDE_FROM_ALL ON)
endif()
