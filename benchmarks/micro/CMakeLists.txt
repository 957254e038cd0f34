find_package(benchmark QUIET)
if(NOT benchmark_FOUND OR CMAKE_CROSSCOMPILING OR WIN32)
  message(STATUS "Building without trainmark-micro, which needs Google Benchmark")
  return()
endif()

# The program's main is in tools/dev/micro.
trainmark_library(micro trainmark_benchmarks benchmark::benchmark)
