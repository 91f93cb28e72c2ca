file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)
if(CMAKE_CROSSCOMPILING)
  # The distribution has GoogleTest's sources, but no libprotobuf for another processor.
  list(FILTER sources EXCLUDE REGEX "(wire|protobuf_text)_test")
  add_subdirectory(/usr/src/googletest googletest EXCLUDE_FROM_ALL)
  foreach(library gtest gtest_main gmock)
    target_compile_options(${library} PRIVATE -w)
  endforeach()
  set(libraries gmock gtest_main)
else()
  find_package(GTest REQUIRED)
  set(libraries stepprof_xplane_proto GTest::gmock GTest::gtest_main)
endif()

add_executable(unit_tests ${sources})
target_link_libraries(unit_tests PRIVATE stepprof::compiled ${libraries})
# Nearly all the time goes into the headers, so they are read once for many files.
set_target_properties(unit_tests PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
add_test(NAME unit_tests COMMAND unit_tests)
