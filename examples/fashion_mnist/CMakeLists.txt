find_package(Eigen3 3.4 QUIET NO_MODULE)
find_package(ZLIB QUIET)
if(NOT Eigen3_FOUND OR NOT ZLIB_FOUND)
  message(STATUS "Skipping the fashion_mnist example: it needs Eigen 3.4 and zlib (libeigen3-dev, zlib1g-dev)")
  return()
endif()

add_executable(fashion_mnist main.cpp)
target_link_libraries(fashion_mnist PRIVATE stepprof::compiled Eigen3::Eigen ZLIB::ZLIB)
