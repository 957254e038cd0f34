# The toolchain for Arm64 Linux, on x86-64.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_CXX_COMPILER aarch64-conda-linux-gnu-g++)
# GCC otherwise notes each struct that GCC 9 passed in another way.
set(CMAKE_CXX_FLAGS_INIT -Wno-psabi)
# Debian's hwloc needs libudev and a newer glibc than the compiler has. The system supplies both.
set(CMAKE_EXE_LINKER_FLAGS_INIT "-static-libstdc++ -static-libgcc -Wl,--allow-shlib-undefined")
