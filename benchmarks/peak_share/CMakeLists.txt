if(TARGET trainmark_cpu_backend)
  add_executable(trainmark-peak-share main.cpp)
  target_link_libraries(trainmark-peak-share PRIVATE trainmark_benchmarks)
endif()
