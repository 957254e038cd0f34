if(NOT TRAINMARK_HAS_CUDA)
  trainmark_skipped_tests(gpu_backend/all "${no_toolkit}")
  return()
endif()

# It takes NVIDIA's libraries from the loader's path, so the same program tests a real card. The
# suites with Standin in their name need the stand-ins.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_executable(gpu_backend_test ${sources})
target_link_libraries(gpu_backend_test PRIVATE trainmark_op_tests trainmark_gpu_estimate
                      trainmark_sandbox trainmark_cuda_headers GTest::gmock GTest::gtest_main)
trainmark_join_sources(gpu_backend_test)
target_compile_options(gpu_backend_test PRIVATE -O0)

if(NOT LINUX OR NOT CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  trainmark_skipped_tests(gpu_backend/all "ctest runs them only on x86-64 Linux")
  return()
endif()

# A build on Windows compiles the kernels this way.
include(${PROJECT_SOURCE_DIR}/cmake/fatbin.cmake)
trainmark_fatbin_by_nvrtc(${CMAKE_CURRENT_BINARY_DIR}/nvrtc.fatbin 75)
add_custom_target(nvrtc_fatbin DEPENDS nvrtc.fatbin)
add_test(NAME gpu_backend/nvrtc_compiles_the_kernels
         COMMAND ${CMAKE_COMMAND} --build ${PROJECT_BINARY_DIR} --target nvrtc_fatbin)
set_tests_properties(gpu_backend/nvrtc_compiles_the_kernels PROPERTIES LABELS full RUN_SERIAL ON)
add_dependencies(gpu_backend_test standins)

# on_standins(NAME FILTER [VARIABLE=VALUE...]) adds a test, which fails if nothing in it passes.
function(on_standins name filter)
  add_test(NAME gpu_backend/${name}
           COMMAND gpu_backend_test --gtest_brief=1 --gtest_filter=${filter})
  set(variables LD_LIBRARY_PATH=${PROJECT_BINARY_DIR}/standins TRAINMARK_STANDIN_CARDS=9.0
                TRAINMARK_STANDIN_PLANNER=simple ${ARGN})
  set_tests_properties(gpu_backend/${name} PROPERTIES ENVIRONMENT "${variables}"
                       FAIL_REGULAR_EXPRESSION "PASSED  . 0 tests")
endfunction()

set(ops "*Ops.*:Networks.*")
set(untuned TRAINMARK_GPU_UNTUNED=1)
on_standins(host_side "-${ops}:*Planning*")
on_standins(ops ${ops} ${untuned})
on_standins(ops_reversed_in_tf32 ${ops} ${untuned} TRAINMARK_TEST_MATH=tf32
            TRAINMARK_STANDIN_ORDER=reverse TRAINMARK_STANDIN_MULTIPROCESSORS=40)
on_standins(eager "Networks.*" ${untuned} TRAINMARK_GPU_EAGER=1)

if(TRAINMARK_CUDNN_LIBRARY)
  set(real TRAINMARK_STANDIN_PLANNER=real)
  on_standins(planning "*Planning.SomeTests*" ${real})
  on_standins(planning_all "*Planning.AllTests*" ${real})
  on_standins(ops_tuned ${ops} ${real})
  set_tests_properties(gpu_backend/planning_all gpu_backend/ops_tuned PROPERTIES LABELS full)
else()
  foreach(name planning planning_all ops_tuned)
    trainmark_skipped_tests(gpu_backend/${name} "the real cuDNN library was not found")
  endforeach()
endif()
