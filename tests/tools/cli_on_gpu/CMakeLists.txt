if(NOT TRAINMARK_HAS_CUDA)
  trainmark_skipped_tests(gpu_command/all "${no_toolkit}")
  return()
elseif(NOT (LINUX AND TARGET trainmark_cpu_backend))
  trainmark_skipped_tests(gpu_command/all "they need Linux and the CPU backend")
  return()
endif()

add_executable(trainmark-impatient impatient/main.cpp)
target_link_libraries(trainmark-impatient PRIVATE trainmark_command)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(gpu_command_test ${sources})
target_link_libraries(gpu_command_test PRIVATE trainmark_sandbox trainmark_results GTest::gmock
                      GTest::gtest_main nlohmann_json::nlohmann_json)
add_dependencies(gpu_command_test standins trainmark-impatient trainmark-faulty)
target_compile_options(gpu_command_test PRIVATE -O0)
trainmark_join_sources(gpu_command_test)

# The tests use a card for which this build has code.
set(card 9.0)
if(TRAINMARK_CUDA_ARCHITECTURES MATCHES "^1")
  set(card 12.0)
endif()
target_compile_definitions(gpu_command_test PRIVATE CARD="${card}"
                           FAULTY_EXECUTABLE="$<TARGET_FILE:trainmark-faulty>"
                           IMPATIENT_EXECUTABLE="$<TARGET_FILE:trainmark-impatient>"
                           STANDINS_FOLDER="${PROJECT_BINARY_DIR}/standins"
                           SOURCE_FOLDER="${PROJECT_SOURCE_DIR}"
                           TOOLS_FOLDER="${PROJECT_SOURCE_DIR}/tools")

set(discovery TEST_PREFIX gpu_command/ DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 120)
gtest_discover_tests(gpu_command_test ${discovery} TEST_FILTER -Full*)
# Eight ranks of SPADE take nearly all of 24 GiB, so nothing may run beside them.
set(hungry Full*EightCards)
gtest_discover_tests(gpu_command_test ${discovery} TEST_FILTER Full*-${hungry}
                     PROPERTIES LABELS full)
gtest_discover_tests(gpu_command_test ${discovery} TEST_FILTER ${hungry}
                     PROPERTIES LABELS full RUN_SERIAL ON)
