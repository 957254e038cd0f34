# `cmake --install` and `cpack` give a folder that can be moved to another machine.
if(WIN32)
  set(program_folder .)
  set(library_folder .)
  set(system_name windows)
  set(CPACK_GENERATOR ZIP)
else()
  set(program_folder bin)
  # A folder of its own, so that installing into /usr/local replaces no library of the system.
  set(library_folder lib/trainmark)
  set(system_name linux)
  set(CPACK_GENERATOR TGZ)
  # Otherwise CMake pads the search path with empty entries, which mean the working folder.
  set_target_properties(trainmark PROPERTIES INSTALL_RPATH $ORIGIN/../${library_folder}
                        INSTALL_RPATH_USE_LINK_PATH ON BUILD_WITH_INSTALL_RPATH ON)
endif()
set(doc_folder share/doc/trainmark)

install(TARGETS trainmark DESTINATION ${program_folder})
install(FILES README.md DESTINATION ${doc_folder} OPTIONAL)
install(DIRECTORY docs DESTINATION ${doc_folder})
install(FILES tools/doctor/digits/README.md DESTINATION ${doc_folder}/licenses/digits)

# hwloc shows where the dependencies are. If they are the system's, they stay the system's.
cmake_path(GET HWLOC_LIBRARY PARENT_PATH environment)
string(REGEX REPLACE "(/Library)?/lib$" "" environment "${environment}")
if(IS_DIRECTORY ${environment}/conda-meta)
  # A cross build has its headers and its compiler in environments of their own.
  string(REGEX REPLACE "/include$" "" headers "${TRAINMARK_HEADERS}")
  string(REGEX REPLACE "(/Library)?/bin/[^/]+$" "" compiler "${CMAKE_CXX_COMPILER}")
  install(CODE "
    include([[${CMAKE_CURRENT_LIST_DIR}/bundle.cmake]])
    bundle_libraries(PROGRAM [[$<TARGET_FILE:trainmark>]] ENVIRONMENT [[${environment}]]
                     HEADERS [[${headers}]] COMPILER [[${compiler}]]
                     PROGRAM_FOLDER ${program_folder} LIBRARY_FOLDER ${library_folder}
                     LICENSE_FOLDER ${doc_folder}/licenses STRIP [[${CMAKE_STRIP}]])")
endif()
# tools/cross.sh adds Debian's hwloc to the Arm64 environment.
install(FILES ${environment}/share/doc/libhwloc15/copyright
        DESTINATION ${doc_folder}/licenses/libhwloc OPTIONAL)

if(TRAINMARK_WIDEST_KERNELS OR TRAINMARK_CUDA_CARDS)
  install(CODE [[message(WARNING "This build holds only what this machine can run. "
                                 "tools/package builds one for any machine.")]])
endif()

set(CPACK_PACKAGE_FILE_NAME trainmark-${PROJECT_VERSION}-${system_name}-${TRAINMARK_PROCESSOR})
# The linker has stripped a Windows program, and stripping again would stamp it with the time.
set(CPACK_STRIP_FILES ${LINUX})
set(CPACK_VERBATIM_VARIABLES ON)
include(CPack)
