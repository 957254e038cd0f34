# Gives the MinGW build its packages. What is the same on every OS it borrows from the Linux build in
# LINUX_BUILD: the libraries that are only headers, NVIDIA's headers and the compiled CUDA kernels.
set(cuda_settings TRAINMARK_GPU TRAINMARK_NVCC TRAINMARK_CUDA_ARCHITECTURES TRAINMARK_CUDA_INCLUDE
                  TRAINMARK_CUBLAS_INCLUDE TRAINMARK_CUDNN_INCLUDE)
load_cache(${LINUX_BUILD} READ_WITH_PREFIX linux_ BOOST_HEADERS ${cuda_settings})
foreach(name ${cuda_settings})
  set(${name} "${linux_${name}}" CACHE INTERNAL "")
endforeach()
set(TRAINMARK_FATBIN ${LINUX_BUILD}/gpu_backend/kernels.fatbin CACHE INTERNAL "")

# The folders are linked one by one, since that include folder also holds headers that were
# configured for Linux.
set(borrowed ${PROJECT_BINARY_DIR}/borrowed)
file(MAKE_DIRECTORY ${borrowed})
foreach(folder boost CLI fmt nlohmann)
  file(CREATE_LINK ${linux_BOOST_HEADERS}/${folder} ${borrowed}/${folder} SYMBOLIC)
endforeach()
list(APPEND CMAKE_INCLUDE_PATH ${borrowed})
include_directories(SYSTEM ${borrowed})

foreach(package cli11 fmt nlohmann_json)
  file(TOUCH ${CMAKE_FIND_PACKAGE_REDIRECTS_DIR}/${package}-config.cmake)
endforeach()
add_library(CLI11::CLI11 INTERFACE IMPORTED)
add_library(nlohmann_json::nlohmann_json INTERFACE IMPORTED)
add_library(fmt STATIC ${CMAKE_CURRENT_LIST_DIR}/fmt_library_windows.cpp)
add_library(fmt::fmt ALIAS fmt)
set_target_properties(fmt PROPERTIES CXX_STANDARD 20)

# Most of the build's time would go into the same standard headers and the same variant of ops.
function(build_quickly)
  set(names algorithm array chrono cmath filesystem fmt/format.h fmt/ranges.h functional map memory
            numeric optional set span stdexcept string variant vector)
  list(TRANSFORM names REPLACE ".+" "<\\0>")
  target_precompile_headers(trainmark_core PRIVATE ${names})
  foreach(name gpu_backend models)
    target_precompile_headers(trainmark_${name} REUSE_FROM trainmark_core)
  endforeach()
  target_precompile_headers(trainmark_suites PRIVATE ${names})
  foreach(name platform text results benchmarks doctor command)
    target_precompile_headers(trainmark_${name} REUSE_FROM trainmark_suites)
  endforeach()
  # An object file has room for 10 MB of section names. Unless the variant's functions are inlined,
  # these need more.
  foreach(name core gpu_backend models)
    target_compile_options(trainmark_${name} PRIVATE -O1)
  endforeach()
  # So does any other source that makes a graph.
  file(GLOB_RECURSE others benchmarks/*.cpp tools/*.cpp)
  foreach(source ${others})
    file(STRINGS ${source} makes_a_graph REGEX "(build|training|inference)_step\\(|Graph graph")
    if(makes_a_graph)
      set_source_files_properties(${source} TARGET_DIRECTORY trainmark_benchmarks trainmark_doctor
                                  PROPERTIES COMPILE_OPTIONS -O1 SKIP_PRECOMPILE_HEADERS ON)
    endif()
  endforeach()
  set_target_properties(trainmark_core trainmark_gpu_backend PROPERTIES UNITY_BUILD ON
                        UNITY_BUILD_BATCH_SIZE 0)
  # Files that are joined must not share a private name, nor give a class a member of a private type.
  file(GLOB apart gpu_backend/nvidia/*.cpp gpu_backend/video_memory.cpp)
  set_property(SOURCE ${apart} TARGET_DIRECTORY trainmark_gpu_backend
               PROPERTY SKIP_UNITY_BUILD_INCLUSION ON)
endfunction()
cmake_language(DEFER CALL build_quickly)

function(adapt_standins)
  if(TARGET standin_core)
    # MinGW has no sanitizer library, and GCC 12 imagines overlaps in std::string when it optimises.
    target_compile_options(standin_core PRIVATE -fsanitize-undefined-trap-on-error -Wno-restrict)
  endif()
endfunction()
cmake_language(DEFER CALL adapt_standins)
