# These tests need only the program, so a build without GoogleTest has them too.
if(NOT TARGET trainmark_cpu_backend)
  return()
endif()

# verify(NAME ARGUMENT... [ISA LIMIT] [FULL]) adds a test that runs `trainmark verify` on the CPU.
function(verify name)
  cmake_parse_arguments(PARSE_ARGV 1 arg FULL ISA "")
  add_test(NAME models/${name} COMMAND trainmark verify --device cpu ${arg_UNPARSED_ARGUMENTS})
  set(variables TRAINMARK_HOME=${CMAKE_CURRENT_BINARY_DIR}/home OMP_WAIT_POLICY=passive)
  if(arg_ISA)
    list(APPEND variables ONEDNN_MAX_CPU_ISA=${arg_ISA})
  endif()
  set_tests_properties(models/${name} PROPERTIES ENVIRONMENT "${variables}")
  if(arg_FULL)
    set_tests_properties(models/${name} PROPERTIES LABELS full TIMEOUT 3600)
  endif()
endfunction()

# Work is split by the thread count, and each instruction set has kernels of its own.
function(verify_every_way name)
  verify(${name}/1_thread --threads 1 ${ARGN})
  verify(${name}/3_threads --threads 3 ${ARGN})
  verify(${name}/16_threads --threads 16 ${ARGN})
  verify(${name}/avx2 --threads 2 ${ARGN} ISA AVX2)
  verify(${name}/sse41 --threads 2 ${ARGN} ISA SSE41)
endfunction()

# The networks' layer tables gave these values on PyTorch, at sizes that no case has.
file(GLOB odd_sizes CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/odd_sizes/*.json)
file(GLOB larger_odd_sizes CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/odd_sizes/larger/*.json)

verify(small_cases)
verify_every_way(odd_sizes --expected ${odd_sizes})
verify_every_way(small_cases FULL)
verify(larger_odd_sizes --expected ${larger_odd_sizes} FULL)
verify(all_cases --all FULL)

verify(micro/some_cases 1-micro 8-micro)
verify(micro/all_cases --suite micro FULL)

file(GLOB modern_odd_sizes CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/odd_sizes/modern/*.json)
verify(modern/small_cases --suite modern)
verify(modern/small_cases_in_bf16 --suite modern --math bf16)
verify(modern/small_cases_in_emulated_bf16 --suite modern --math bf16 ISA AVX2)
verify_every_way(modern/odd_sizes --expected ${modern_odd_sizes})
verify(modern/all_cases --suite modern --all FULL)
