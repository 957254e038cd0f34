if(TARGET trainmark_cpu_backend)
  add_executable(trainmark-speedup main.cpp side.cpp)
  target_link_libraries(trainmark-speedup PRIVATE trainmark_benchmarks trainmark_command)
endif()
