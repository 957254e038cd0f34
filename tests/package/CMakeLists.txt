# An archive stands alone only if it was built in the conda environment of tools/run.
if(NOT LINUX OR NOT TRAINMARK_CPU OR NOT CMAKE_CXX_COMPILER MATCHES "conda-linux")
  return()
endif()

set(script ${CMAKE_CURRENT_SOURCE_DIR}/archive-test)
set(folder ${CMAKE_CURRENT_BINARY_DIR}/unpacked)
add_test(NAME package/unpack
         COMMAND ${script} unpack ${folder} ${CMAKE_CPACK_COMMAND} ${PROJECT_BINARY_DIR})
add_test(NAME package/remove COMMAND ${CMAKE_COMMAND} -E rm -rf ${folder})
set_tests_properties(package/unpack PROPERTIES FIXTURES_SETUP archive)
set_tests_properties(package/remove PROPERTIES FIXTURES_CLEANUP archive)

cmake_path(GET CMAKE_CXX_COMPILER PARENT_PATH tools)
add_test(NAME package/needs_only_glibc_2_28
         COMMAND ${script} needs_only_glibc_2_28 ${folder} ${CMAKE_READELF})
add_test(NAME package/has_licenses COMMAND ${script} has_licenses ${folder})
add_test(NAME package/runs_when_moved COMMAND ${script} runs_when_moved ${folder})
add_test(NAME package/runs_on_glibc_2_28_alone COMMAND ${script} runs_on_glibc_2_28_alone ${folder}
         ${tools}/../x86_64-conda-linux-gnu/sysroot)
set_tests_properties(
  package/needs_only_glibc_2_28 package/has_licenses package/runs_when_moved
  package/runs_on_glibc_2_28_alone PROPERTIES FIXTURES_REQUIRED archive SKIP_RETURN_CODE 77)
add_test(NAME package/wheel COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/wheel-test ${PROJECT_BINARY_DIR})
