# A header here is portable. What differs between systems has the same name in posix/ and windows/.
set(system posix)
if(WIN32)
  set(system windows)
endif()
file(GLOB sources CONFIGURE_DEPENDS *.cpp ${system}/*.cpp)
add_library(trainmark_platform STATIC ${sources})
trainmark_join_sources(trainmark_platform)
target_link_libraries(trainmark_platform PRIVATE fmt::fmt ${CMAKE_DL_LIBS})

# Another package asks for the flag later. It would then reach us on the second configure alone, and
# everything would be built again.
set(THREADS_PREFER_PTHREAD_FLAG ON)
find_package(Threads REQUIRED)
target_link_libraries(trainmark_platform PUBLIC Threads::Threads)

find_package(reproc REQUIRED)
find_path(HWLOC_INCLUDE_DIR hwloc.h REQUIRED)
find_library(HWLOC_LIBRARY hwloc REQUIRED)
target_include_directories(trainmark_platform SYSTEM PRIVATE ${HWLOC_INCLUDE_DIR})
target_link_libraries(trainmark_platform PRIVATE reproc ${HWLOC_LIBRARY})
if(WIN32)
  target_link_libraries(trainmark_platform PRIVATE ntdll powrprof setupapi)
endif()
