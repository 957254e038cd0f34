# The compiled libraries of a Windows build, as packages for win-64. Both have a C interface, so it
# does not matter that MSVC built them.
channels:
  - conda-forge
dependencies:
  - libhwloc=2.12.2
  - reproc=14.2.5
