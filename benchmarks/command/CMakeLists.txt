add_executable(command_events events.cpp)
target_link_libraries(command_events PRIVATE stepprof::compiled)
