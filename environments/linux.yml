# The compiler and the compiled libraries on Linux. nvcc refuses a newer compiler, and the old
# sysroot lets the build run on any distribution with glibc 2.28.
channels:
  - conda-forge
dependencies:
  - gxx=14.4
  - sysroot_linux-64=2.28
  - onednn=3.13.4=omp*
  - libhwloc=2.15
  - reproc-cpp=14.2.8
  - gtest=1.18
  - benchmark=1.9.5
