# Windows and Arm64 have no packages of the C++ libraries for our compiler, so they use those as
# headers alone. A cross build borrows what is the same on every system from the Linux build in
# LINUX_BUILD: those headers, NVIDIA's headers and the compiled CUDA kernels.
if(LINUX_BUILD)
  set(settings TRAINMARK_WERROR TRAINMARK_GPU TRAINMARK_NVCC TRAINMARK_CUDA_ARCHITECTURES
      TRAINMARK_CUDA_CARDS TRAINMARK_CUDA_INCLUDE TRAINMARK_CUBLAS_INCLUDE TRAINMARK_CUDNN_INCLUDE)
  load_cache(${LINUX_BUILD} READ_WITH_PREFIX linux_ BOOST_HEADERS ${settings})
  foreach(name ${settings})
    set(${name} "${linux_${name}}" CACHE INTERNAL "")
  endforeach()
  set(TRAINMARK_FATBIN ${LINUX_BUILD}/gpu_backend/kernels.fatbin CACHE INTERNAL "")
  set(TRAINMARK_HEADERS ${linux_BOOST_HEADERS})

  # The folders are linked one by one, since that include folder also holds headers that were
  # configured for x86-64 Linux.
  set(borrowed ${PROJECT_BINARY_DIR}/borrowed)
  file(MAKE_DIRECTORY ${borrowed})
  foreach(folder boost CLI fmt hwy nlohmann)
    file(CREATE_LINK ${TRAINMARK_HEADERS}/${folder} ${borrowed}/${folder} SYMBOLIC)
  endforeach()
  list(APPEND CMAKE_INCLUDE_PATH ${borrowed})
endif()

find_path(TRAINMARK_PORTABLE_HEADERS fmt/format.h REQUIRED)
include_directories(SYSTEM ${TRAINMARK_PORTABLE_HEADERS})
add_compile_definitions(FMT_HEADER_ONLY HWY_HEADER_ONLY)
foreach(package CLI11 fmt hwy nlohmann_json)
  file(TOUCH ${CMAKE_FIND_PACKAGE_REDIRECTS_DIR}/${package}Config.cmake)
  add_library(${package}::${package} INTERFACE IMPORTED)
endforeach()
