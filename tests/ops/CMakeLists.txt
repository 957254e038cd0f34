# Every backend must pass these tests. A test program links them and defines
# backend_under_test(). They are objects, since a linker would drop them from an archive.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(trainmark_op_tests OBJECT ${sources})
target_link_libraries(trainmark_op_tests PUBLIC trainmark_test_support)
trainmark_join_sources(trainmark_op_tests)
target_compile_options(trainmark_op_tests PRIVATE -O0)
