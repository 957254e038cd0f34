add_library(trainmark_gpu_backend STATIC)
target_link_libraries(trainmark_gpu_backend PUBLIC trainmark_core trainmark_platform
                                            PRIVATE fmt::fmt)

if(NOT MSVC)
  # A new activation, pass or math mode must not fall through a switch.
  target_compile_options(trainmark_gpu_backend PRIVATE -Werror=switch)
endif()

# tools/run may have fetched NVIDIA's libraries into the checkout, where no loader looks.
if(TRAINMARK_CUDNN_LIBRARY)
  cmake_path(GET TRAINMARK_CUDNN_LIBRARY PARENT_PATH library_folder)
endif()
set_source_files_properties(nvidia/library_search.cpp PROPERTIES COMPILE_DEFINITIONS
                            TRAINMARK_BUILD_LIBRARY_FOLDER="${library_folder}")

if(NOT TRAINMARK_HAS_CUDA)
  file(GLOB toolkit_free CONFIGURE_DEPENDS nvidia/*.cpp)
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

set(architectures ${TRAINMARK_CUDA_ARCHITECTURES})
if(NOT architectures)
  # Machine code also runs on later cards of its major version.
  execute_process(COMMAND ${TRAINMARK_NVCC} --list-gpu-code OUTPUT_VARIABLE known)
  foreach(architecture 50 60 70 75 80 86 89 90 100 120)
    if(known MATCHES "sm_${architecture}[\r\n]")
      list(APPEND architectures ${architecture})
    endif()
  endforeach()
endif()
list(SORT architectures COMPARE NATURAL)
list(JOIN architectures "," listed)
set_source_files_properties(cards.cpp PROPERTIES COMPILE_DEFINITIONS
                            "TRAINMARK_GPU_ARCHITECTURES=${listed}")

set(fatbin ${CMAKE_CURRENT_BINARY_DIR}/kernels.fatbin)
if(TRAINMARK_FATBIN)
  add_custom_command(OUTPUT ${fatbin} DEPENDS ${TRAINMARK_FATBIN}
                     COMMAND ${CMAKE_COMMAND} -E copy ${TRAINMARK_FATBIN} ${fatbin} VERBATIM)
else()
  # Each architecture's machine code is compiled from the source, so that it may use all that the
  # card has. The oldest's PTX is kept for the driver to compile for any other card.
  list(GET architectures 0 oldest)
  set(flags -gencode=arch=compute_${oldest},code=compute_${oldest} --threads=0
            -Xfatbin=-compress-all -Xptxas=--warn-on-spills,--warn-on-local-memory-usage)
  foreach(architecture ${architectures})
    list(APPEND flags -gencode=arch=compute_${architecture},code=sm_${architecture})
  endforeach()
  if(TRAINMARK_WERROR)
    list(APPEND flags --Werror=all-warnings)
  endif()
  if(NOT WIN32)
    # The host compiler only preprocesses here, so its version does not matter.
    list(APPEND flags -ccbin ${CMAKE_CXX_COMPILER} --allow-unsupported-compiler)
  endif()
  file(GLOB_RECURSE kernel_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/kernels/cuda/*)
  add_custom_command(
    OUTPUT ${fatbin}
    COMMAND ${TRAINMARK_NVCC} --fatbin -std=c++17 ${flags} -I ${PROJECT_SOURCE_DIR} -o ${fatbin}
            ${PROJECT_SOURCE_DIR}/kernels/cuda/kernels.cu
    DEPENDS ${kernel_sources}
    COMMENT "Compiling the CUDA kernels for ${listed}"
    VERBATIM)
endif()
trainmark_embed(trainmark_gpu_backend embedded_gpu_code ${fatbin})
