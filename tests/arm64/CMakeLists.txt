# Builds the CPU's op tests for tools/test-arm64, with GoogleTest from its source.
if(NOT GOOGLETEST_SOURCE)
  return()
endif()

set(source ${GOOGLETEST_SOURCE}/googletest)
add_library(gtest STATIC ${source}/src/gtest-all.cc ${source}/src/gtest_main.cc)
target_include_directories(gtest SYSTEM PUBLIC ${source}/include ${source}
                                               ${GOOGLETEST_SOURCE}/googlemock/include)
target_compile_options(gtest PRIVATE -O0 -w)
add_library(GTest::gtest ALIAS gtest)
add_library(GTest::gtest_main ALIAS gtest)

foreach(folder support ops cpu_backend)
  add_subdirectory(../${folder} ${folder})
endforeach()
