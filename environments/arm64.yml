# The compiled library of an Arm64 build that comes from conda-forge. hwloc is Debian's.
channels:
  - conda-forge
dependencies:
  - reproc=14.2.5
