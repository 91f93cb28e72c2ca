find_package(GTest REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)
add_executable(unit_tests ${sources})
target_link_libraries(unit_tests PRIVATE stepprof::compiled stepprof_xplane_proto GTest::gmock GTest::gtest_main)
# Nearly all the time goes into the headers, so they are read once for many files.
set_target_properties(unit_tests PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 12)
add_test(NAME unit_tests COMMAND unit_tests)
