find_package(hwy REQUIRED)

add_library(trainmark_cpu_kernels STATIC axis_map.cpp dispatcher.cpp threads.cpp)
target_link_libraries(trainmark_cpu_kernels PUBLIC trainmark_core
                      PRIVATE trainmark_platform hwy::hwy)
if(TRAINMARK_ONEDNN)
  find_package(OpenMP REQUIRED)
  target_sources(trainmark_cpu_kernels PRIVATE openmp_team.cpp)
  target_link_libraries(trainmark_cpu_kernels PRIVATE OpenMP::OpenMP_CXX)
  # FindOpenMP misses the runtime library where the compiler's path has a space.
  target_link_options(trainmark_cpu_kernels INTERFACE "SHELL:${OpenMP_CXX_FLAGS}")
else()
  target_sources(trainmark_cpu_kernels PRIVATE own_team.cpp)
endif()

set(instruction_sets portable avx2 avx512)
set(highway_targets HWY_SSE2 HWY_AVX2 HWY_AVX3)
if(TRAINMARK_PROCESSOR STREQUAL aarch64)
  set(instruction_sets portable)
  set(highway_targets HWY_NEON_WITHOUT_AES)
endif()

# The subfolders are compiled once per instruction set, into a namespace of that name. Highway
# enables the instructions function by function: a flag such as -mavx2 would also reach the standard
# library's inline functions, which the linker shares with code that must run anywhere.
file(GLOB simd_sources CONFIGURE_DEPENDS */*.cpp)
foreach(name target IN ZIP_LISTS instruction_sets highway_targets)
  add_library(trainmark_${name} OBJECT ${simd_sources})
  trainmark_join_sources(trainmark_${name})
  target_compile_definitions(trainmark_${name} PRIVATE
    TRAINMARK_ISA=${name} HWY_BASELINE_TARGETS=${target} HWY_COMPILE_ONLY_STATIC)
  target_link_libraries(trainmark_${name} PRIVATE hwy::hwy)
  # A switch that lacks a new activation must not compile.
  target_compile_options(trainmark_${name} PRIVATE -O2 -Werror=switch
    # MinGW does not align the stack for AVX.
    $<$<PLATFORM_ID:Windows>:-Wa,-muse-unaligned-vector-move>)
  target_sources(trainmark_cpu_kernels PRIVATE $<TARGET_OBJECTS:trainmark_${name}>)
  string(TOUPPER ${name} capitals)
  target_compile_definitions(trainmark_cpu_kernels INTERFACE TRAINMARK_HAS_${capitals})
  if(name STREQUAL TRAINMARK_WIDEST_KERNELS)
    break()
  endif()
endforeach()
