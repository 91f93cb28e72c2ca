add_executable(minimal minimal.cpp)
target_link_libraries(minimal PRIVATE stepprof::compiled)
