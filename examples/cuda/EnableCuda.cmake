# Enables CUDA in the folder that includes this, and sets has_nvcc.
include(CheckLanguage)
check_language(CUDA)
set(has_nvcc OFF)
if(CMAKE_CUDA_COMPILER)
  # One architecture keeps the build short. Its PTX comes too, which the driver compiles for any newer GPU.
  if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
    set(CMAKE_CUDA_ARCHITECTURES 75 CACHE STRING "CUDA architectures")
  endif()
  enable_language(CUDA)
  find_package(CUDAToolkit 11.8 QUIET)
  set(has_nvcc ${CUDAToolkit_FOUND})
  set(CMAKE_CUDA_STANDARD 17)
endif()
