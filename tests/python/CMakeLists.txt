find_package(Python3 3.9 COMPONENTS Interpreter)
if(NOT Python3_FOUND OR NOT TRAINMARK_CPU)
  trainmark_skipped_tests(python/all "they need Python and the CPU backend")
  return()
endif()

add_test(NAME python/layer COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/test_layer.py)
set_tests_properties(python/layer PROPERTIES
                     ENVIRONMENT FAULTY_EXECUTABLE=$<TARGET_FILE:trainmark-faulty>)
