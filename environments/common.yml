# The tools and libraries of a build on Linux. linux.yml adds the compiler.
channels:
  - conda-forge
dependencies:
  - cmake=4.4.4
  - ninja=1.13.2
  - onednn=3.13.4=omp*
  - fmt=12.2
  - nlohmann_json=3.12
  - cli11=2.7.2
  - libhwloc=2.15
  - libhwy=1.4
  - reproc-cpp=14.2.8
  - libboost-headers=1.91
  - gtest=1.18
  - benchmark=1.9.5
