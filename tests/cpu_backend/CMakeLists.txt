if(NOT TARGET trainmark_cpu_backend)
  return()
endif()

add_executable(cpu_backend_test backend_under_test.cpp conv_algorithms_test.cpp threads_test.cpp)
trainmark_join_sources(cpu_backend_test)
target_link_libraries(cpu_backend_test PRIVATE trainmark_op_tests trainmark_cpu_backend
                                               GTest::gtest_main)
target_compile_options(cpu_backend_test PRIVATE -O0)

add_executable(cpu_loads_test cpu_loads_test.cpp)
target_link_libraries(cpu_loads_test PRIVATE trainmark_cpu_backend GTest::gtest_main)
target_compile_options(cpu_loads_test PRIVATE -O0)
add_test(NAME cpu_backend/loads COMMAND cpu_loads_test --gtest_brief=1)
set_tests_properties(cpu_backend/loads PROPERTIES ENVIRONMENT OMP_WAIT_POLICY=passive)

# Work is split by the thread count, and each instruction set has kernels of its own.
function(cpu_op_tests name threads)
  add_test(NAME cpu_backend/${name} COMMAND cpu_backend_test --gtest_brief=1)
  set(variables TRAINMARK_TEST_THREADS=${threads} OMP_WAIT_POLICY=passive ${ARGN})
  set_tests_properties(cpu_backend/${name} PROPERTIES ENVIRONMENT "${variables}")
endfunction()
cpu_op_tests(1_thread 1)
cpu_op_tests(3_threads 3 TRAINMARK_TEST_HYBRID=1 TRAINMARK_TEST_AVOID_ONEDNN=1)
cpu_op_tests(16_threads 16)
cpu_op_tests(avx2 2 ONEDNN_MAX_CPU_ISA=AVX2)
cpu_op_tests(sse41 1 ONEDNN_MAX_CPU_ISA=SSE41)

# No setting of OpenMP's may change the maths. These tests reach oneDNN and the threads' own memory.
set(some "Threads.*:*StridesAndDilations:*FewChannels:*Resize:*DiagonalLstm:*Attention")
function(odd_openmp_tests name)
  add_test(NAME cpu_backend/openmp_${name}
           COMMAND cpu_backend_test --gtest_brief=1 --gtest_filter=${some})
  add_test(NAME cpu_backend/openmp_${name}_all COMMAND cpu_backend_test --gtest_brief=1)
  set(variables TRAINMARK_TEST_THREADS=3 OMP_WAIT_POLICY=passive ${ARGN})
  set_tests_properties(cpu_backend/openmp_${name} cpu_backend/openmp_${name}_all
                       PROPERTIES ENVIRONMENT "${variables}")
  set_tests_properties(cpu_backend/openmp_${name}_all PROPERTIES LABELS full)
endfunction()
odd_openmp_tests(fewer_inside OMP_NUM_THREADS=2,1)
odd_openmp_tests(more_inside OMP_NUM_THREADS=1,8 OMP_MAX_ACTIVE_LEVELS=4 OMP_DYNAMIC=true)
odd_openmp_tests(thread_limit OMP_THREAD_LIMIT=2 OMP_PROC_BIND=master)
odd_openmp_tests(no_active_level OMP_MAX_ACTIVE_LEVELS=0)
