# MinGW-w64's GCC builds for Windows, both there and on Linux.
channels:
  - conda-forge
dependencies:
  - gxx_impl_win-64=14.3
