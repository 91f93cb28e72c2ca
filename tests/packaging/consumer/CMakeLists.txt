# Someone else's project. It knows stepprof only as an installed package or, given a URL, as a git repository.
cmake_minimum_required(VERSION 3.22)
project(consumer LANGUAGES CXX)

if(GIT_URL)
  include(FetchContent)
  FetchContent_Declare(stepprof GIT_REPOSITORY ${GIT_URL} GIT_TAG main)
  FetchContent_MakeAvailable(stepprof)
else()
  find_package(stepprof 0.1 REQUIRED)
endif()

# As system headers, stepprof's would be spared the warnings.
set(CMAKE_NO_SYSTEM_FROM_IMPORTED ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)

add_library(model SHARED model.cpp)
target_link_libraries(model PRIVATE stepprof::stepprof)

if(AS_PLUGIN)
  add_library(train MODULE train.cpp)
  target_compile_definitions(train PRIVATE AS_PLUGIN)
  add_executable(host host.cpp)
  target_link_libraries(host PRIVATE stepprof::stepprof)
else()
  add_executable(train train.cpp)
endif()
target_link_libraries(train PRIVATE model ${STEPPROF_TARGET})
