if(NOT (LINUX AND TARGET trainmark_cpu_backend))
  trainmark_skipped_tests(together/all "they need Linux and the CPU backend")
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(together_test ${sources})
target_link_libraries(together_test PRIVATE trainmark_sandbox trainmark_results GTest::gmock
                      GTest::gtest_main)
add_dependencies(together_test trainmark-faulty)
target_compile_options(together_test PRIVATE -O0)
trainmark_join_sources(together_test)
target_compile_definitions(together_test PRIVATE SOURCE_FOLDER="${PROJECT_SOURCE_DIR}"
                           FAULTY_EXECUTABLE="$<TARGET_FILE:trainmark-faulty>")

set(discovery TEST_PREFIX together/ DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 120 NO_PRETTY_VALUES)
gtest_discover_tests(together_test ${discovery} TEST_FILTER -*Full*)
gtest_discover_tests(together_test ${discovery} TEST_FILTER *Full* PROPERTIES LABELS full)
