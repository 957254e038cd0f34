# Compiles the CUDA kernels into a fatbin. Each architecture's machine code is compiled from the
# source, so that it may use all that the card has. The oldest's PTX is kept for the driver to
# compile for any other card.
file(GLOB_RECURSE kernel_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/kernels/cuda/*)

# Gives the compute capabilities to compile for, the oldest first.
function(trainmark_cuda_architectures result)
  set(architectures ${TRAINMARK_CUDA_ARCHITECTURES})
  if(NOT architectures)
    # Machine code also runs on later cards of its major version.
    execute_process(COMMAND ${TRAINMARK_NVCC} --list-gpu-code OUTPUT_VARIABLE known)
    foreach(architecture 50 60 70 75 80 86 89 90 100 120)
      if(known MATCHES "sm_${architecture}[\r\n]")
        list(APPEND architectures ${architecture})
      endif()
    endforeach()
    if(TRAINMARK_CUDA_CARDS)
      architectures_for_cards(architectures "${architectures}" ${TRAINMARK_CUDA_CARDS})
    endif()
  endif()
  list(SORT architectures COMPARE NATURAL)
  set(${result} ${architectures} PARENT_SCOPE)
endfunction()

# Gives each card the latest of the architectures that is no later than itself.
function(architectures_for_cards result architectures cards)
  string(REPLACE "," ";" cards ${cards})
  foreach(card ${cards})
    list(GET architectures 0 best)
    foreach(architecture ${architectures})
      if(architecture LESS_EQUAL card)
        set(best ${architecture})
      endif()
    endforeach()
    list(APPEND chosen ${best})
  endforeach()
  list(REMOVE_DUPLICATES chosen)
  set(${result} ${chosen} PARENT_SCOPE)
endfunction()

# trainmark_fatbin_by_nvcc(FATBIN ARCHITECTURE...)
function(trainmark_fatbin_by_nvcc fatbin oldest)
  set(flags -gencode=arch=compute_${oldest},code=compute_${oldest} --threads=0
            -Xfatbin=-compress-all -Xptxas=--warn-on-spills,--warn-on-local-memory-usage)
  foreach(architecture ${oldest} ${ARGN})
    list(APPEND flags -gencode=arch=compute_${architecture},code=sm_${architecture})
  endforeach()
  if(TRAINMARK_WERROR)
    list(APPEND flags --Werror=all-warnings)
  endif()
  # The host compiler only preprocesses here, so its version does not matter.
  list(APPEND flags -ccbin ${CMAKE_CXX_COMPILER} --allow-unsupported-compiler)
  add_custom_command(
    OUTPUT ${fatbin}
    COMMAND ${TRAINMARK_NVCC} --fatbin -std=c++17 ${flags} -I ${PROJECT_SOURCE_DIR} -o ${fatbin}
            ${PROJECT_SOURCE_DIR}/kernels/cuda/kernels.cu
    DEPENDS ${kernel_sources}
    COMMENT "Compiling the CUDA kernels"
    VERBATIM)
endfunction()

# trainmark_fatbin_by_nvrtc(FATBIN ARCHITECTURE...). On Windows nvcc runs only with Visual Studio.
function(trainmark_fatbin_by_nvrtc fatbin oldest)
  cmake_path(GET TRAINMARK_NVCC PARENT_PATH tools)
  find_program(TRAINMARK_FATBINARY fatbinary HINTS ${tools} REQUIRED)
  file(GLOB nvrtc ${tools}/nvrtc64_*_0.dll ${tools}/x64/nvrtc64_*_0.dll
                  ${tools}/../lib/libnvrtc.so.1? ${tools}/../lib64/libnvrtc.so.1?)
  # If the toolkit lacks NVRTC, the build says that it cannot load this name.
  list(APPEND nvrtc ${tools}/nvrtc)
  list(GET nvrtc 0 nvrtc)
  cmake_path(GET nvrtc PARENT_PATH nvrtc_folder)

  set(targets ${oldest} ${ARGN})
  list(TRANSFORM targets PREPEND sm_)
  foreach(target compute_${oldest} ${targets})
    set(file ${CMAKE_CURRENT_BINARY_DIR}/kernels.${target})
    add_custom_command(
      OUTPUT ${file}
      COMMAND ${CMAKE_COMMAND} -E env --modify PATH=path_list_prepend:${nvrtc_folder}
              $<TARGET_FILE:trainmark-compile-kernels> ${nvrtc} ${target} ${file}
              ${PROJECT_SOURCE_DIR} ${TRAINMARK_CUDA_INCLUDE}
      DEPENDS ${kernel_sources} trainmark-compile-kernels
      COMMENT "Compiling the CUDA kernels for ${target}"
      VERBATIM)
    string(REPLACE compute_ ptx,sm= image ${target})
    string(REPLACE sm_ elf,sm= image ${image})
    list(APPEND images --image3=kind=${image},file=kernels.${target})
    list(APPEND files ${file})
  endforeach()
  add_custom_command(OUTPUT ${fatbin} DEPENDS ${files} VERBATIM
                     COMMAND ${TRAINMARK_FATBINARY} --create=${fatbin} -64 --compress-all ${images})
endfunction()
