find_path(BOOST_HASH2_INCLUDE_DIR boost/hash2/sha2.hpp REQUIRED)

# gpu_estimate/, many_cores/, micro/ and peak_share/ are targets of their own.
file(GLOB sources CONFIGURE_DEPENDS *.cpp devices/*.cpp health/*.cpp measure/*.cpp
     ranks/*.cpp regression/*.cpp worker/*.cpp)
add_library(trainmark_benchmarks STATIC ${sources})
trainmark_join_sources(trainmark_benchmarks)
target_link_libraries(trainmark_benchmarks
                      PUBLIC trainmark_models trainmark_results trainmark_gpu_backend
                      PRIVATE trainmark_codec nlohmann_json::nlohmann_json)
target_include_directories(trainmark_benchmarks SYSTEM PRIVATE ${BOOST_HASH2_INCLUDE_DIR})

set_property(SOURCE devices/setup.cpp PROPERTY
             COMPILE_DEFINITIONS TRAINMARK_VERSION="${PROJECT_VERSION}")
if(TARGET trainmark_cpu_backend)
  target_link_libraries(trainmark_benchmarks PUBLIC trainmark_cpu_backend)
  target_compile_definitions(trainmark_benchmarks PRIVATE TRAINMARK_HAS_CPU_BACKEND)
endif()

add_subdirectory(gpu_estimate)
add_subdirectory(many_cores)
add_subdirectory(micro)
add_subdirectory(peak_share)
