# These use signals and a terminal. tests/windows tries the command there.
if(WIN32 OR NOT TARGET trainmark_cpu_backend)
  return()
endif()

add_executable(trainmark-faulty faulty/main.cpp)
target_link_libraries(trainmark-faulty PRIVATE trainmark_command)
add_executable(trainmark-planted planted/main.cpp)
target_link_libraries(trainmark-planted PRIVATE trainmark_command)

trainmark_test(command trainmark_sandbox trainmark_command nlohmann_json::nlohmann_json)
add_dependencies(command_test trainmark-faulty)
target_compile_definitions(command_test PRIVATE
                           FAULTY_EXECUTABLE="$<TARGET_FILE:trainmark-faulty>"
                           EXPECTED_FOLDER="${PROJECT_SOURCE_DIR}/suites/classic/expected")

# These show that the benchmarks run, and nothing of speed.
add_test(NAME command/many_cores COMMAND trainmark-many-cores --check --rounds 1 17)
add_test(NAME command/speedup COMMAND trainmark-speedup --steps 1 --worst 3 17)
set_tests_properties(command/many_cores command/speedup PROPERTIES LABELS full)

if(TARGET trainmark-micro)
  # One iteration each: they show that the benchmarks run, and nothing of speed.
  set(once trainmark-micro --threads 1 --benchmark_min_time=1x)
  add_test(NAME command/micro_sample COMMAND ${once}
           "--benchmark_filter=^(peak/|matmul/256x|conv/17-train/|op/.*/(softmax|attention)/)")
  add_test(NAME command/micro_all COMMAND ${once})
  set_tests_properties(command/micro_all PROPERTIES LABELS full)
endif()
