# Builds the CPU's op tests for tools/test-arm64, with GoogleTest from its source.
if(NOT GOOGLETEST_SOURCE)
  return()
endif()

set(CMAKE_COMPILE_WARNING_AS_ERROR OFF)
set(INSTALL_GTEST OFF)
add_subdirectory(${GOOGLETEST_SOURCE} googletest)
set(CMAKE_COMPILE_WARNING_AS_ERROR ${TRAINMARK_WERROR})
foreach(folder support ops cpu_backend)
  add_subdirectory(../${folder} ${folder})
endforeach()
