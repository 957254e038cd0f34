find_package(CLI11 REQUIRED)

# The library leaves out main, so that a test can build the command around a backend of its own.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
add_library(trainmark_command STATIC ${sources})
trainmark_join_sources(trainmark_command)
target_link_libraries(trainmark_command PUBLIC trainmark_doctor
                      PRIVATE CLI11::CLI11 nlohmann_json::nlohmann_json)

add_executable(trainmark main.cpp)
target_link_libraries(trainmark PRIVATE trainmark_command)
if(WIN32)
  enable_language(RC)
  target_sources(trainmark PRIVATE windows/trainmark.rc)
endif()
