cmake_minimum_required(VERSION 3.25)
project(trainmark VERSION 0.5.0 LANGUAGES CXX)

string(REGEX REPLACE "^AMD64$" x86_64 TRAINMARK_PROCESSOR ${CMAKE_SYSTEM_PROCESSOR})
string(COMPARE EQUAL "${CMAKE_SYSTEM_NAME} ${TRAINMARK_PROCESSOR}" "Linux x86_64" has_onednn)

option(TRAINMARK_CPU "Build the CPU backend (needs Highway)" ON)
option(TRAINMARK_ONEDNN "Leave some of the CPU's convolutions to oneDNN 3" ${has_onednn})
set(TRAINMARK_WIDEST_KERNELS "" CACHE STRING
    "portable or avx2 leaves out the CPU kernels for wider instructions")
option(TRAINMARK_TESTS "Build the tests (needs GoogleTest)" ON)
option(TRAINMARK_STANDINS_ONLY "Without the tests, still build their stand-in libraries" OFF)
option(TRAINMARK_WERROR "Treat compiler warnings as errors" OFF)

if(WIN32 OR LINUX_BUILD)
  include(cmake/portable_headers.cmake)
endif()
include(cmake/targets.cmake)
include(cmake/cuda.cmake)
include(cmake/embed.cmake)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)

foreach(folder platform text core suites results models kernels cpu_backend gpu_backend benchmarks tools)
  add_subdirectory(${folder})
endforeach()

include(cmake/package.cmake)

enable_testing()
if(TRAINMARK_TESTS)
  add_subdirectory(tests)
elseif(TRAINMARK_STANDINS_ONLY)
  add_subdirectory(tests/standins)
elseif(GOOGLETEST_SOURCE)
  add_subdirectory(tests/arm64 EXCLUDE_FROM_ALL)
else()
  include(tests/models/verify.cmake)
endif()
