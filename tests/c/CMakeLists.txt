enable_language(C)
set(CMAKE_C_STANDARD 99)
set(CMAKE_C_EXTENSIONS OFF)
add_compile_options($<$<COMPILE_LANGUAGE:C>:-pedantic-errors$<SEMICOLON>-Wstrict-prototypes>)
add_compile_definitions($<$<COMPILE_LANGUAGE:C>:_POSIX_C_SOURCE=200809L>)

add_executable(c_calls calls.c)
target_link_libraries(c_calls PRIVATE stepprof::compiled)

# It must link with no library at all.
add_executable(c_disabled consumer/train.c)
target_include_directories(c_disabled PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_compile_definitions(c_disabled PRIVATE STEPPROF_DISABLE)

add_executable(c_with_cpp mixed_main.c mixed_model.cpp)
target_link_libraries(c_with_cpp PRIVATE stepprof::compiled)
