# This GCC runs on x86-64, and builds for Arm64.
channels:
  - conda-forge
dependencies:
  - gxx_impl_linux-aarch64=14.3
  - sysroot_linux-aarch64=2.28
