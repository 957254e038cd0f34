add_library(trainmark_gpu_backend STATIC)
target_link_libraries(trainmark_gpu_backend PUBLIC trainmark_core trainmark_platform
                                            PRIVATE fmt::fmt)

# A new activation, pass or math mode must not fall through a switch.
target_compile_options(trainmark_gpu_backend PRIVATE -Werror=switch)

# tools/run may have fetched NVIDIA's libraries into the checkout, where no loader looks.
if(TRAINMARK_CUDNN_LIBRARY)
  cmake_path(GET TRAINMARK_CUDNN_LIBRARY PARENT_PATH library_folder)
endif()
set_source_files_properties(nvidia/library_search.cpp PROPERTIES COMPILE_DEFINITIONS
                            TRAINMARK_BUILD_LIBRARY_FOLDER="${library_folder}")

if(NOT TRAINMARK_HAS_CUDA)
  file(GLOB_RECURSE toolkit_free CONFIGURE_DEPENDS nvidia/*.cpp)
  list(FILTER toolkit_free EXCLUDE REGEX "(_api|/cudnn_[a-z_]+)\\.cpp$")
  target_sources(trainmark_gpu_backend PRIVATE without_toolkit.cpp ${toolkit_free})
  trainmark_join_sources(trainmark_gpu_backend)
  return()
endif()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "without_toolkit\\.cpp$")
target_sources(trainmark_gpu_backend PRIVATE ${sources})
trainmark_join_sources(trainmark_gpu_backend)
target_link_libraries(trainmark_gpu_backend PRIVATE trainmark_cuda_headers)

include(${PROJECT_SOURCE_DIR}/cmake/fatbin.cmake)
trainmark_cuda_architectures(architectures)
list(JOIN architectures "," listed)
set_source_files_properties(cards.cpp PROPERTIES COMPILE_DEFINITIONS
                            "TRAINMARK_GPU_ARCHITECTURES=${listed}")

set(fatbin ${CMAKE_CURRENT_BINARY_DIR}/kernels.fatbin)
if(TRAINMARK_FATBIN)
  add_custom_command(OUTPUT ${fatbin} DEPENDS ${TRAINMARK_FATBIN}
                     COMMAND ${CMAKE_COMMAND} -E copy ${TRAINMARK_FATBIN} ${fatbin} VERBATIM)
elseif(TRAINMARK_NVRTC)
  trainmark_fatbin_by_nvrtc(${fatbin} ${architectures})
else()
  trainmark_fatbin_by_nvcc(${fatbin} ${architectures})
endif()
trainmark_embed(trainmark_gpu_backend embedded_gpu_code ${fatbin})
