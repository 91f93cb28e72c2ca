include(EnableCuda.cmake)
if(NOT has_nvcc OR NOT TARGET CUDA::cublas)
  message(STATUS "Skipping the cuda_mlp example: it needs nvcc and cuBLAS, 11.8 or later")
  return()
endif()

add_executable(cuda_mlp main.cpp kernels.cu)
target_link_libraries(cuda_mlp PRIVATE stepprof::compiled CUDA::cublas CUDA::cudart_static)
