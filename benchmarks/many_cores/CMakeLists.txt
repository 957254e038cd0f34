if(TARGET trainmark_cpu_backend)
  # The program's main is in tools/dev/many_cores.
  trainmark_library(many_cores trainmark_benchmarks)
endif()
