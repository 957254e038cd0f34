# Finds nvcc and the headers of CUDA, cuBLAS and cuDNN. No NVIDIA library is linked.
# Sets TRAINMARK_HAS_CUDA, and with it:
#   TRAINMARK_NVCC, TRAINMARK_CUDA_VERSION
#   TRAINMARK_CUDNN_LIBRARY, TRAINMARK_CUBLAS_LIBRARY, TRAINMARK_CUBLAS_LT_LIBRARY
#                       paths, where those are installed
#   trainmark_cuda_headers                              a target that gives the include folders
# CUDAToolkit_ROOT and CUDNN_ROOT choose among installations.
option(TRAINMARK_GPU "Build the GPU backend, if a CUDA toolkit and cuDNN 9 are found" ON)
set(TRAINMARK_CUDA_ARCHITECTURES "" CACHE STRING
    "Compute capabilities to compile for, such as 86;90. Empty: all that nvcc has up to 12.0")
set(TRAINMARK_CUDA_CARDS "" CACHE STRING
    "The cards' compute capabilities, such as 61,89: of all those, compile only what they run")
option(TRAINMARK_NVRTC "Compile the kernels with NVRTC, which needs no host compiler"
       ${CMAKE_HOST_WIN32})
set(TRAINMARK_FATBIN "" CACHE FILEPATH
    "The kernels.fatbin of another build for the same cards, to embed instead of running nvcc")
set(TRAINMARK_HAS_CUDA OFF)
if(NOT TRAINMARK_GPU)
  return()
endif()

set(roots ${CUDAToolkit_ROOT} $ENV{CUDAToolkit_ROOT} $ENV{CUDA_PATH} $ENV{CUDA_HOME})
find_program(TRAINMARK_NVCC nvcc HINTS ${roots} PATHS /usr/local/cuda /opt/cuda PATH_SUFFIXES bin)
if(NOT TRAINMARK_NVCC)
  message(STATUS "Building without the GPU backend: nvcc was not found")
  return()
endif()

cmake_path(GET TRAINMARK_NVCC PARENT_PATH nvcc_folder)
cmake_path(GET nvcc_folder PARENT_PATH toolkit)
file(GLOB toolkit_targets ${toolkit}/targets/*)
file(GLOB windows_cudnn "$ENV{ProgramFiles}/NVIDIA/CUDNN/v9*/include/*")
set(roots ${CUDNN_ROOT} $ENV{CUDNN_ROOT} ${toolkit} ${toolkit_targets})
find_path(TRAINMARK_CUDA_INCLUDE cuda.h HINTS ${roots} PATH_SUFFIXES include)
find_path(TRAINMARK_CUBLAS_INCLUDE cublas_v2.h HINTS ${roots} PATH_SUFFIXES include)
find_path(TRAINMARK_CUDNN_INCLUDE cudnn_graph.h HINTS ${roots} PATHS ${windows_cudnn}
          PATH_SUFFIXES include)
find_library(TRAINMARK_CUDNN_LIBRARY NAMES cudnn libcudnn.so.9 HINTS ${roots}
             PATH_SUFFIXES lib64 lib)
find_library(TRAINMARK_CUBLAS_LIBRARY NAMES cublas HINTS ${roots} PATH_SUFFIXES lib64 lib)
find_library(TRAINMARK_CUBLAS_LT_LIBRARY NAMES cublasLt HINTS ${roots} PATH_SUFFIXES lib64 lib)

execute_process(COMMAND ${TRAINMARK_NVCC} --version OUTPUT_VARIABLE banner)
string(REGEX MATCH "release ([0-9]+\\.[0-9]+)" ignored "${banner}")
set(TRAINMARK_CUDA_VERSION "${CMAKE_MATCH_1}")

if(TRAINMARK_CUDA_VERSION VERSION_LESS 12)
  message(STATUS "Building without the GPU backend: ${TRAINMARK_NVCC} is older than CUDA 12")
elseif(NOT (TRAINMARK_CUDA_INCLUDE AND TRAINMARK_CUBLAS_INCLUDE AND TRAINMARK_CUDNN_INCLUDE))
  message(STATUS "Building without the GPU backend: it needs the headers of cuBLAS and cuDNN 9")
else()
  message(STATUS "Building the GPU backend with CUDA ${TRAINMARK_CUDA_VERSION}")
  set(TRAINMARK_HAS_CUDA ON)
  add_library(trainmark_cuda_headers INTERFACE)
  target_include_directories(trainmark_cuda_headers SYSTEM INTERFACE
    ${TRAINMARK_CUDA_INCLUDE} ${TRAINMARK_CUBLAS_INCLUDE} ${TRAINMARK_CUDNN_INCLUDE})
endif()
