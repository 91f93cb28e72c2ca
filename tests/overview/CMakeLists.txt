stepprof_test_program(loops loops.cpp pages.cpp lifecycle.cpp)
