# Settings that every target shares, and the functions that make one.
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
include_directories(${PROJECT_SOURCE_DIR})

if(WIN32)
  add_compile_definitions(NOMINMAX WIN32_LEAN_AND_MEAN)
  add_compile_options(-Wa,-mbig-obj)
endif()
# Options are designated fields, most of them left at their defaults.
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers)
# GCC takes a source that is joined to others for a header.
add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
set(CMAKE_COMPILE_WARNING_AS_ERROR ${TRAINMARK_WERROR})
if(LINUX)
  # DT_RUNPATH, unlike DT_RPATH, lets LD_LIBRARY_PATH choose the NVIDIA libraries.
  add_link_options(-Wl,--enable-new-dtags)
endif()

# trainmark_join_sources(TARGET) compiles the sources of each folder as one unit, which takes a third
# of the time. So no two sources in a folder may share a private name. Each folder's *_encoding.cpp
# files instantiate the same templates, and form one unit for the whole target.
function(trainmark_join_sources target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  list(FILTER sources INCLUDE REGEX "\\.cpp$")
  foreach(source ${sources})
    cmake_path(ABSOLUTE_PATH source)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(RELATIVE_PATH folder BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
    string(MAKE_C_IDENTIFIER ${folder} group)
    if(source MATCHES "_encoding\\.cpp$")
      set(group encoding)
    endif()
    set_property(SOURCE ${source} PROPERTY UNITY_GROUP ${group})
  endforeach()
endfunction()

# trainmark_library(NAME LIBRARY...): the sources in and below this folder as trainmark_NAME.
function(trainmark_library name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  add_library(trainmark_${name} STATIC ${sources})
  target_link_libraries(trainmark_${name} PUBLIC ${ARGN})
  trainmark_join_sources(trainmark_${name})
endfunction()

# trainmark_test(NAME LIBRARY...): the sources in and below this folder as the GoogleTest program
# NAME_test. A main.cpp belongs to another program.
function(trainmark_test name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  add_executable(${name}_test ${sources})
  target_link_libraries(${name}_test PRIVATE ${ARGN} GTest::gmock GTest::gtest_main)
  # Optimising the test macros costs far more than it saves.
  target_compile_options(${name}_test PRIVATE -O0)
  trainmark_join_sources(${name}_test)
  gtest_discover_tests(${name}_test TEST_PREFIX ${name}/ DISCOVERY_MODE PRE_TEST
                       DISCOVERY_TIMEOUT 120)
endfunction()
