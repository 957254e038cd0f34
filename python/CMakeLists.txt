# Puts the executable and its libraries into the wheel. They are the folder TRAINMARK_FILES, or else
# are built here, by the scripts that fetch a compiler.
cmake_minimum_required(VERSION 3.25)
project(trainmark_wheel LANGUAGES NONE)

if(NOT TRAINMARK_FILES)
  set(TRAINMARK_FILES ${PROJECT_BINARY_DIR}/files)
  set(tools ${PROJECT_SOURCE_DIR}/../tools)
  if(CMAKE_HOST_WIN32)
    set(script powershell -NoProfile -ExecutionPolicy Bypass -File ${tools}/install.ps1)
  else()
    set(script ${tools}/package folder)
  endif()
  # pip's build environment would otherwise reach into the Python of conda.
  add_custom_target(files ALL USES_TERMINAL VERBATIM
                    COMMAND ${CMAKE_COMMAND} -E env --unset=PYTHONPATH ${script} ${TRAINMARK_FILES})
endif()
install(DIRECTORY ${TRAINMARK_FILES}/ DESTINATION trainmark/native USE_SOURCE_PERMISSIONS)
