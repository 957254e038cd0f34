if(NOT TRAINMARK_HAS_CUDA OR CMAKE_CROSSCOMPILING)
  return()
endif()

add_library(trainmark_gpu_estimate STATIC estimate.cpp timeline.cpp tracing_stream.cpp)
target_link_libraries(trainmark_gpu_estimate PUBLIC trainmark_benchmarks trainmark_cuda_headers)
trainmark_join_sources(trainmark_gpu_estimate)
add_executable(trainmark-gpu-estimate main.cpp)
target_link_libraries(trainmark-gpu-estimate PRIVATE trainmark_gpu_estimate)
