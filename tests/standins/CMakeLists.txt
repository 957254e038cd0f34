# Builds stand-ins for NVIDIA's libraries, in the folder TRAINMARK_STANDINS. The target `standins`
# builds them all. docs/gpu-testing.md describes them.
if(NOT TRAINMARK_HAS_CUDA OR NOT CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  if(TRAINMARK_TESTS AND TRAINMARK_HAS_CUDA)
    trainmark_skipped_tests(standins/all "the stand-ins need GCC on x86-64")
  elseif(TRAINMARK_TESTS)
    trainmark_skipped_tests(standins/all "${no_toolkit}")
  endif()
  return()
endif()

set(TRAINMARK_STANDINS ${PROJECT_BINARY_DIR}/standins CACHE INTERNAL "")
add_custom_target(standins)

# standin_library(TARGET LINUX_FILE WINDOWS_FILE SOURCE...) adds one of the libraries.
function(standin_library target linux_file windows_file)
  add_library(${target} SHARED ${ARGN})
  set(file $<IF:$<PLATFORM_ID:Windows>,${windows_file},${linux_file}>)
  set_target_properties(${target} PROPERTIES PREFIX "" SUFFIX "" OUTPUT_NAME ${file}
                        LIBRARY_OUTPUT_DIRECTORY ${TRAINMARK_STANDINS}
                        RUNTIME_OUTPUT_DIRECTORY ${TRAINMARK_STANDINS})
  target_link_libraries(${target} PRIVATE trainmark_cuda_headers)
  if(NOT target STREQUAL standin_core)
    target_link_libraries(${target} PRIVATE standin_core)
  endif()
  if(LINUX)
    # The real cuDNN, loaded beside its stand-in, has the same symbols.
    target_link_options(${target} PRIVATE -Wl,-Bsymbolic)
  endif()
  add_dependencies(standins ${target})
endfunction()

# This library is the simulated device, which the others share.
set(kernels emulator/product_kernels.cpp emulator/probe_kernels.cpp)
standin_library(standin_core libtrainmark_standin.so trainmark_standin.dll
  common/conditions.cpp common/entry.cpp common/models.cpp common/settings.cpp common/switches.cpp
  common/system_$<IF:$<PLATFORM_ID:Windows>,windows,posix>.cpp
  driver/backlog.cpp driver/formulas.cpp driver/load_kernels.cpp driver/memory.cpp driver/state.cpp
  driver/timeline.cpp driver/work_graph.cpp emulator/emulator.cpp ${kernels}
  maths/images.cpp maths/gemm.cpp maths/product_formula.cpp)
target_compile_options(standin_core PRIVATE -fno-semantic-interposition
  # MinGW does not align the stack for AVX.
  $<$<PLATFORM_ID:Windows>:-Wa,-muse-unaligned-vector-move>)
set_source_files_properties(
  emulator/emulator.cpp maths/images.cpp maths/gemm.cpp maths/product_formula.cpp
  driver/load_kernels.cpp cudnn/attention.cpp cudnn/execution.cpp cublas/lt_calls.cpp
  PROPERTIES COMPILE_OPTIONS "-O3;-ffp-contract=fast;-fno-trapping-math")
set_source_files_properties(${kernels} PROPERTIES COMPILE_OPTIONS
  "-O3;-fno-math-errno;-fno-strict-aliasing;-fno-trapping-math;-fsanitize=bounds;-fno-sanitize-recover=all;-Wno-missing-braces")

standin_library(standin_driver libcuda.so.1 nvcuda.dll
  driver/absent_calls.cpp driver/device_calls.cpp driver/fatbin.cpp
  driver/launch_calls.cpp driver/library_calls.cpp driver/memory_calls.cpp driver/stream_calls.cpp)
standin_library(standin_cublas libcublas.so.13 cublas64_13.dll cublas/cublas_calls.cpp)
standin_library(standin_cublas_lt libcublasLt.so.13 cublasLt64_13.dll cublas/lt_calls.cpp)
standin_library(standin_nvml libnvidia-ml.so.1 nvml.dll
  nvml/event_calls.cpp nvml/health_calls.cpp nvml/link_calls.cpp nvml/nvml_calls.cpp
  nvml/reading_calls.cpp)
standin_library(standin_cudnn libcudnn.so.9 cudnn64_9.dll
  cudnn/attention.cpp cudnn/cudnn_calls.cpp cudnn/engine_traits.cpp cudnn/execution.cpp
  cudnn/simple_planner.cpp cudnn/version.cpp)
if(LINUX)
  standin_library(standin_nccl libnccl.so.2 unused nccl/exchange.cpp nccl/nccl_calls.cpp)
  # This library gives Windows' memory budgets, as WSL offers them.
  standin_library(standin_wddm libdxcore.so unused wddm/wddm_calls.cpp)
endif()
# This library is copied under the names of cuDNN's parts, where the simple planner is used.
standin_library(standin_cudnn_part cudnn_part.so cudnn_part.dll cudnn/version.cpp)

if(LINUX AND TRAINMARK_CUDNN_LIBRARY AND TRAINMARK_CUBLAS_LT_LIBRARY)
  target_sources(standin_cudnn PRIVATE cudnn/real_planner.cpp)
  # The real cuDNN opens cuBLASLt by name, and must get the real one.
  set_target_properties(standin_cublas_lt PROPERTIES NO_SONAME ON)
  target_compile_definitions(standin_cudnn PRIVATE STANDIN_REAL_CUDNN="${TRAINMARK_CUDNN_LIBRARY}"
                             STANDIN_REAL_CUBLAS_LT="${TRAINMARK_CUBLAS_LT_LIBRARY}")
  target_link_libraries(standin_cudnn PRIVATE ${CMAKE_DL_LIBS})
  # Link the real parts beside the stand-in for their loader.
  cmake_path(GET TRAINMARK_CUDNN_LIBRARY PARENT_PATH real_folder)
  file(GLOB parts RELATIVE ${real_folder} ${real_folder}/libcudnn_*.so.9)
  file(MAKE_DIRECTORY ${TRAINMARK_STANDINS})
  foreach(part ${parts})
    file(CREATE_LINK ${real_folder}/${part} ${TRAINMARK_STANDINS}/${part} SYMBOLIC)
  endforeach()
else()
  # trainmark refuses a cuDNN that lacks a part.
  foreach(part graph ops cnn adv heuristic engines_precompiled engines_runtime_compiled)
    set(file $<IF:$<PLATFORM_ID:Windows>,cudnn_${part}64_9.dll,libcudnn_${part}.so.9>)
    add_custom_command(TARGET standin_cudnn_part POST_BUILD COMMAND ${CMAKE_COMMAND} -E copy
                       $<TARGET_FILE:standin_cudnn_part> ${TRAINMARK_STANDINS}/${file})
  endforeach()
endif()

if(LINUX AND TRAINMARK_TESTS)
  add_subdirectory(rules)
elseif(TRAINMARK_TESTS)
  trainmark_skipped_tests(standins/all "they need Linux")
endif()
