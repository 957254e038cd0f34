trainmark_library(test_support trainmark_core GTest::gtest)
# The reference's plain loops are too slow for a debug build.
target_compile_options(trainmark_test_support PRIVATE -O2)
