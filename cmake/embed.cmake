# trainmark_embed(TARGET FUNCTION FILE...) compiles files, which the build may generate, into TARGET.
# Declare `std::string_view FUNCTION(std::string_view file_name);` in namespace trainmark. It gives
# a file's bytes, aligned to 16 and followed by a zero, or an empty view for an unknown name.
if(NOT CMAKE_SCRIPT_MODE_FILE)
  function(trainmark_embed target function)
    set(source ${CMAKE_CURRENT_BINARY_DIR}/${function}.cpp)
    add_custom_command(
      OUTPUT ${source}
      COMMAND ${CMAKE_COMMAND} -DFUNCTION=${function} -DSOURCE=${source} "-DFILES=${ARGN}"
              -P ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
      DEPENDS ${ARGN} ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
      WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
      VERBATIM)
    target_sources(${target} PRIVATE ${source})
  endfunction()
  return()
endif()

set(code "#include <string_view>\nnamespace trainmark {\n")
string(APPEND code "std::string_view ${FUNCTION}(std::string_view file_name) {\n")
foreach(file ${FILES})
  cmake_path(GET file FILENAME name)
  file(READ ${file} digits HEX)
  string(REGEX REPLACE ".." "0x\\0," bytes "${digits}")
  string(APPEND code "if (file_name == \"${name}\") {\n"
         "alignas(16) static const unsigned char bytes[] = {${bytes}0};\n"
         "return {reinterpret_cast<const char*>(bytes), sizeof bytes - 1};\n}\n")
endforeach()
file(WRITE ${SOURCE} "${code}return {};\n}\n}\n")
