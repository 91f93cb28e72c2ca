stepprof_test_program(loops loops.cpp)
