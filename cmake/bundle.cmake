# Run at install time: copies the libraries that a program needs out of a conda environment, with
# their licences.
cmake_policy(VERSION 3.25...4.4)

# The files in `folder` that the program loads at its start.
function(needed_libraries result program folder)
  if(program MATCHES "\\.exe$")
    set(CMAKE_GET_RUNTIME_DEPENDENCIES_PLATFORM windows+pe)
    # Windows 10 has the C runtime. It may have the C++ runtime too, but in too old a version.
    set(options DIRECTORIES ${folder} POST_EXCLUDE_REGEXES "[Ss]ystem32"
                PRE_EXCLUDE_REGEXES "^(api|ext)-ms-" "^ucrtbase" "^(msvcp|vcruntime)140")
    file(GLOB needed ${folder}/msvcp140.dll ${folder}/vcruntime140.dll ${folder}/vcruntime140_1.dll)
  endif()
  file(GET_RUNTIME_DEPENDENCIES EXECUTABLES ${program} RESOLVED_DEPENDENCIES_VAR resolved
       UNRESOLVED_DEPENDENCIES_VAR unresolved CONFLICTING_DEPENDENCIES_PREFIX conflict ${options})
  foreach(library ${resolved} ${unresolved} ${conflict_FILENAMES})
    cmake_path(GET library FILENAME name)
    if(EXISTS ${folder}/${name})
      list(APPEND needed ${folder}/${name})
    endif()
  endforeach()
  list(REMOVE_DUPLICATES needed)
  set(${result} ${needed} PARENT_SCOPE)
endfunction()

# The records in conda-meta of the packages that own the files.
function(owning_packages result environment)
  file(GLOB records ${environment}/conda-meta/*.json)
  file(REAL_PATH ${environment} root)
  foreach(record ${records})
    file(READ ${record} text)
    foreach(file ${ARGN})
      file(REAL_PATH ${file} file)
      cmake_path(RELATIVE_PATH file BASE_DIRECTORY ${root})
      string(FIND "${text}" "\"${file}\"" position)
      if(position GREATER_EQUAL 0)
        list(APPEND owners ${record})
        break()
      endif()
    endforeach()
  endforeach()
  set(${result} ${owners} PARENT_SCOPE)
endfunction()

# A package's licences stay in the package cache, in the folder that its record names.
function(license_folder result record)
  file(READ ${record} text)
  string(JSON package GET "${text}" extracted_package_dir)
  file(TO_CMAKE_PATH "${package}/info/licenses" folder)
  if(NOT IS_DIRECTORY ${folder})
    message(FATAL_ERROR "The licences in ${folder} are gone from the package cache. "
                        "Remove the environment that holds ${record}, and build again.")
  endif()
  set(${result} ${folder} PARENT_SCOPE)
endfunction()

function(install_licenses environment destination)
  string(CONCAT index "trainmark includes these packages, as conda-forge built them. The recipe in\n"
                      "each one's conda-forge feedstock names its source code.\n\n")
  foreach(record ${ARGN})
    file(READ ${record} text)
    foreach(field name version license)
      string(JSON ${field} GET "${text}" ${field})
    endforeach()
    string(APPEND index "${name} ${version}: ${license}\n")
    if(license MATCHES "GCC-exception")
      # GCC's packages carry the exception alone. The linker's carries the GPL that it amends.
      file(GLOB linker ${environment}/conda-meta/ld_impl_*.json)
      license_folder(folder ${linker})
      set(files ${folder}/COPYING3 ${environment}/share/licenses/gcc-libs/RUNTIME.LIBRARY.EXCEPTION)
    else()
      license_folder(folder ${record})
      set(files ${folder}/)
    endif()
    file(INSTALL ${files} DESTINATION ${destination}/${name} MESSAGE_NEVER)
  endforeach()
  file(WRITE $ENV{DESTDIR}${destination}/README.txt "${index}")
endfunction()

function(bundle_libraries)
  cmake_parse_arguments(PARSE_ARGV 0 arg ""
    "PROGRAM;ENVIRONMENT;HEADERS;COMPILER;PROGRAM_FOLDER;LIBRARY_FOLDER;LICENSE_FOLDER;STRIP" "")
  cmake_path(ABSOLUTE_PATH CMAKE_INSTALL_PREFIX OUTPUT_VARIABLE prefix)
  cmake_path(GET arg_PROGRAM FILENAME program)
  if(program MATCHES "\\.exe$")
    needed_libraries(libraries ${arg_PROGRAM} ${arg_ENVIRONMENT}/Library/bin)
  else()
    needed_libraries(libraries ${arg_PROGRAM} ${arg_ENVIRONMENT}/lib)
    # Takes the environment out of the program's search path.
    cmake_path(RELATIVE_PATH arg_LIBRARY_FOLDER BASE_DIRECTORY ${arg_PROGRAM_FOLDER}
               OUTPUT_VARIABLE relative)
    file(RPATH_SET FILE $ENV{DESTDIR}${prefix}/${arg_PROGRAM_FOLDER}/${program}
         NEW_RPATH $ORIGIN/${relative})
  endif()

  foreach(library ${libraries})
    # No links, which a memory stick would lose.
    cmake_path(GET library FILENAME name)
    file(REAL_PATH ${library} file)
    file(INSTALL ${file} DESTINATION ${prefix}/${arg_LIBRARY_FOLDER} RENAME ${name} TYPE PROGRAM)
    if(CMAKE_INSTALL_DO_STRIP AND name MATCHES "^lib(stdc|gomp|gcc).*\\.so")
      execute_process(COMMAND ${arg_STRIP} $ENV{DESTDIR}${prefix}/${arg_LIBRARY_FOLDER}/${name}
                      COMMAND_ERROR_IS_FATAL ANY)
    endif()
  endforeach()

  owning_packages(packages ${arg_ENVIRONMENT} ${libraries})
  if(NOT arg_HEADERS)
    set(arg_HEADERS ${arg_ENVIRONMENT})
  endif()
  foreach(compiled_in cli11 fmt libboost-headers libhwy nlohmann_json)
    file(GLOB record ${arg_HEADERS}/conda-meta/${compiled_in}-[0-9]*.json)
    list(APPEND packages ${record})
  endforeach()
  file(GLOB mingw_runtime ${arg_COMPILER}/conda-meta/mingw-w64-*-crt-*.json
                          ${arg_COMPILER}/conda-meta/mingw-w64-*-winpthreads-*.json)
  list(APPEND packages ${mingw_runtime})
  list(REMOVE_DUPLICATES packages)
  list(SORT packages)
  install_licenses(${arg_ENVIRONMENT} ${prefix}/${arg_LICENSE_FOLDER} ${packages})
  set(CMAKE_INSTALL_MANIFEST_FILES ${CMAKE_INSTALL_MANIFEST_FILES} PARENT_SCOPE)
endfunction()
