add_executable(trainmark-compile-kernels EXCLUDE_FROM_ALL main.cpp)
target_link_libraries(trainmark-compile-kernels PRIVATE trainmark_platform fmt::fmt)
